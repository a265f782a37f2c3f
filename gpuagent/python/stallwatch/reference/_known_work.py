"""The trainer that `gpuagent probe --verify` measures. It takes a step for each line of its input."""

from __future__ import annotations

import contextlib
import hashlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch

import stallwatch as sw

PHASES = ("forward", "backward", "optimizer_step")
PROFILED_STEPS = 12
TRACE_FILE = "trace.json"

_LAYERS = 8
_BATCHES_IN_EPOCH = 8  # Each epoch forks new workers, from a process that by then holds CUDA events.
_AIMED_STEP_S = 0.05
_MAX_ROWS = 1 << 15


class KnownWork:
    """Large matrix products, which keep a GPU busy from one phase to the next."""

    def __init__(self, device: str, rows: int, is_explicit: bool = False) -> None:
        torch.manual_seed(0)
        self.device = torch.device(device)
        width = 256 if self.device.type == "cpu" else 2048
        self.model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(_LAYERS))).to(self.device)
        self.optimizer = torch.optim.AdamW(self.model.parameters())
        self.rows = torch.randn(rows, width, device=self.device)
        self._is_explicit = is_explicit

    def step(self, scale: float, label: Callable[[str], Any] = contextlib.nullcontext) -> None:
        @contextlib.contextmanager
        def phase(name: str) -> Iterator[None]:
            with sw.phase(name) if self._is_explicit else contextlib.nullcontext(), label(name):
                yield

        batch = self.rows * scale
        with sw.step() if self._is_explicit else contextlib.nullcontext():
            with phase("forward"):
                loss = self.model(batch).square().mean()
            with phase("backward"):
                loss.backward()
            with phase("optimizer_step"):
                self.optimizer.step()
        self.optimizer.zero_grad()

    def timed_step(self, scale: float) -> float:
        began = time.perf_counter()
        self.step(scale)
        self.wait()
        return time.perf_counter() - began

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def digest(self) -> str:
        weights = torch.cat([parameter.detach().flatten() for parameter in self.model.parameters()]).cpu()
        # PyTorch gives a tensor's bytes only through NumPy, which may be absent.
        digest = hashlib.sha256()
        for part in weights.view(torch.uint8).split(1 << 20):
            digest.update(bytes(part.tolist()))
        return digest.hexdigest()


def rows_for(device: str) -> int:
    """How many rows make a step of about 50 ms."""
    rows = 64
    while True:
        work = KnownWork(device, rows)
        seconds = min(work.timed_step(1.0) for _ in range(3))
        if seconds > _AIMED_STEP_S / 2 or rows >= _MAX_ROWS:
            return min(_MAX_ROWS, max(1, round(rows * _AIMED_STEP_S / seconds)))
        rows *= 2


def _scales() -> Iterator[float]:
    values: Any = torch.linspace(0.5, 1.5, _BATCHES_IN_EPOCH)
    loader = torch.utils.data.DataLoader(values, num_workers=2, multiprocessing_context="fork")
    while True:
        for batch in loader:
            yield float(batch)


def _profile(work: KnownWork, scales: Iterator[float]) -> None:
    # The batches are fetched first, so that nothing is forked under the profiler.
    batches = [next(scales) for _ in range(PROFILED_STEPS)]
    activities = [torch.profiler.ProfilerActivity.CPU]
    if work.device.type == "cuda":
        activities.append(torch.profiler.ProfilerActivity.CUDA)
    with torch.profiler.profile(activities=activities) as profile:
        for scale in batches:
            work.step(scale, torch.profiler.record_function)
        work.wait()
    profile.export_chrome_trace(TRACE_FILE)


def main() -> None:
    device, rows, style = sys.argv[1:]
    torch.set_num_threads(1)
    work = KnownWork(device, int(rows), is_explicit=style == "explicit")
    scales = _scales()
    for line in sys.stdin:
        if line.strip() != "step":
            break
        print(work.timed_step(next(scales)), flush=True)
    _profile(work, scales)
    print(work.digest(), flush=True)


if __name__ == "__main__":
    main()
