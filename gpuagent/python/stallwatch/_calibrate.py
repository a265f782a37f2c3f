"""Finds the largest batch that fits in memory, by trying."""

from __future__ import annotations

import gc
import json
import math
import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from . import _rank, _timers
from ._notice import say
from ._session import session

_FORMAT = 1
# How PyTorch's allocators, the CUDA libraries and XLA say that memory ran out, or that a tensor is past a 32-bit index.
_OUT_OF_MEMORY = re.compile(
    r"out of memory|can(?:'t|not) allocate memory|not enough memory|_ALLOC_FAILED|RESOURCE_EXHAUSTED|32[- ]?bit ?index",
    re.IGNORECASE,
)
# How cuFFT, cuDNN and a launch refuse a batch that is too large for them. A broken installation can read the same.
_TOO_LARGE = re.compile(
    r"CUFFT_(?:INTERNAL_ERROR|INVALID_SIZE|EXEC_FAILED)|CUDNN_STATUS_(?:NOT_SUPPORTED|INTERNAL_ERROR|EXECUTION_FAILED)"
    r"|unable to find (?:a valid cuDNN algorithm|an engine)|invalid configuration argument",
    re.IGNORECASE,
)


def calibrate(
    try_batch: Callable[[int, Any], object],
    durations: Iterable[float] = (4, 8, 16, 32),
    *,
    max_batch: int = 4096,
    path: str | os.PathLike[str] | None = "stallwatch_calibration.json",
) -> list[dict[str, float]]:
    """For each duration, find the largest batch size for which try_batch(batch_size, duration_s) has enough memory.

    try_batch should run a whole training step on clips of that length. Any error but running out of memory, or a
    kernel's refusal of a batch as too large, is passed on. A size is 0 if nothing fits, and at most max_batch. The
    table is returned, written to path unless that is None, and posted to the run under an agent.
    """
    # item() turns NumPy's and PyTorch's scalars into numbers that JSON can hold.
    lengths = [length.item() if hasattr(length, "item") else length for length in durations]
    if not lengths or not all(0 < length < math.inf for length in lengths):
        raise ValueError(f"durations must be positive numbers of seconds, not {lengths!r}")
    if max_batch < 1:
        raise ValueError(f"max_batch must be at least 1, not {max_batch!r}")

    table: list[dict[str, float]] = []
    with _timers.span("calibration"), session.muted():
        for length in lengths:
            has_run = any(row["micro_batch_size"] for row in table)
            size = _largest(try_batch, length, int(max_batch), has_run)
            note = " (the limit; more may fit)" if size == max_batch else ""
            say(f"{length:g} s: batch size {size}{note}")
            table.append({"max_duration_s": length, "micro_batch_size": size})
    _timers.event("calibration", table=table)
    if path is not None and _rank.current().number == 0:
        content = {"stallwatch_calibration": _FORMAT, "device": _device(), "max_batch": int(max_batch)}
        _write(Path(path), {**content, "buckets": table})
    return table


def _largest(try_batch: Callable[[int, Any], object], length: float, limit: int, has_run: bool) -> int:
    """Double the size until one is too large, then bisect."""
    fits = 0
    too_large = None
    while fits < limit and too_large != fits + 1:
        size = min(max(1, 2 * fits), limit) if too_large is None else (fits + too_large) // 2
        if _fits(try_batch, size, length, has_run or fits > 0):
            fits = size
        else:
            too_large = size
        # Not before now: until _fits returns, the error's traceback holds the failed step's tensors.
        _free_memory()
    return fits


def _fits(try_batch: Callable[[int, Any], object], size: int, length: float, has_run: bool) -> bool:
    """A kernel's refusal means "too large" only once the step has run. Before that, it is a fault of the step."""
    try:
        try_batch(size, length)
        cuda = _cuda()
        if cuda is not None:
            cuda.synchronize(_busiest(cuda))
    except Exception as error:
        if not any(_is_out_of_memory(cause) or (has_run and _TOO_LARGE.search(str(cause))) for cause in _causes(error)):
            raise
        return False
    return True


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return chain


def _is_out_of_memory(error: BaseException) -> bool:
    named = type(error).__name__ in ("OutOfMemoryError", "ResourceExhaustedError")
    return named or isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)) is not None


def _cuda() -> Any:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return cuda if cuda is not None and cuda.is_initialized() else None


def _busiest(cuda: Any) -> int:
    """The GPU on which the tries ran, which need not be the current one."""
    try:
        return int(max(range(cuda.device_count()), key=cuda.max_memory_reserved))
    except (AttributeError, RuntimeError):  # A custom allocator keeps no statistics.
        return int(cuda.current_device())


def _device() -> str | None:
    cuda = _cuda()
    return None if cuda is None else str(cuda.get_device_name(_busiest(cuda)))


def _free_memory() -> None:
    gc.collect()
    cuda = _cuda()
    if cuda is not None:
        cuda.empty_cache()


def _write(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps(content, indent=2) + "\n"
    partial = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    except OSError as error:  # The search took minutes, and its result must not be lost to a read-only folder.
        say(f"cannot write {path}: {error}. It would have held:\n{text}")
