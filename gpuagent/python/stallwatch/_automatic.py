"""Infers steps and phases from what an unchanged script asks of PyTorch. _hooks.py supplies the calls.

Passes and waits are *held* until something shows what they were for. A backward pass moves the held passes that fed it
into the open step, as a micro-batch, and the rest are evaluation. The step then has *gradients*. It is *updated* when
every optimizer in use has used them, and ends with the last update in a row. If the gradients are cleared first, it is
lost progress. Where there is no optimizer, clearing them or changing the weights is the update. The time from one
micro-batch's backward pass to the next one's first pass is idle.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator, Mapping
from threading import get_ident
from typing import Any

from . import _held, _wire
from ._pieces import BACKWARD, FORWARD, NO_GRAD_FORWARD, PHASES, RAN_OUT, STARTED, UPDATE, Pass, Piece
from ._purpose import Purpose, Purposes
from ._session import Session, Step
from ._stacks import Site
from ._timeline import Stamp
from ._weights import Weights, parameters_of
from ._witness import GradientWitness, WeightWitness, leaves_under

_MAX_HELD = 2000
_MAX_PIECES = 50_000
_MAX_SITES = 1000
# So many backward passes with no update, or updates with no pass, are no step that we understand.
_TOO_MANY = 100

_NO_UPDATE = "backward passes run, but nothing is seen to update the weights"
_NO_PASS = "the optimizer updates, but no forward or backward pass is seen"
_NO_FORWARD = "no forward pass is seen, so each step also holds whatever ran since the last batch or step"
_TEST_OR_ROLLOUT = "passes without gradients come between all steps; they count as evaluation, but may feed the steps"


class AutomaticSteps:
    """The state machine. Only the stepping thread calls it, but for updated_in_backward."""

    def __init__(self, session: Session) -> None:
        self.in_timed_call = False  # A timed call is under way, and what it calls is part of it.
        self.in_backward = False
        self.token_argument: str | None = None
        self.tokens = 0
        self.weights = Weights()
        self._session = session
        self._purposes = Purposes()
        self._steps = 0  # Lost ones too.
        self._usual_updates: int | None = None
        self._training_sites: set[Site] = set()  # Of the forward and backward passes that have led to an update.
        self._unseen_forwards = 0  # In a row.
        self._stray_updates = 0  # In a row.
        self._doubts: set[str] = set()
        self.forget()

    def forget(self) -> None:
        """Drop the work under way, which has made no step."""
        self.in_no_grad_block = False
        self._open: Piece | None = None
        self._held: list[Piece] = []
        self._batch = 0
        self._last_boundary: Stamp | None = None
        self._updating = False
        self._pieces: list[Piece] = []  # The open step's.
        self._unsure: set[Site] = set()
        self._clear_step()

    def _clear_step(self) -> None:
        self._backwards = 0  # Since the last update.
        self._updates = 0
        self._updated: set[int] = set()  # The ids of the optimizers that have updated in the open step.
        self._updated_pieces = 0  # How many of its pieces it had at the last update.
        self._updated_in_backward: set[int] = set()
        self._gradients: list[GradientWitness] = []
        self._weight: WeightWitness | None = None

    def watching(self) -> bool:
        session = self._session
        if self.in_timed_call or session.manual_steps or session.opaque_spans:
            return False
        return session.active and session.step_thread == get_ident()

    def adopt_thread(self) -> None:
        """Until the first step, the thread that computes gradients is taken for the stepping one."""
        session = self._session
        has_stepped = self._pieces or session.last_step is not None
        if has_stepped or self.in_timed_call or session.manual_steps or session.on_step_thread():
            return
        self.forget()
        session.step_thread = get_ident()

    # Passes

    def pass_begins(self, module: Any, arguments: Mapping[str, Any], with_gradients: bool, site: Site) -> Pass | None:
        """module may be a compiled function. Give the result to pass_ends."""
        is_module = hasattr(module, "training")
        if is_module and not self.weights.is_known(module):
            parameter = self.weights.first_parameter(module)
            if parameter is None:
                return None
            if with_gradients and parameter.requires_grad and parameter.device.type == "cuda":
                self._session.gpu.train_on(parameter.device.index)
        if not with_gradients:
            return None if self._open is not None else self._begin_no_grad_pass(module, site)

        call = None if self._open is None else self._open.call
        if call is None or (call.module() is module and self._has_room()):
            call = self._begin_forward_pass(module, site)
        if is_module and self._steps == 0:
            self.weights.models[id(module)] = module
        if self.token_argument is not None and arguments.get(self.token_argument) is not None:
            call.tokens += arguments[self.token_argument].numel()
        return call

    def _begin_no_grad_pass(self, module: Any, site: Site) -> Pass:
        self._look_at_gradients()
        self._end_updated_step()
        self.in_no_grad_block = True
        last = self._held[-1] if self._held else None
        if last is not None and last.call is not None and last.name == NO_GRAD_FORWARD:
            is_full = len(self._held) > _MAX_HELD
            if is_full or last.site == site:
                last.call.count += 1
                self._open = self._held.pop()
                return last.call
        call = Pass(module, site, self._batch)
        call.trained = call.is_function or self.weights.is_trained(module)
        self._begin(NO_GRAD_FORWARD, call)
        return call

    def _begin_forward_pass(self, module: Any, site: Site) -> Pass:
        if self._updating and self._open is not None and self._open.name == UPDATE and not self._closure_ran:
            self._open = None  # An optimizer that is given a closure runs it first, and only the rest is the update.
        self._look_at_gradients()
        self._end_updated_step(next_site=site)
        call = Pass(module, site, self._batch)
        call.trained = True
        self._open_step(self._begin(FORWARD, call))
        return call

    def _has_room(self) -> bool:
        if len(self._held) > _MAX_HELD and any(call.is_abandoned() for call in _held.forward_passes(self._held[:10])):
            self._end_held()
        return len(self._held) <= _MAX_HELD

    def pass_ends(self, call: Pass, module: Any, output: Any) -> None:
        piece = self._open
        if piece is None or piece.call is not call:
            return
        if piece.name == FORWARD:
            call.watch_graphs(output)
        is_first = call.module() is module
        if is_first and call.is_function and (not call.graphs if piece.name == FORWARD else output is None):
            self._drop(call)  # The function was no model: it averaged weights, say.
        elif piece.name == NO_GRAD_FORWARD:
            self._begin(None)
            self._session.collect()
        elif is_first:
            piece.returned = self._session.boundary()

    def no_grad_block_ends(self) -> None:
        """What followed the block's last pass, such as scoring it, goes with that pass."""
        self.in_no_grad_block = False
        last = next((piece for piece in reversed(self._held) if not piece.outcome), None)
        if self._open is None and last is not None and last.name == NO_GRAD_FORWARD:
            if last is not self._held[-1]:
                self._held.append(Piece(NO_GRAD_FORWARD, self._held[-1].end, last.call))
            self._held[-1].end = self._boundary()

    def _drop(self, call: Pass) -> None:
        self._open = None
        self._held = [piece for piece in self._held if piece.call is not call]
        if not self._pieces and not _held.forward_passes(self._held):
            self._session.forget_step()

    # Backward passes

    def backward_begins(self, outputs: Any, site: Site) -> None:
        if self._open is not None and self._open.name == UPDATE and not self._closure_ran:
            self._open = None
        if not self.weights.optimizers:
            self._look_at_gradients()
        self._end_updated_step(next_site=site)
        since = self._last_boundary
        has_forward = self._open is not None and self._open.name == FORWARD
        now = self._begin(None)
        if has_forward:
            self._unseen_forwards = 0
        elif since is not None and (self._unseen_forwards or self._batch or not self._pieces):
            self._unseen_forwards += 1
            self._held.append(Piece(FORWARD, since))
            self._held[-1].end = now
        self._take_micro_batch()
        self._open_step(now)
        self._open = Piece(BACKWARD, now)
        self._open.site = site
        if not self.weights.optimizers and self._weight is None:
            leaf = next(self._hand_trained(outputs), None)
            self._weight = None if leaf is None else WeightWitness(leaf)
        self._leaves = [] if self.weights.optimizers else list(zip(range(1), self._hand_trained(outputs)))

    def backward_ends(self) -> None:
        pass
