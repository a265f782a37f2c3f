"""Describes the exception that is ending this process. No hook is set, so the trainer's own are undisturbed."""

from __future__ import annotations

import re
import sys
import traceback
from typing import Any

from . import _stacks

_MAX_MESSAGE = 1000
_LAST_FRAMES = 12
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|CUBLAS_STATUS_ALLOC_FAILED", re.IGNORECASE)
# What a rank is told when a peer has gone or does not come.
_PEER_IS_GONE = re.compile(r"by (remote )?peer|remote process exit|Timed out waiting|collective operation timeout")
_ERRORS_OF_PEERS = ("DistNetworkError", "DistStoreError")


def last_error() -> dict[str, Any] | None:
    """For the time of exit. A child of multiprocessing exits while its exception is still being handled."""
    error = getattr(sys, "last_value", None) or sys.exc_info()[1]
    if isinstance(error, SystemExit):
        error = error.__context__ if error.code else None
    if error is None:
        return None
    frames = traceback.walk_tb(error.__traceback__)
    stack = [_stacks.Frame(frame.f_code.co_name, frame.f_code.co_filename, line) for frame, line in frames][::-1]
    kind = type(error).__name__
    message = str(error).strip()
    is_from_torch = isinstance(error, RuntimeError)
    return {
        "text": f"{kind}: {_shortened(message)}" if message else kind,
        "out_of_memory": isinstance(error, MemoryError) or bool(_OUT_OF_MEMORY.search(message)),
        "follows_peer": kind in _ERRORS_OF_PEERS or (is_from_torch and bool(_PEER_IS_GONE.search(message))),
        "where": str(_stacks.own_frame(stack)) if stack else "",
        "frames": _stacks.shown(stack)[:_LAST_FRAMES],
    }


def _shortened(message: str) -> str:
    """An error from a worker or a child holds a whole traceback, whose end says the most."""
    half = _MAX_MESSAGE // 2
    return message if len(message) <= _MAX_MESSAGE else f"{message[:half]} … {message[-half:]}"
