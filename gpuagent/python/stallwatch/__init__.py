"""Times a trainer's steps and phases for Stallwatch.

Under `gpuagent run` the timings go to the agent. Elsewhere every call works and sends nothing.
"""

from ._calibrate import calibrate
from ._flops import mfu, peak_tflops
from ._timers import batches, configure, event, metric, phase, record, span, step
from ._tracker import GoodputEvent, GoodputTracker, maybe_record_goodput

__all__ = [
    "GoodputEvent",
    "GoodputTracker",
    "batches",
    "calibrate",
    "configure",
    "event",
    "maybe_record_goodput",
    "metric",
    "mfu",
    "peak_tflops",
    "phase",
    "record",
    "span",
    "step",
]
