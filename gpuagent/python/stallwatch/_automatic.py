"""Infers steps and phases from what an unchanged script asks of PyTorch. _hooks.py supplies the calls."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Mapping
from threading import get_ident
from typing import Any

from . import _wire
from ._cuda import Stamp
from ._session import Session

# Forward passes over more batches than this, with no backward pass, are inference.
_MAX_HELD_PHASES = 1000


class _Witness:
    """Lives in an autograd node's metadata, and so exactly as long as the node."""


class _Forward:
    """Forward passes that no backward pass has followed yet. They may prove to be evaluation or a shape check."""

    def __init__(self, module: Any, start: Stamp) -> None:
        self.start = start
        self.module_id = id(module)
        self.training = getattr(module, "training", True)
        self.graph: weakref.ref[_Witness] | None = None
        self.tokens = 0

    def abandoned_by(self, module: Any) -> bool:
        """Whether this new call shows that the first pass will never be trained on."""
        if id(module) != self.module_id:
            return False
        return (module.training and not self.training) or (self.graph is not None and self.graph() is None)


class _Inference:
    """A stretch of forward passes without gradients: evaluation, or else the like of a teacher or a rollout."""

    def __init__(self, start: Stamp) -> None:
        self.start = self.end = start
        self.batches = 0
        self.is_eval = False


def _graph_of(output: Any, depth: int = 2) -> Any:
    if isinstance(output, (tuple, list, Mapping)):
        items = output.values() if isinstance(output, Mapping) else output
        return next(filter(None, (_graph_of(item, depth - 1) for item in items)), None) if depth else None
    return getattr(output, "grad_fn", None)


