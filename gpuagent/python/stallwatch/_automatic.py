"""Infers steps and phases from what an unchanged script asks of PyTorch. _hooks.py supplies the calls."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping
from threading import get_ident
from typing import Any, NamedTuple

from . import _wire
from ._session import Session
from ._timeline import Stamp

# Forward passes over more batches than this, with no backward pass, are inference.
_MAX_HELD_PHASES = 1000


class _Phase(NamedTuple):
    name: str
    start: Stamp
    end: Stamp


class _GraphMarker:
    """Lives in an autograd node's metadata, and so exactly as long as the node."""


class _Forward:
    """Forward passes that no backward pass has followed yet. They may prove to be evaluation or a shape check."""

    def __init__(self, module: Any, start: Stamp) -> None:
        self.start = start
        self.module_id = id(module)
        self.training = getattr(module, "training", True)
        self.graph: weakref.ref[_GraphMarker] | None = None
        self.tokens = 0

    def abandoned_by(self, module: Any) -> bool:
        """Whether this new call shows that the first pass will never be trained on."""
        if id(module) != self.module_id:
            return False
        left_eval_mode = module.training and not self.training
        graph_was_freed = self.graph is not None and self.graph() is None
        return bool(left_eval_mode or graph_was_freed)


class _Inference:
    """A stretch of forward passes without gradients: evaluation, or else the like of a teacher or a rollout."""

    def __init__(self, start: Stamp) -> None:
        self.start = start
        self.end = start
        self.batches = 0
        self.is_eval = False


def _graph_of(output: Any, depth: int = 2) -> Any:
    """The autograd node of the first tensor that has one, looking into containers up to depth; else None."""
    if not isinstance(output, (tuple, list, Mapping)):
        return getattr(output, "grad_fn", None)
    if depth == 0:
        return None
    for item in output.values() if isinstance(output, Mapping) else output:
        node = _graph_of(item, depth - 1)
        if node is not None:
            return node
    return None


