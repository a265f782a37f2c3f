"""The models and optimizers that a script has shown, and how many parameters they stand for."""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Iterator
from typing import Any

_MAX_MODULES = 1000
_MAX_GROUPS = 8
_FLAT_SHARD_MARKS = ("_fsdp_flattened", "_is_flat_param")
_MUCH = 0.1  # The share of the parameters from which a doubt about them is worth raising.


def parameters_of(optimizer: Any) -> Iterator[Any]:
    for group in getattr(optimizer, "param_groups", ()):
        yield from group["params"]


class Weights:
    """It keeps nothing alive."""

    def __init__(self) -> None:
        self.optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.in_use: set[int] = set()  # The ids of the optimizers that a step waits for.
        self.models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._weighted: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._is_trained: dict[int, bool] = {}

    def add_optimizer(self, optimizer: Any) -> None:
        self.in_use.add(id(optimizer))
        if id(optimizer) not in self.optimizers:
            self.optimizers[id(optimizer)] = optimizer
            weakref.finalize(optimizer, self.in_use.discard, id(optimizer))
            self._is_trained.clear()

    def groups(self) -> Iterator[Iterator[Any]]:
        """The parameters of each of the first few optimizers."""
        return map(parameters_of, itertools.islice(list(self.optimizers.values()), _MAX_GROUPS))

    def is_known(self, module: Any) -> bool:
        return id(module) in self._weighted

    def first_parameter(self, module: Any) -> Any:
        """None for a transform, a loss or a metric. A module that has one is known from then on."""
        parameter = next(module.parameters(), None)
        if parameter is not None:
            self._weighted[id(module)] = module
            self._is_trained.pop(id(module), None)  # The id may have been another module's.
        return parameter

    def is_trained(self, module: Any) -> bool:
        if not self.optimizers:
            return id(module) in self.models
        if id(module) not in self._is_trained:
            if len(self._is_trained) > _MAX_MODULES:
                self._is_trained.clear()
            self._is_trained[id(module)] = not set(map(id, self.trained())).isdisjoint(map(id, module.parameters()))
        return self._is_trained[id(module)]

    def trained(self) -> list[Any]:
        """The optimizers' parameters, and the models' that take gradients."""
        found = self._optimized()
        for model in list(self.models.values()):
            found.update((id(parameter), parameter) for parameter in model.parameters() if parameter.requires_grad)
        return list(found.values())

    def _optimized(self) -> dict[int, Any]:
        return {
            id(parameter): parameter for each in list(self.optimizers.values()) for parameter in parameters_of(each)
        }

    def count(self) -> tuple[int, str]:
        """The number of parameters, each counted once, and why MFU from it is doubtful, if it is."""
        named = {id(p): (name, p) for model in self.models.values() for name, p in model.named_parameters()}
        optimized = self._optimized()
        total = sum(_size(p) for _, p in named.values())
        # An optimizer may hold fp32 copies in place of the model's own weights. Only what exceeds those is more.
        copied = sum(_size(p) for key, (_, p) in named.items() if p.requires_grad and key not in optimized)
        total += max(0, sum(_size(p) for key, p in optimized.items() if key not in named) - copied)

        packed = sum(_size(p) for _, p in named.values() if _is_packed(p))
        frozen = sum(_size(p) for _, p in named.values() if not p.requires_grad)
        experts = sum(_size(p) for name, p in named.values() if "expert" in name)
        if any(hasattr(p, mark) for _, p in named.values() for mark in _FLAT_SHARD_MARKS):
            return total, "the parameters are sharded into flat tensors, so only this rank's part was counted"
        if not named:
            return total, "no model was seen, so only the optimizers' parameters were counted"
        if packed > _MUCH * total:
            return total, "some weights are packed into integers, and may hold several parameters each"
        if frozen > _MUCH * total:
            return total, f"{frozen / total:.0%} of the parameters are frozen, and cost 2 to 4 FLOPs a token, not 6"
        if experts > _MUCH * total:
            return total, "the model has experts, and a token may use only some of them"
        return total, ""


def _unpacked_shape(parameter: Any) -> Any:
    """bitsandbytes packs 4-bit weights two to a byte, and keeps their shape beside them."""
    return getattr(getattr(parameter, "quant_state", None), "shape", None)


def _size(parameter: Any) -> int:
    shape = _unpacked_shape(parameter)
    return int(parameter.numel() if shape is None else math.prod(shape))


def _is_packed(parameter: Any) -> bool:
    return _unpacked_shape(parameter) is None and str(parameter.dtype) in ("torch.uint8", "torch.int32")
