"""Goodput worked out inside the trainer, by the rules that the server applies to a run."""

from __future__ import annotations

import enum
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from . import _timers
from ._safety import compiling
from ._session import session

_ALWAYS_REPORTED = ("step", "checkpoint", "eval", "compilation", "data_loading")
_MILESTONE_SUFFIXES = {"start": "_start", "end": "_end", "point": ""}


class GoodputEvent(enum.Enum):
    """The usual stretches of a job. Each but JOB is a category of time."""

    JOB = "job"
    TPU_INIT = "tpu_init"
    TRAINING_PREPARATION = "training_preparation"
    DATA_LOADING = "data_loading"
    STEP = "step"
    CHECKPOINT = "checkpoint"
    EVAL = "eval"
    COMPILATION = "compilation"


class _OpenSpan:
    def __init__(self, category: str) -> None:
        self.category = category
        self.seconds = 0.0


class GoodputTracker:
    """Splits a job's wall time into categories, and sends its spans to the agent if there is one.

    Each instant belongs to the innermost open span of the stepping thread. Wall time runs from the job's start, or
    else the first thing recorded, to the last thing recorded.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._seconds = dict.fromkeys(_ALWAYS_REPORTED, 0.0)
        self._open: list[_OpenSpan] = []
        self._begun: dict[GoodputEvent, AbstractContextManager[None]] = {}
        self._steps = 0
        self._first: float | None = None
        self._last = 0.0
        self._job_started = False

    def record(self, milestone: str) -> None:
        """Note a moment. The first "job_start" is where wall time begins."""
        if compiling():
            return
        with self._lock:
            self._advance()
            if milestone == "job_start" and not self._job_started:
                self._job_started = True
                self._first = self._last
                self._steps = 0
                self._seconds = dict.fromkeys(_ALWAYS_REPORTED, 0.0)
                for opened in self._open:
                    opened.seconds = 0.0
        if milestone not in ("job_start", "job_end"):
            _timers.event(milestone)

    def record_event(self, event: GoodputEvent, phase: str = "point") -> None:
        """Note an event's "start", "end" or single "point". The time from a start to its end is a span."""
        if phase not in _MILESTONE_SUFFIXES:
            raise ValueError(f"Unsupported phase={phase!r}: use start, end or point")
        if compiling():
            return
        if phase == "start" and event is not GoodputEvent.JOB:
            if event not in self._begun:
                self._begun[event] = self.span(event.value)
                self._begun[event].__enter__()
        elif phase == "end" and event in self._begun:
            self._begun.pop(event).__exit__(None, None, None)
        else:
            self.record(event.value + _MILESTONE_SUFFIXES[phase])

    def span(self, category: str) -> AbstractContextManager[None]:
        """Count the time inside towards category, which may be any name."""
        if compiling():
            return nullcontext()
        return self._span(category.value if isinstance(category, GoodputEvent) else category)

    @contextmanager
    def _span(self, category: str) -> Iterator[None]:
        opened = _OpenSpan(category)
        step = None
        try:
            with _timers.span(category):
                with self._lock:
                    self._advance()
                    outermost_step = category == "step" and all(other.category != "step" for other in self._open)
                    step = session.step if outermost_step else None
                    if session.on_step_thread() and (category != "step" or outermost_step):
                        self._open.append(opened)
                yield
        finally:
            with self._lock:
                self._advance()
                if opened in self._open:
                    self._open.remove(opened)
                    if step is not None and step.failed:
                        category = "lost_progress"
                    if category == "step":
                        self._steps += 1
                    self._seconds[category] = self._seconds.get(category, 0.0) + opened.seconds

    def _advance(self) -> None:
        """Give the time since the last call to the innermost open span."""
        now = time.monotonic()
        if self._first is None:
            self._first = now
        elif self._open:
            self._open[-1].seconds += now - self._last
        self._last = now

    def compute_badput_breakdown(self) -> dict[str, float]:
        """Seconds by category, with "idle" for the rest. They add up to "wall_time"."""
        with self._lock:
            seconds = dict(self._seconds)
            for opened in self._open:
                seconds[opened.category] = seconds.get(opened.category, 0.0) + opened.seconds
            wall = 0.0 if self._first is None else self._last - self._first
        seconds["idle"] = seconds.get("idle", 0.0) + max(0.0, wall - sum(seconds.values()))
        return {**seconds, "wall_time": wall}

    def compute_goodput(self) -> float:
        """The share of wall time spent in steps that were kept."""
        with self._lock:
            seconds = self.compute_badput_breakdown()
            return min(1.0, seconds["step"] / seconds["wall_time"]) if self._steps and seconds["wall_time"] else 0.0

    def summary(self) -> dict[str, float]:
        """The headline figures, rounded for printing."""
        with self._lock:
            seconds = self.compute_badput_breakdown()
            return {
                "goodput": round(self.compute_goodput(), 4),
                "wall_time_s": round(seconds["wall_time"], 2),
                "step_time_s": round(seconds["step"], 2),
                "step_count": self._steps,
                "avg_step_s": round(self._seconds["step"] / self._steps, 4) if self._steps else 0.0,
            }


def maybe_record_goodput(tracker: GoodputTracker | None, event: GoodputEvent) -> AbstractContextManager[None]:
    """Time event with tracker, or do nothing if there is no tracker."""
    if compiling():
        return nullcontext()
    return _recording(tracker, event)


@contextmanager
def _recording(tracker: GoodputTracker | None, event: GoodputEvent) -> Iterator[None]:
    if tracker is None:
        yield
    elif event is GoodputEvent.JOB:
        tracker.record_event(event, "start")
        try:
            yield
        finally:
            tracker.record_event(event, "end")
    else:
        with tracker.span(event.value):
            yield
