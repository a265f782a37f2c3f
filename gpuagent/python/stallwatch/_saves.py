"""Tells a checkpoint from other saved things, and one checkpoint from another."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from typing import IO, Any

import torch

_MAX_ITEMS = 5000
_STATE_KEY = re.compile(r"(^|[._])(weight|bias)$|state_dict|param_groups|optimizer|^model$")
_PROGRESS_KEY = re.compile(r"step|epoch|iter")
_PLAIN = (str, bytes, int, float, complex, type(None))

# A zip file ends with the checksum of each of its entries. Other formats are known by the samples.
_TAIL_BYTES = 64 << 10
_SAMPLES = 16
_SAMPLE_BYTES = 1 << 10


class Contents:
    """What a saved or loaded object holds, as far as a short look shows. It keeps none of it alive."""

    def __init__(self, saved: Any) -> None:
        self.has_state = False
        self._shapes: set[tuple[int, ...]] = set()
        self._arrays = 0
        self._counts_progress = False
        waiting = deque([saved])
        for _ in range(_MAX_ITEMS):
            if self.has_state or not waiting:
                break
            for item in self._look_at(waiting.popleft()):
                if len(waiting) >= _MAX_ITEMS:
                    break
                waiting.append(item)

    def _look_at(self, thing: Any) -> Iterable[Any]:
        """Return the things inside it."""
        if isinstance(thing, _PLAIN):
            return ()
        if isinstance(thing, (torch.nn.Module, torch.nn.Parameter, torch.optim.Optimizer)):
            self.has_state = True
        elif isinstance(thing, torch.Tensor) or hasattr(type(thing), "__array_interface__"):
            self._arrays += 1
            if not getattr(thing, "is_nested", False):
                self._shapes.add(tuple(thing.shape))
        elif isinstance(thing, dict):
            self._look_at_keys(thing)
            return thing.values()
        elif isinstance(thing, (list, tuple)):
            return thing
        else:
            return [getattr(thing, "__dict__", None)]
        return ()

    def _look_at_keys(self, mapping: Mapping[Any, Any]) -> None:
        # Module.state_dict leaves this. Some dicts would make a key of any attribute that is asked for.
        self.has_state |= "_metadata" in getattr(mapping, "__dict__", ())
        for _, (key, value) in zip(range(_MAX_ITEMS), mapping.items()):
            if isinstance(key, str):
                self.has_state |= not isinstance(value, _PLAIN) and _STATE_KEY.search(key) is not None
                self._counts_progress |= isinstance(value, int) and _PROGRESS_KEY.search(key) is not None

    def is_checkpoint(self, trained: Iterable[Any]) -> bool:
        """Whether it holds a model's or an optimizer's state, tensors shaped like all the weights, or only progress."""
        if self.has_state or (self._counts_progress and not self._arrays):
            return True
        shapes = {tuple(parameter.shape) for parameter in trained}
        return bool(shapes) and shapes <= self._shapes


def fingerprint(place: Any, with_time: bool = False) -> str | None:
    """Names a file by its content, so that a rename or a copy keeps the name. None if it cannot be read again."""
    if isinstance(place, io.BytesIO):
        position = place.tell()
        try:
            return _digest(place, "")
        finally:
            place.seek(position)
    path = (
        place if isinstance(place, (str, os.PathLike)) else getattr(place, "name", None) or getattr(place, "path", None)
    )
    # To read from a pipe would take the data from its reader.
    if isinstance(path, (str, os.PathLike)) and os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
            return _digest(file, str(os.fstat(file.fileno()).st_mtime_ns) if with_time else "")
    return None


def _digest(file: IO[bytes], salt: str) -> str:
    size = file.seek(0, os.SEEK_END)
    digest = hashlib.sha256(f"{size} {salt}".encode())
    file.seek(max(0, size - _TAIL_BYTES))
    tail = file.read(_TAIL_BYTES)
    digest.update(tail)
    for sample in range(_SAMPLES if size > _TAIL_BYTES else 0):
        file.seek(size * sample // _SAMPLES)
        digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]
