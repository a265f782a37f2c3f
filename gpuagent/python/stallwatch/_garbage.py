"""Times the collections of garbage that are long enough to slow a step."""

from __future__ import annotations

import gc
from collections.abc import Callable
from time import monotonic_ns

_LEAST_NS = 20_000_000
_OLDEST_GENERATION = 2


def watch(report: Callable[[float], None]) -> None:
    """report gets the seconds. It runs wherever the collector does, so it must take no lock."""
    began = 0

    def on_collection(phase: str, info: dict[str, int]) -> None:
        nonlocal began
        if info["generation"] < _OLDEST_GENERATION:
            return
        if phase == "start":
            began = monotonic_ns()
        elif began and monotonic_ns() - began >= _LEAST_NS:
            report((monotonic_ns() - began) / 1e9)

    gc.callbacks.append(on_collection)
