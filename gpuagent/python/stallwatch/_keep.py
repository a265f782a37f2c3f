"""Keeps a forked child from freeing the CUDA objects that its parent made.

Freeing an event or a pinned buffer calls CUDA, which a forked child cannot use. From PyTorch 2.11 that call throws
inside a destructor, and so aborts the child: a DataLoader's worker, say, and with it the job.
"""

from __future__ import annotations

from typing import Any, TypeVar

_Object = TypeVar("_Object")

_kept: dict[int, Any] = {}
_immortal = False


def keep(cuda_object: _Object) -> _Object:
    """Hold an object until it is released, through forks and through the interpreter's exit."""
    global _immortal
    if not _immortal:
        import ctypes  # Here, so that only a process that uses CUDA needs it.

        # A child that exits tears this module down. One reference that nobody owns makes the dict outlive it.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(_kept))
        _immortal = True
    _kept[id(cuda_object)] = cuda_object
    return cuda_object


def release(cuda_object: Any) -> None:
    """Let an object be freed. The caller must drop its own references at once, before a fork can inherit them."""
    del _kept[id(cuda_object)]