class AutomaticSteps:
    """A step runs from the first forward pass with gradients until every optimizer in use has made its update."""

    def __init__(self, session: Session) -> None:
        self.in_timed_call = False  # A timed call is under way, and what it calls is part of it.
        self.token_argument: str | None = None
        self.tokens = 0
        self._session = session
        self._open_phase: tuple[str, Stamp] | None = None
        self._unassigned: list[_Phase] = []  # Ended, and held until it is known which step they belong to.
        self._step_phases: list[_Phase] = []  # The open step's. They are held in case it never gets an update.
        self._forward: _Forward | None = None
        self._inference: _Inference | None = None
        self._last_boundary: Stamp | None = None
        self._new_batch = False
        self._trained = False  # The open step has had a backward pass or an update.
        self._updating = False
        self._update_end: Stamp | None = None
        self._updated: set[int] = set()  # The ids of the optimizers that have updated in the open step.
        self._optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._is_optimized: dict[int, bool] = {}

    def watching(self) -> bool:
        session = self._session
        if self.in_timed_call or session.manual_steps or session.opaque_spans:
            return False
        return session.active and session.on_step_thread()

    def adopt_thread(self) -> None:
        """Until the first step, the thread that computes gradients is taken for the stepping one."""
        session = self._session
        has_stepped = self._trained or session.last_step is not None
        if has_stepped or self.in_timed_call or session.manual_steps or session.on_step_thread():
            return
        self._drop_forward()
        self._last_boundary = None
        session.step_thread = get_ident()

    def forward_begins(self, module: Any, arguments: Mapping[str, Any], with_gradients: bool) -> None:
        if not with_gradients:
            if self._forward is None:
                self._inference = self._inference or _Inference(self._boundary())
                self._inference.is_eval |= self._inference.batches >= 2 or self._is_evaluated(module)
            return
        if self._forward is not None and self._forward.abandoned_by(module):
            self._drop_forward()
        if self._forward is None:
            if next(module.parameters(), None) is None:  # A transform or a metric.
                return
            self._forward = _Forward(module, self._begin_phase("forward"))
            self._open_step(self._forward.start)
        if self._session.params is None:
            self._models[id(module)] = module
        if self.token_argument is not None and arguments.get(self.token_argument) is not None:
            self._forward.tokens += arguments[self.token_argument].numel()

    def forward_ends(self, module: Any, output: Any) -> None:
        forward = self._forward
        if forward is None:
            if self._inference is not None:
                self._inference.end = self._boundary()
                self._session.collect()
        elif forward.graph is None and forward.module_id == id(module):
            node = _graph_of(output)
            if node is not None:
                forward.graph = weakref.ref(node.metadata.setdefault("stallwatch", _GraphMarker()))

    def backward_begins(self) -> None:
        # A compiled or functional forward pass calls no module. It is taken to have begun when its batch arrived.
        between_updates = not self._trained or self._new_batch or (self._updated and not self._unassigned)
        if self._forward is None and between_updates and self._last_boundary is not None:
            self._open_phase = ("forward", self._last_boundary)
            self._open_step(self._last_boundary)
        start = self._begin_phase("backward")
        self._open_step(start)
        self._confirm_forward()

    def backward_ends(self) -> None:
        self._begin_phase("optimizer_step" if self._updating else None)
        if not self._updated:
            self._assign_phases()
        self._session.collect()

    def optimizer_created(self, optimizer: Any) -> None:
        self._optimizers[id(optimizer)] = optimizer
        self._is_optimized.clear()

    def update_begins(self, optimizer: Any) -> bool:
        """False if this optimizer is called by another, whose update it is part of."""
        if self._updating:
            return False
        if id(optimizer) in self._updated:
            self._split_step()
        self._updating = True
        self._begin_phase("optimizer_step")
        return True

    def update_ends(self, optimizer: Any, outermost: bool) -> None:
        if not self._updating:  # The step was skipped from within its closure.
            return
        self._optimizers[id(optimizer)] = optimizer
        self._updated.add(id(optimizer))
        if not outermost:
            return
        self._updating = False
        self._update_end = self._begin_phase(None)
        self._confirm_forward()
        self._assign_phases()
        if self._session.step is None or self._updated.issuperset(self._optimizers):
            self._close_step(self._update_end)

    def scaler_updates(self) -> None:
        """GradScaler's cycle is over. If no optimizer ran in it, the gradients overflowed."""
        if self._trained and not self._updated:
            self.skip_step()

    def pause(self) -> tuple[str | None, Stamp]:
        """Interrupt the open phase for a span. Pass the result to resume."""
        name = None if self._open_phase is None else self._open_phase[0]
        return name, self._begin_phase(None)

    def resume(self, span: str, paused: tuple[str | None, Stamp], failed: bool = False) -> None:
        name, start = paused
        end = self._begin_phase(name)
        self._session.interval("span", span, start, end, _wire.flags(failed=failed))

    def batch_arrives(self) -> None:
        self._new_batch = True
        if self._inference is not None:
            self._inference.batches += 1
        if len(self._unassigned) > _MAX_HELD_PHASES:
            self._drop_forward()
        self._session.collect()

    def epoch_boundary(self) -> None:
        """A loader began or ran out, so a forward pass that still lacks its backward pass was not training."""
        if self.watching():
            self._drop_forward()

    def end_finished_step(self) -> None:
        if self._updated and self._forward is None and not self._unassigned and not self._updating:
            self._close_step(self._update_end)
        self._end_inference()

    def skip_step(self) -> None:
        if self._session.manual_steps:
            return
        if self._session.step is None:
            self._open_phase = None
            self._updating = False
        else:
            self._session.step.failed = True
            end = self._begin_phase(None)
            self._confirm_forward()
            self._assign_phases()
            self._close_step(end)

    def stop(self) -> None:
        self._drop_forward()
        self._end_inference()
        if self._updated:
            self._close_step(self._update_end)
        self._session.forget_step()
        self.forget()

    def forget(self) -> None:
        """Drop the work under way, which has made no step."""
        self._open_phase = None
        self._forward = None
        self._inference = None
        self._last_boundary = None
        self._unassigned = []
        self._step_phases = []
        self._updated = set()
        self._trained = False
        self._updating = False

    def finish(self) -> None:
        if not self._session.manual_steps:
            if self._trained and not self._updated and hasattr(sys, "last_value"):  # An exception ended the script.
                self.skip_step()
            self.stop()

    def _boundary(self) -> Stamp:
        self._last_boundary = self._session.boundary()
        return self._last_boundary

    def _begin_phase(self, name: str | None) -> Stamp:
        now = self._boundary()
        if self._open_phase is not None:
            ended, start = self._open_phase
            # An optimizer that is given a closure runs it first, and only the rest is the update.
            closure_begins = ended == "optimizer_step" and name in ("forward", "backward")
            if not closure_begins:
                self._unassigned.append(_Phase(ended, start, now))
        self._open_phase = None if name is None else (name, now)
        return now

    def _assign_phases(self) -> None:
        self._step_phases += self._unassigned
        self._unassigned.clear()
        if len(self._step_phases) > _MAX_HELD_PHASES:
            self._send_phases()

    def _send_phases(self) -> None:
        session = self._session
        for name, start, end in self._step_phases:
            if name not in session.manual_phases:
                session.interval("phase", name, start, end, session.latest_step_field())
        self._step_phases.clear()

    def _open_step(self, start: Stamp) -> None:
        self._end_inference()
        if self._session.step is None:
            self._session.open_step(start=start)

    def _confirm_forward(self) -> None:
        if self._forward is not None:
            self.tokens += self._forward.tokens
        self._forward = None
        self._trained = True
        self._new_batch = False

    def _drop_forward(self) -> None:
        if self._forward is not None:
            self._forward = None
            self._open_phase = None
            while self._unassigned and self._unassigned[-1].name == "forward":
                self._unassigned.pop()
            if not self._trained:
                self._models.clear()
                self._session.forget_step()

    def _split_step(self) -> None:
        """An optimizer is updating again, so the step ended at the last update and the others are not in use."""
        for unused in set(self._optimizers) - self._updated:
            self._optimizers.pop(unused, None)
        self._close_step(self._update_end)
        if self._unassigned:
            self._open_step(self._unassigned[0].start)
        elif self._forward is not None:
            self._open_step(self._forward.start)

    def _close_step(self, end: Stamp | None) -> None:
        session = self._session
        self._send_phases()
        if session.step is not None:
            session.start_reporting(stepping=True)
            if self.tokens:
                session.metric("tokens", self.tokens)
            session.close_step(session.step, end)
        self.tokens = 0
        self._trained = False
        self._updating = False
        self._updated.clear()
        if session.params is None and session.last_step is not None:
            session.params = 0  # If counting fails, it is not tried at every step.
            session.set_mfu_inputs(params=self._count_parameters() or None, peak=None)

    def _count_parameters(self) -> int:
        """A parameter that several models or optimizers share is counted once."""
        parameters = [parameter for model in self._models.values() for parameter in model.parameters()]
        parameters += self._optimized_parameters()
        sizes: dict[int, int] = {id(parameter): parameter.numel() for parameter in parameters}
        return sum(sizes.values())

    def _optimized_parameters(self) -> list[Any]:
        groups = [group for optimizer in self._optimizers.values() for group in getattr(optimizer, "param_groups", ())]
        return [parameter for group in groups for parameter in group["params"]]

    def _is_evaluated(self, module: Any) -> bool:
        """Whether this is the model being trained, switched to eval mode."""
        if module.training or next(module.parameters(), None) is None:
            return False
        if id(module) not in self._is_optimized:
            optimized = set(map(id, self._optimized_parameters()))
            self._is_optimized[id(module)] = not optimized.isdisjoint(map(id, module.parameters()))
        return self._is_optimized[id(module)]

    def _end_inference(self) -> None:
        inference = self._inference
        self._inference = None
        if inference is not None and inference.is_eval:
            self._session.interval("span", "eval", inference.start, inference.end, "")
