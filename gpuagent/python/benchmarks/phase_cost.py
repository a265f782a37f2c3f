"""What one delivered phase costs. Run it as: gpuagent run -- python gpuagent/python/benchmarks/phase_cost.py

The sending thread's time counts, because it holds the interpreter lock.
"""

import os
import statistics
import sys
import time

import stallwatch as sw

PHASES = 20_000


def cost() -> float:
    """CPU seconds for each phase, over all threads."""
    began = time.process_time()
    with sw.step():
        for _ in range(PHASES):
            with sw.phase("empty"):
                pass
    time.sleep(0.3)
    return (time.process_time() - began) / PHASES


def report(label: str) -> None:
    print(f"{label}: {statistics.median(cost() for _ in range(11)) * 1e6:.2f} us a phase")


if __name__ == "__main__":
    if not os.environ.get("STALLWATCH_SOCKET"):
        sys.exit("run this under gpuagent run")
    report("without PyTorch")
    import torch  # noqa: F401

    report("with PyTorch imported")
