"""Sees what a script does with its gradients outside the calls that we watch, by looking at one parameter."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

_MAX_NODES = 500


class GradientWitness:
    """A parameter's gradient, as a backward pass left it. It keeps neither of them alive."""

    def __init__(self, parameter: Any) -> None:
        self._parameter = weakref.ref(parameter)
        self._zeroed = False
        self._version = self._version_now()

    @classmethod
    def among(cls, parameters: Iterable[Any]) -> GradientWitness | None:
        for parameter in parameters:
            if parameter.is_leaf and parameter.grad is not None:
                return cls(parameter)
        return None

    def _version_now(self) -> int | None:
        gradient = getattr(self._parameter(), "grad", None)
        return None if gradient is None else int(gradient._version)

    def zero_grad_begins(self) -> None:
        self._version = self._version_now()

    def zero_grad_ends(self) -> None:
        """A change at any other time could be clipping."""
        self._zeroed |= self.has_changed()

    def has_changed(self) -> bool:
        return self._version_now() != self._version

    def is_cleared(self) -> bool:
        return self._zeroed or self._version_now() is None


class WeightWitness:
    """A parameter's values before an update."""

    def __init__(self, parameter: Any) -> None:
        self._parameter = weakref.ref(parameter)
        self._state = self._state_now()

    def _state_now(self) -> tuple[int, bytes] | None:
        parameter = self._parameter()
        if parameter is None:
            return None
        # A write through .data leaves the version alone. Only on the CPU can the values be read without a wait.
        readable = parameter.device.type == "cpu" and type(parameter.data).__name__ == "Tensor"
        values = parameter.data.view(-1)[-16:].tolist() if readable and parameter.is_contiguous() else []
        return parameter._version, repr(values).encode()

    def has_changed(self) -> bool:
        return self._state_now() != self._state


def leaves_under(outputs: Any) -> Iterator[Any]:
    """The tensors that a backward pass from outputs will give a gradient, the nearest first."""
    tensors = outputs if isinstance(outputs, (tuple, list)) else [outputs]
    nodes = deque(getattr(tensor, "grad_fn", None) for tensor in tensors)
    for _ in range(_MAX_NODES):
        if not nodes:
            return
        node = nodes.popleft()
        if hasattr(node, "variable"):
            yield node.variable
        nodes.extend(following for following, _ in getattr(node, "next_functions", ()) if following is not None)
