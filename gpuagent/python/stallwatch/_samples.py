"""Counts the samples of a training pass, where its batch's size is plain."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

_MAX_WAITING = 1024
_MAX_VALUES = 8


def batch_size(batch: Any, depth: int = 0) -> int:
    """The first dimension of the first tensor in some arguments or a batch, or 0."""
    if hasattr(batch, "is_nested"):
        return 0 if batch.is_nested or batch.ndim == 0 else int(batch.shape[0])
    values: Iterable[Any] = ()
    if depth < 3 and isinstance(batch, (list, tuple)):
        values = batch
    elif depth < 3 and isinstance(batch, Mapping):
        values = batch.values()
    for value in itertools.islice(values, _MAX_VALUES):
        size = batch_size(value, depth + 1)
        if size:
            return size
    return 0


class Samples:
    """With a DataLoader, a pass counts if its input is as large as a batch that no pass has taken yet.

    Without one, it counts if the trainer has one model, and no part of that takes time as its first dimension.
    """

    def __init__(self) -> None:
        self._waiting: deque[int] = deque(maxlen=_MAX_WAITING)
        self._has_loader = False
        self._model = 0
        self._is_plain = True

    def loaded(self, batch: Any) -> None:
        self._has_loader = True
        self._waiting.append(batch_size(batch))

    def of_pass(self, module: Any, inputs: Any) -> int:
        size = batch_size(inputs)
        if self._has_loader:
            if size not in self._waiting:
                return 0
            self._waiting.remove(size)
            return size
        if not self._model:
            self._model = id(module)
            self._is_plain = all(getattr(part, "batch_first", True) for part in module.modules())
        self._is_plain &= id(module) == self._model
        return size

    def of_step(self, counted: int) -> int:
        """Batches that no training pass took were evaluation. The last may have been fetched ahead."""
        while len(self._waiting) > 1:
            self._waiting.popleft()
        return counted if self._has_loader or self._is_plain else 0
