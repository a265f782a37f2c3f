"""What automatic timing holds until it knows what the time was for."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from ._stacks import Site
from ._timeline import Stamp

FORWARD = "forward"
NO_GRAD_FORWARD = "no_grad_forward"
BACKWARD = "backward"
UPDATE = "optimizer_step"
PHASES = (NO_GRAD_FORWARD, FORWARD, BACKWARD, UPDATE)

# What a wait for a loader ended with.
STARTED = "started"
BATCH = "batch"
RAN_OUT = "ran out"

_MAX_GRAPHS = 8


class _GraphMarker:
    """Lives in an autograd node's metadata, and so exactly as long as the node."""


class Pass:
    """A call of a model. With gradients, it includes the calls of other modules that follow, such as a loss."""

    __slots__ = ("batch", "count", "eval_mode", "graphs", "is_function", "module", "site", "tokens", "trained")

    def __init__(self, module: Any, site: Site, batch: int) -> None:
        self.module = weakref.ref(module)
        self.site = site
        self.batch = batch  # How many waits for a batch had ended since the last backward pass.
        self.is_function = not hasattr(module, "training")  # A compiled one.
        self.eval_mode = not self.is_function and not module.training
        self.trained = False  # The module holds weights that are being trained.
        self.count = 1  # Calls in a row from one site, with no gradients, are kept as one.
        self.tokens = 0
        self.graphs: list[weakref.ref[_GraphMarker]] = []

    def watch_graphs(self, output: Any) -> None:
        for node in itertools.islice(_nodes_of(output), _MAX_GRAPHS - len(self.graphs)):
            self.graphs.append(weakref.ref(node.metadata.setdefault("stallwatch", _GraphMarker())))

    def is_abandoned(self) -> bool:
        """Whether no backward pass will go through it, although it ran with gradients."""
        if self.eval_mode and getattr(self.module(), "training", False):
            return True
        return bool(self.graphs) and all(graph() is None for graph in self.graphs)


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

    __slots__ = ("call", "discarded", "end", "loader", "name", "outcome", "returned", "site", "start")

    def __init__(self, name: str, start: Stamp, call: Pass | None = None) -> None:
        self.name = name
        self.start = start
        self.end = start
        self.call = call
        self.returned: Stamp | None = None  # Of a forward pass: when the model returned, which is before the loss.
        self.site: Site = () if call is None else call.site
        self.discarded = False  # Of a backward pass: its gradients were cleared before any update.
        self.loader = 0  # Of a wait: the id of the iterator, and how the wait ended.
        self.outcome = ""