class AutomaticSteps:
    """A step runs from the first forward pass with gradients until every optimizer in use has made its update."""

    def __init__(self, session: Session) -> None:
        self.inside = False  # A timed call is under way, and what it calls is part of it.
        self.token_argument: str | None = None
        self.tokens = 0
        self._session = session
        self._phase: tuple[str, Stamp] | None = None
        self._phases: list[tuple[str, Stamp, Stamp]] = []  # Held until it is known which step they belong to.
        self._kept: list[tuple[str, Stamp, Stamp]] = []  # The open step's, which is no step until it has an update.
        self._forward: _Forward | None = None
        self._inference: _Inference | None = None
        self._latest: Stamp | None = None
        self._new_batch = False
        self._trained = False  # The open step has had a backward pass or an update.
        self._updating = False
        self._update_end: Stamp | None = None
        self._updated: set[int] = set()
        self._in_use: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._models: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._is_trained: dict[int, bool] = {}

    def watching(self) -> bool:
        session = self._session
        return not (self.inside or session.explicit or session.claimed) and session.active and session.stepping()

    def adopt_thread(self) -> None:
        """Until the first step, the thread that computes gradients is taken for the stepping one."""
        session = self._session
        if not (self.inside or session.explicit or self._trained or session.last_step or session.stepping()):
            self._drop_forward()
            self._latest, session.thread = None, get_ident()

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
        elif forward.graph is None and forward.module_id == id(module) and (node := _graph_of(output)) is not None:
            forward.graph = weakref.ref(node.metadata.setdefault("stallwatch", _Witness()))

    def backward_begins(self) -> None:
        # A compiled or functional forward pass calls no module. It is taken to have begun when its batch arrived.
        between_updates = not self._trained or self._new_batch or (self._updated and not self._phases)
        if self._forward is None and between_updates and self._latest is not None:
            self._phase = ("forward", self._latest)
            self._open_step(self._latest)
        self._open_step(self._begin_phase("backward"))
        self._keep_forward()

    def backward_ends(self) -> None:
        self._begin_phase("optimizer_step" if self._updating else None)
        if not self._updated:
            self._keep_phases()
        self._session.collect()

    def optimizer_created(self, optimizer: Any) -> None:
        self._in_use[id(optimizer)] = optimizer
        self._is_trained.clear()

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
        self._in_use[id(optimizer)] = optimizer
        self._updated.add(id(optimizer))
        if not outermost:
            return
        self._updating = False
        self._update_end = self._begin_phase(None)
        self._keep_forward()
        self._keep_phases()
        if self._session.step is None or self._updated.issuperset(self._in_use):
            self._close_step(self._update_end)

    def scaler_updates(self) -> None:
        """GradScaler's cycle is over. If no optimizer ran in it, the gradients overflowed."""
        if self._trained and not self._updated:
            self.skip_step()

    def pause(self) -> tuple[str | None, Stamp]:
        """Interrupt the open phase for a span. Pass the result to resume."""
        name = None if self._phase is None else self._phase[0]
        return name, self._begin_phase(None)

    def resume(self, span: str, paused: tuple[str | None, Stamp], failed: bool = False) -> None:
        name, start = paused
        self._session.interval("span", span, start, self._begin_phase(name), _wire.FAILED * failed)

    def batch_arrives(self) -> None:
        self._new_batch = True
        if self._inference is not None:
            self._inference.batches += 1
        if len(self._phases) > _MAX_HELD_PHASES:
            self._drop_forward()
        self._session.collect()

    def epoch_turns(self) -> None:
        """A loader began or ran out, so a forward pass that still lacks its backward pass was not training."""
        if self.watching():
            self._drop_forward()

    def settle(self) -> None:
        if self._updated and self._forward is None and not self._phases and not self._updating:
            self._close_step(self._update_end)
        self._end_inference()

    def skip_step(self) -> None:
        if self._session.explicit:
            return
        if self._session.step is None:
            self._phase, self._updating = None, False
        else:
            self._session.step.failed = True
            end = self._begin_phase(None)
            self._keep_forward()
            self._keep_phases()
            self._close_step(end)

    def give_way(self) -> None:
        self._drop_forward()
        self._end_inference()
        if self._updated:
            self._close_step(self._update_end)
        self._session.forget_step()
        self.forget()

    def forget(self) -> None:
        """Drop the work under way, which has made no step."""
        self._phase = self._forward = self._inference = self._latest = None
        self._phases, self._kept, self._updated = [], [], set()
        self._trained = self._updating = False

    def finish(self) -> None:
        if not self._session.explicit:
            if self._trained and not self._updated and hasattr(sys, "last_value"):  # An exception ended the script.
                self.skip_step()
            self.give_way()

    def _boundary(self) -> Stamp:
        self._latest = self._session.boundary()
        return self._latest

    def _begin_phase(self, name: str | None) -> Stamp:
        now = self._boundary()
        # An optimizer that is given a closure runs it first, and only the rest is the update.
        if self._phase is not None and not (self._phase[0] == "optimizer_step" and name in ("forward", "backward")):
            self._phases.append((*self._phase, now))
        self._phase = None if name is None else (name, now)
        return now

    def _keep_phases(self) -> None:
        self._kept += self._phases
        self._phases.clear()
        if len(self._kept) > _MAX_HELD_PHASES:
            self._send_phases()

    def _send_phases(self) -> None:
        session = self._session
        for name, start, end in self._kept:
            if name not in session.own_phases:
                session.interval("phase", name, start, end, session.latest_step_field())
        self._kept.clear()

    def _open_step(self, start: Stamp) -> None:
        self._end_inference()
        if self._session.step is None:
            self._session.open_step(start=start)

    def _keep_forward(self) -> None:
        if self._forward is not None:
            self.tokens += self._forward.tokens
        self._forward, self._trained, self._new_batch = None, True, False

    def _drop_forward(self) -> None:
        if self._forward is not None:
            self._forward, self._phase = None, None
            while self._phases and self._phases[-1][0] == "forward":
                self._phases.pop()
            if not self._trained:
                self._models.clear()
                self._session.forget_step()

    def _split_step(self) -> None:
        """An optimizer is updating again, so the step ended at the last update and the others are not in use."""
        for unused in set(self._in_use) - self._updated:
            self._in_use.pop(unused, None)
        self._close_step(self._update_end)
        if self._phases or self._forward is not None:
            self._open_step(self._forward.start if self._forward and not self._phases else self._phases[0][1])

    def _close_step(self, end: Stamp | None) -> None:
        session = self._session
        self._send_phases()
        if session.step is not None:
            session.announce(stepping=True)
            if self.tokens:
                session.metric("tokens", self.tokens)
            session.close_step(session.step, end)
        self.tokens, self._trained, self._updating = 0, False, False
        self._updated.clear()
        if session.params is None and session.last_step is not None:
            parameters = [p for model in self._models.values() for p in model.parameters()] + self._optimized()
            session.params = 0  # If counting fails, it is not tried at every step.
            session.describe(sum({id(p): p.numel() for p in parameters}.values()) or None, None)

    def _optimized(self) -> list[Any]:
        groups = [group for optimizer in self._in_use.values() for group in getattr(optimizer, "param_groups", ())]
        return [parameter for group in groups for parameter in group["params"]]

    def _is_evaluated(self, module: Any) -> bool:
        """Whether this is the model being trained, switched to eval mode."""
        if module.training or next(module.parameters(), None) is None:
            return False
        if id(module) not in self._is_trained:
            optimized = set(map(id, self._optimized()))
            self._is_trained[id(module)] = not optimized.isdisjoint(map(id, module.parameters()))
        return self._is_trained[id(module)]

    def _end_inference(self) -> None:
        inference, self._inference = self._inference, None
        if inference is not None and inference.is_eval:
            self._session.interval("span", "eval", inference.start, inference.end, "")
