"""Sees what a script does with its gradients outside the calls that we watch, by looking at a few parameters."""

from __future__ import annotations

import sys
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_MAX_NODES = 500


class Gradients:
    """The gradients that a backward pass left, watched through one parameter of each group.

    An update usually follows at once, so nothing is looked at until something else does.
    """

    def __init__(self, groups: Callable[[], Iterable[Iterable[Any]]]) -> None:
        self._groups = groups
        self._parameters: list[weakref.ref[Any]] | None = None
        self._cleared: set[int] = set()
        self._versions: list[int | None] = []

    def _versions_now(self) -> list[int | None]:
        if self._parameters is None:
            found = (next((p for p in group if p.is_leaf and p.grad is not None), None) for group in self._groups())
            self._parameters = [weakref.ref(parameter) for parameter in found if parameter is not None]
        gradients = (getattr(parameter(), "grad", None) for parameter in self._parameters)
        return [None if gradient is None else gradient._version for gradient in gradients]

    def exist(self) -> bool:
        return any(version is not None for version in self._versions_now())

    def zero_grad_begins(self) -> None:
        self._versions = self._versions_now()

    def zero_grad_ends(self) -> None:
        """A change at any other time could be clipping."""
        self._cleared.update(i for i, version in enumerate(self._versions_now()) if version != self._versions[i])

    def are_zeroed(self) -> bool:
        return 0 < len(self._cleared) == len(self._versions)


class Weight:
    """A parameter as it was before an update by hand."""

    def __init__(self, parameter: Any) -> None:
        self.parameter = weakref.ref(parameter)
        # A write through .data leaves the version alone. Only on the CPU can the values be read without a wait.
        is_plain = type(parameter.data).__name__ == "Tensor" and not parameter.is_sparse
        self.is_readable = is_plain and parameter.device.type == "cpu" and parameter.is_contiguous()
        self._state = self._state_now()

    def _state_now(self) -> tuple[int, str] | None:
        parameter = self.parameter()
        if parameter is None:
            return None
        has_values = self.is_readable and parameter.untyped_storage().size() > 0  # FSDP frees a parameter's storage.
        values = parameter.data.reshape(-1)[-16:].tolist() if has_values else []
        return parameter._version, repr(values)  # As text, so that NaN equals itself.

    def groups(self) -> list[list[Any]]:
        parameter = self.parameter()
        return [] if parameter is None else [[parameter]]

    def has_changed(self) -> bool:
        return self._state_now() != self._state


def weight_under(outputs: Any) -> Weight | None:
    """The nearest parameter that a backward pass from outputs will reach; else the nearest tensor of any kind."""
    nearest = None
    for leaf in _leaves_under(outputs):
        if isinstance(leaf, sys.modules["torch"].nn.Parameter):
            return Weight(leaf)
        if nearest is None:
            nearest = leaf
    return None if nearest is None else Weight(nearest)


def _leaves_under(outputs: Any) -> Iterator[Any]:
    """The tensors that a backward pass from outputs will give a gradient, the nearest first."""
    tensors = outputs if isinstance(outputs, (tuple, list)) else [outputs]
    nodes: deque[Any] = deque(getattr(tensor, "grad_fn", None) for tensor in tensors)
    for _ in range(_MAX_NODES):
        if not nodes:
            return
        node = nodes.popleft()
        if hasattr(node, "variable"):
            yield node.variable
        nodes.extend(following for following, _ in getattr(node, "next_functions", ()) if following is not None)
