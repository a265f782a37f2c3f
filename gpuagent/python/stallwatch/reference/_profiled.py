"""Reads the length of each labelled range from a trace of the PyTorch profiler's."""

from __future__ import annotations

from typing import Any

_GPU_WORK = ("kernel", "gpu_memcpy", "gpu_memset")
_LAUNCHES = ("cuda_runtime", "cuda_driver")


def seconds_of(events: list[dict[str, Any]], label: str, on_gpu: bool) -> list[float]:
    """On a GPU, a range lasts as long as the work that any thread launched during it, whenever that work ran."""
    ranges = [event for event in events if event.get("cat") == "user_annotation" and event["name"] == label]
    if not on_gpu:
        return [event["dur"] / 1e6 for event in ranges]
    launched_at = {e["args"].get("correlation"): e["ts"] for e in events if e.get("cat") in _LAUNCHES}
    work = [(launched_at.get(e["args"].get("correlation"), -1), e["dur"]) for e in events if e.get("cat") in _GPU_WORK]
    return [sum(length for at, length in work if r["ts"] <= at <= r["ts"] + r["dur"]) / 1e6 for r in ranges]
