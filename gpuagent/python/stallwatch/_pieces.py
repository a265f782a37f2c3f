"""What automatic timing holds until it knows what the time was for."""

from __future__ import annotations

import itertools
import sys
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from ._stacks import Site
from ._timeline import Stamp

FORWARD = "forward"
NO_GRAD_FORWARD = "no_grad_forward"
BACKWARD = "backward"
UPDATE = "optimizer_step"
PASSES = (NO_GRAD_FORWARD, FORWARD)

# What a wait for a loader ended with.
STARTED = "started"
BATCH = "batch"
RAN_OUT = "ran out"

_MAX_GRAPHS = 8


class _GraphMarker:
    """Lives in an autograd node's metadata, and so exactly as long as the node."""


class Pass:
    """A call of a model. With gradients, it includes the calls of other modules that follow, such as a loss."""

    def __init__(self, module: Any, site: Site, batch: int) -> None:
        self.module = weakref.ref(module)
        self.site = site
        self.batch = batch  # How many batches had arrived since the last backward pass.
        self.is_function = not hasattr(module, "training")  # A compiled one.
        self.trained = True  # The module holds weights that are being trained.
        self.count = 1  # Calls in a row from one site, with no gradients, are kept as one.
        self.has_returned = False
        self._eval_mode = not self.is_function and not module.training
        self._nodes_before = _nodes_made()
        self._graphs: list[weakref.ref[_GraphMarker]] = []

    def returned(self, output: Any) -> None:
        self.has_returned = True
        node = getattr(output, "grad_fn", None)
        for each in itertools.islice(_nodes_of(output), _MAX_GRAPHS) if node is None else (node,):
            self._graphs.append(weakref.ref(each.metadata.setdefault("stallwatch", _GraphMarker())))

    def has_made_graph(self) -> bool:
        """A frozen model makes none, even where gradients are on."""
        return bool(self._graphs) or _nodes_made() != self._nodes_before

    def is_switched(self) -> bool:
        """Whether it ran in eval mode, and its module has since been put back to training."""
        return self._eval_mode and getattr(self.module(), "training", False)

    def is_in_eval_mode(self) -> bool:
        return self._eval_mode

    def is_alive(self) -> bool:
        """Whether a backward pass could still go through its output."""
        return any(graph() is not None for graph in self._graphs)

    def is_abandoned(self) -> bool:
        """Whether no backward pass will go through it, although it ran with gradients."""
        return self.is_switched() or (bool(self._graphs) and not self.is_alive())


def _nodes_made() -> int:
    """How many autograd nodes this thread has made."""
    return int(sys.modules["torch"].autograd._get_sequence_nr())


def _nodes_of(output: Any, depth: int = 2) -> Iterator[Any]:
    """The autograd nodes of the tensors in an output, looking into containers up to depth."""
    node = getattr(output, "grad_fn", None)
    if node is not None:
        yield node
    elif depth and isinstance(output, (tuple, list, Mapping)):
        for item in output.values() if isinstance(output, Mapping) else output:
            yield from _nodes_of(item, depth - 1)


class Piece:
    """A stretch of the stepping thread's time: part of a phase, or a wait for a loader."""

    __slots__ = (
        "call",
        "discarded",
        "end",
        "loader",
        "name",
        "outcome",
        "returned",
        "samples",
        "site",
        "start",
        "tokens",
    )

    def __init__(self, name: str, start: Stamp, call: Pass | None = None, site: Site = ()) -> None:
        self.name = name
        self.start = start
        self.end = start
        self.call = call
        self.site = site if call is None else call.site
        self.tokens = 0
        self.samples = 0
        self.returned: Stamp | None = None  # Of a forward pass: when the model returned, which is before the loss.
        self.discarded = False  # Of a backward pass: its gradients were cleared before any update.
        self.loader = 0  # Of a wait: the id of the iterator, and how the wait ended.
        self.outcome = ""

    @classmethod
    def between(cls, name: str, start: Stamp, end: Stamp, call: Pass | None = None) -> Piece:
        piece = cls(name, start, call)
        piece.end = end
        return piece

    @classmethod
    def of_wait(cls, name: str, start: Stamp, end: Stamp, outcome: str, loader: int) -> Piece:
        piece = cls.between(name, start, end)
        piece.outcome = outcome
        piece.loader = loader
        return piece
