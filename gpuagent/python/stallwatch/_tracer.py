"""One use of PyTorch's profiler, in a process whose script may want that profiler too."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

# A trace is not begun with less room than this. The job's checkpoints may need the same disk.
_LEAST_FREE_BYTES = 50_000_000


class NoTrace(Exception):
    """outcome is one that the server knows."""

    def __init__(self, outcome: str, detail: str = "") -> None:
        super().__init__(outcome, detail)
        self.outcome = outcome
        self.detail = detail


def is_script_profiling() -> bool:
    """A torch.profiler.profile that waits or warms up shows only in the counter of steps, and stays there for good."""
    autograd = sys.modules["torch"].autograd
    counters = getattr(autograd.profiler.KinetoStepTracker, "_step_dict", ())
    is_on_anywhere = getattr(autograd.profiler, "_is_profiler_enabled", False)
    return bool(is_on_anywhere or autograd._profiler_enabled() or "ProfilerStep" in counters)


class Tracer:
    """It uses the profiler that lies under torch.profiler.profile, and so leaves that counter alone."""

    def __init__(self, place: str, make_way: Callable[[], None]) -> None:
        """place is a path in the folder for traces. make_way must stop this tracer: the script is starting its own."""
        self._torch: Any = sys.modules["torch"]
        self._folder = os.path.dirname(place)
        self._make_way = make_way
        self._profiler: Any = None
        self._step: Any = None
        self._wrapped: list[tuple[type, str, Any]] = []

    def start(self, rank: int, on_gpu: bool) -> None:
        if not self._torch.autograd.kineto_available():
            raise NoTrace("broken", "this PyTorch was built without Kineto, which records the traces")
        if shutil.disk_usage(self._folder).free < _LEAST_FREE_BYTES:
            raise self._no_room()
        module = self._torch.autograd.profiler
        if on_gpu:  # Kineto cannot set CUPTI up again in a process that uses CUDA graphs, so it must leave it up.
            os.environ.setdefault("TEARDOWN_CUPTI", "0")
        profiler = module.profile(use_kineto=True, use_device="cuda" if on_gpu else None)
        profiler.__enter__()
        self._profiler = profiler
        self._torch.autograd._add_metadata_json("distributedInfo", json.dumps({"rank": rank}))
        self._make_way_for(module.profile, "_prepare_trace")
        self._make_way_for(module.emit_nvtx, "__enter__")
        self._make_way_for(module.emit_itt, "__enter__")

    def _make_way_for(self, owner: type, name: str) -> None:
        original = getattr(owner, name)

        def after_ours_has_stopped(*args: Any, **kwargs: Any) -> Any:
            self._make_way()
            return original(*args, **kwargs)

        self._wrapped.append((owner, name, original))
        setattr(owner, name, after_ours_has_stopped)

    def _unwrap(self) -> None:
        while self._wrapped:
            setattr(*self._wrapped.pop())

    def begin_step(self, number: int) -> None:
        self._end_step()
        self._step = self._torch.autograd.profiler.record_function(f"ProfilerStep#{number}")
        self._step.__enter__()

    def _end_step(self) -> None:
        if self._step is not None:
            self._step.__exit__(None, None, None)
            self._step = None

    def stop(self) -> None:
        self._unwrap()
        if self._profiler is not None:
            self._end_step()
            self._profiler.__exit__(None, None, None)

    def forsake(self) -> None:
        """For a forked child, such as a loader's worker. It cannot stop the profiler, and would record for ever."""
        self._unwrap()
        self._torch.autograd._enable_record_function(False)

    def write(self, path: str) -> None:
        """Kineto reports no error when the disk fills, so the file is checked for the member that ends a trace."""
        try:
            self._profiler.export_chrome_trace(path)
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - 4096))
                tail = file.read()
        except OSError:
            tail = b""
        if b'"traceName"' in tail and tail.rstrip().endswith(b"}"):
            return
        failure = self._no_room()
        for leftover in (path, path + ".tmp"):
            with contextlib.suppress(OSError):
                os.remove(leftover)
        raise failure

    def _no_room(self) -> NoTrace:
        free = shutil.disk_usage(self._folder).free
        return NoTrace("not_written", f"{os.path.dirname(self._folder)} has {free // 1_000_000:,} MB free")
