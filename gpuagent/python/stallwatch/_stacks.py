"""Reads Python stacks. Nothing but a frame's function, file and line is ever looked at."""

from __future__ import annotations

import functools
import gc
import os
import sys
from types import FrameType
from typing import NamedTuple

# Tells one place that calls from another. It holds a code object's id and a line for each of the nearest frames.
Site = tuple[int, ...]

_SITE_DEPTH = 5
_OURS = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
_TORCH = f"{os.sep}torch{os.sep}"
_COLLECTIVES = os.path.join("torch", "distributed", "distributed_c10d.py")
_BACKWARD = (os.path.join("torch", "autograd", "graph.py"), os.path.join("torch", "autograd", "__init__.py"))
_PARALLEL = (os.path.join("torch", "nn", "parallel", ""), os.path.join("torch", "distributed", ""))
_SHOWN_FRAMES = 40

# Whose a file is, from the least to the most worth naming.
_PLUMBING, _LIBRARY, _USER = range(3)


class Frame(NamedTuple):
    function: str
    path: str
    line: int

    def __str__(self) -> str:
        return f"{self.function} ({os.path.basename(self.path)}:{self.line})"


def site_of(frame: FrameType | None) -> Site:
    site = []
    for _ in range(_SITE_DEPTH):
        if frame is None:
            break
        site += [id(frame.f_code), frame.f_lineno]
        frame = frame.f_back
    return tuple(site)


def stack_of(thread: int | None) -> list[Frame]:
    """A thread's frames, the innermost first; none if it has ended."""
    frame = _current_frames().get(thread or 0)
    stack = []
    while frame is not None:
        stack.append(Frame(frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno or 0))
        frame = frame.f_back
    return stack


def _current_frames() -> dict[int, FrameType]:
    """Python 3.11 may collect garbage inside this call while it holds a lock that a finalizer can need."""
    must_pause = sys.version_info[:2] == (3, 11) and gc.isenabled()
    if must_pause:
        gc.disable()
    try:
        return sys._current_frames()
    finally:
        if must_pause:
            gc.enable()


def own_frame(stack: list[Frame]) -> Frame:
    """The innermost frame in the user's own code. If the whole trainer is an installed package, the innermost there."""
    return max(stack, key=lambda frame: _owner(frame.path))


def in_collective(stack: list[Frame]) -> bool:
    """Whether the thread is in a call that waits for other ranks, such as a barrier."""
    return any(frame.path.endswith(_COLLECTIVES) for frame in stack)


def waits_in(stack: list[Frame]) -> str:
    """The call in which the thread may be waiting for other ranks, or "" if there is none."""
    calls = [frame.function for frame in stack if frame.path.endswith(_COLLECTIVES)]
    if calls:
        return calls[-1]
    inner = next((frame for frame in stack if not frame.path.startswith(_OURS)), stack[0])
    if inner.path.endswith(_BACKWARD):
        return "backward"
    return inner.function if any(part in inner.path for part in _PARALLEL) else ""


def shown(stack: list[Frame]) -> list[str]:
    """The innermost frames as text, without ours."""
    return [str(frame) for frame in stack if not frame.path.startswith(_OURS)][:_SHOWN_FRAMES]


@functools.lru_cache(maxsize=4096)
def _owner(path: str) -> int:
    if path.startswith((_OURS, "<frozen")):
        return _PLUMBING
    if any(folder in path for folder in _INSTALLED):
        return _PLUMBING if _TORCH in path.rpartition("-packages")[2] else _LIBRARY
    is_entry_script = os.path.dirname(path) == os.path.dirname(sys.executable)
    return _PLUMBING if is_entry_script or path.startswith(_STANDARD_LIBRARY) else _USER
