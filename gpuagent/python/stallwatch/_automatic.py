"""Infers steps and phases from what an unchanged script asks of PyTorch. _hooks.py supplies the calls.

Passes and waits are *held* until something shows what they were for. A backward pass moves the held passes that fed it
into the open step, as a micro-batch, and the rest are evaluation. The step then has *gradients*. It is *updated* when
every optimizer in use has used them, and ends with the last update in a row. If the gradients are cleared first, it is
lost progress. Where there is no optimizer, clearing them or changing the weights is the update. The time from one
micro-batch's backward pass to the next one's first pass is idle.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping
from threading import get_ident
from typing import Any

from . import _doubts, _held
from ._doubts import Doubts
from ._open_step import OpenStep
from ._pieces import BACKWARD, BATCH, FORWARD, NO_GRAD_FORWARD, PASSES, UPDATE, Pass, Piece
from ._purpose import Purpose, Purposes
from ._samples import Samples
from ._session import Session, session
from ._stacks import Site
from ._timeline import Stamp
from ._weights import Weights
from ._witness import Gradients, Weight, weight_under

_MAX_HELD = 2000
_MAX_PIECES = 100_000
_MAX_SITES = 1000


class AutomaticSteps:
    """The state machine. Only the stepping thread moves it."""

    def __init__(self, session: Session) -> None:
        self.in_timed_call = False  # A timed call is under way, and what it calls is part of it.
        self.in_backward = False
        self.updated_in_backward: list[Any] = []  # Optimizers, which autograd's threads add.
        self.token_argument: str | None = None
        self.tokens = 0
        self.samples = Samples()
        self.weights = Weights()
        self._session = session
        self._purposes = Purposes()
        self._doubts = Doubts(session)
        self._steps = 0  # Lost ones too.
        self._gradients_show = True  # In each parameter's grad. Some trainers gather them elsewhere.
        self._training_sites: set[Site] = set()  # Of the backward passes that have led to an update.
        # How many updates in a row end a step. While that is unknown, or if it varies, the next pass ends the step.
        self._usual_updates: float | None = None
        self.forget()

    def forget(self) -> None:
        """Drop the work under way, which has made no step."""
        self.awaits_block_end = False
        self.gradients: Gradients | None = None
        self._weight: Weight | None = None  # Only where there is no optimizer.
        self._open: Piece | None = None
        self._held: list[Piece] = []
        self._step = OpenStep(self._session, self._purposes, self.samples)
        self._batch = 0
        self._last_boundary: Stamp | None = None
        self._backward_site: Site | None = None  # Of the last backward pass, until an update follows it.
        self._saw_forward = False  # Since the last update.
        self._updating = False
        self._has_closure = False
        self._closure_ran = False
        self._updates_in_a_row = 0

    def watching(self) -> bool:
        session = self._session
        if self.in_timed_call or session.manual_steps or session.opaque_spans:
            return False
        return session.active and session.step_thread == get_ident()

    def adopt_thread(self) -> None:
        """Until the first step, the thread that computes gradients is taken for the stepping one."""
        session = self._session
        has_stepped = self._step.pieces or session.last_step is not None
        if has_stepped or self.in_timed_call or session.manual_steps or session.on_step_thread():
            return
        self.forget()
        session.step_thread = get_ident()

    def in_forward_pass(self) -> bool:
        return self._open is not None and self._open.name == FORWARD

    def pass_begins(self, module: Any, arguments: Mapping[str, Any], with_gradients: bool, site: Site) -> Pass | None:
        """module may stand for a compiled function. If this begins a pass, give it to pass_ends."""
        is_module = hasattr(module, "training")
        if is_module and not self._has_weights(module, with_gradients):
            return None
        if self._updating and not with_gradients and not (is_module and self._has_closure):  # The optimizer's own work.
            return None
        continues = self._open is not None and self._continues_pass(module, with_gradients)
        call = None if continues else self._begin_pass(module, with_gradients, site)
        if with_gradients and is_module and self._open is not None:
            if self._steps == 0:
                self.weights.models[id(module)] = module
            if self.token_argument is not None and arguments.get(self.token_argument) is not None:
                self._open.tokens += arguments[self.token_argument].numel()
        return call

    def count_samples(self, module: Any, inputs: Any) -> None:
        """For a pass that has just begun."""
        if self._open is not None and self._open.name == FORWARD:
            self._open.samples = self.samples.of_pass(module, inputs)

    def _has_weights(self, module: Any, with_gradients: bool) -> bool:
        """A transform or a metric has none, and begins no pass."""
        if self.weights.is_known(module) and self._steps:
            return True
        parameter = self.weights.first_parameter(module)
        if parameter is not None and with_gradients and self._steps == 0 and parameter.device.type == "cuda":
            self._session.gpu.model_device = parameter.device.index
        return parameter is not None

    def _continues_pass(self, module: Any, with_gradients: bool) -> bool:
        call = None if self._open is None else self._open.call
        if call is None:
            return False
        if not call.has_returned:
            return True
        is_called_again = with_gradients and call.module() is module and len(self._held) < _MAX_HELD
        return not is_called_again and not call.is_abandoned()

    def _begin_pass(self, module: Any, with_gradients: bool, site: Site) -> Pass:
        if self._updating:
            self._begin_closure()
        if self._step.pieces:
            self._look_at_gradients()
            self.end_updated_step()
        if len(self._held) > _MAX_HELD:
            self._make_room()
        self.awaits_block_end = not with_gradients
        last = self._held[-1] if self._held and self._open is None and not with_gradients else None
        if last is not None and last.name == NO_GRAD_FORWARD and last.call is not None:
            is_full = len(self._held) > _MAX_HELD
            if is_full or last.site == site:
                last.call.count += 1
                last.call.has_returned = False
                self._open = self._held.pop()
                return last.call
        call = Pass(module, site, self._batch)
        start = self._switch_to(Piece(FORWARD if with_gradients else NO_GRAD_FORWARD, 0, call))
        if with_gradients and self._session.step is None:
            self._session.open_step(start=start)
        return call

    def pass_ends(self, call: Pass, output: Any) -> None:
        piece = self._open
        if piece is None or piece.call is not call:
            return
        call.returned(output)
        if piece.name == FORWARD and call.has_made_graph():
            piece.returned = self._boundary()
            return
        self._switch_to(None)
        if piece.name == FORWARD:
            self._held = _held.without_gradients(self._held, {call})
            self.weights.models.pop(id(call.module()), None)
            self._forget_empty_step()
        call.trained = call.is_function or self.weights.is_trained(call.module())
        self._session.collect()

    def _drop_open_pass(self) -> None:
        if self._open is not None:
            self._held = [piece for piece in self._held if piece.call is not self._open.call]
            self._open = None

    def no_grad_block_ends(self) -> None:
        """What followed a block's last pass, such as scoring it, goes with that pass. Or the block was an update."""
        last = next((piece for piece in reversed(self._held) if not piece.outcome), None)
        if self._open is None and last is not None and last.name == NO_GRAD_FORWARD:
            self.awaits_block_end = False
            if last is not self._held[-1]:
                self._held.append(Piece(NO_GRAD_FORWARD, self._held[-1].end, last.call))
            self._held[-1].end = self._boundary()
        elif self._open is None and self._weight is not None and self._weight.has_changed():
            self._step.pieces.append(Piece.between(UPDATE, self._step.pieces[-1].end, self._boundary()))
            self._look_at_gradients()

    def backward_begins(self, outputs: Any, site: Site) -> None:
        if self._updating:
            self._begin_closure()
        has_forward = self.in_forward_pass()
        # A functional forward pass calls no module. It is taken to have begun when the last thing that we saw ended.
        is_unseen = not has_forward and not self._saw_forward
        if self._step.pieces and (has_forward or is_unseen):
            self._look_at_gradients()
            self.end_updated_step()
        since = self._last_boundary
        start = self._switch_to(Piece(BACKWARD, 0, site=site))
        if is_unseen and since is not None:
            self._held.append(Piece.between(FORWARD, since, start))
        if is_unseen and not self._batch and not self._updating:
            self._doubts.count(_doubts.NO_FORWARD)
        self._saw_forward |= has_forward
        self._take_micro_batch()
        if self._session.step is None:
            self._session.open_step(start=start)
        if not self.weights.in_use and self._weight is None:
            self._weight = weight_under(outputs)
        self.in_backward = True

    def backward_ends(self) -> None:
        self.in_backward = False
        if self._open is None or self._open.name != BACKWARD:
            return
        self._backward_site = self._open.site
        self._switch_to(Piece(UPDATE, 0) if self._updating else None)
        self._take_held()
        self._updates_in_a_row = 0
        if self._steps == 0:
            self._doubts.count(_doubts.NO_UPDATE)
        if self.updated_in_backward:
            optimizers = self.updated_in_backward
            self.updated_in_backward = []
            self._note_update(optimizers)
        elif len(self._step.pieces) > _MAX_PIECES:
            self._doubts.report(_doubts.NO_UPDATE)
            self.forget()
        elif not self._updating:
            self.gradients = Gradients(self.weights.groups if self._weight is None else self._weight.groups)
            self.awaits_block_end = self._weight is not None
            if self._steps == 0:
                self._gradients_show &= self.gradients.exist()
        self._session.collect()

    def _take_micro_batch(self) -> None:
        """Move the held passes that are training into the step, and send the rest."""
        held = self._held
        is_one_pass = 0 < len(held) <= 2 and held[-1].name == FORWARD and (len(held) == 1 or held[0].outcome)
        if is_one_pass and not self._step.updated:  # As in most steps, there is nothing to judge.
            self._step.pieces.append(held.pop())
            for wait in held:
                self._session.interval("span", wait.name, wait.start, wait.end, "")
        else:
            purposes = self._judge_held()
            self._step.add(self._held, purposes)
        self._held = []
        self._batch = 0

    def _judge_held(self) -> dict[Site, Purpose]:
        abandoned = _held.abandoned_passes(self._held)
        skipped = _held.skipped_batches(self._held, abandoned)
        if abandoned:
            self._held = _held.without_gradients(self._held, abandoned)
        if self._has_come_round():
            self._close_updated_part()
        for call in () if self._step.pieces else skipped:
            self._step.pieces = [Piece.between(FORWARD, p.start, p.end) for p in self._held if p.call is call]
            self._held = [piece for piece in self._held if piece.call is not call]
            self._close(len(self._step.pieces), failed=True)
        purposes = self._purposes.before_step(self._held, self._steps, self._batch)
        if self._purposes.in_doubt:
            self._doubts.report(_doubts.TEST_OR_ROLLOUT)
        return purposes

    def _take_held(self) -> None:
        self._step.pieces += self._held
        self._held = []
        self._step.pieces[-1].tokens += self.tokens
        self.tokens = 0

    def _has_come_round(self) -> bool:
        """Whether the open step has had an update, and its first model is being run again from the same line."""
        if not self._step.updated:
            return False
        old = _held.forward_passes(self._step.pieces)
        new = _held.forward_passes(self._held)
        return bool(old and new) and old[0].site == new[0].site and old[0].module() is new[0].module()

    def _look_at_gradients(self) -> None:
        """See whether the script has used the gradients by hand, or thrown them away."""
        if self.gradients is None or self._updating:
            return
        # FSDP takes the gradients away for the length of a pass, so only their absence between passes tells.
        can_miss = self._gradients_show and self._open is None
        cleared = self.gradients.are_zeroed() or (can_miss and not self.gradients.exist())
        if self._weight is not None and not self.weights.in_use:
            changed = self._weight.has_changed()
            is_unused = self._weight.parameter() is None or (cleared and not changed and self._weight.is_readable)
            if is_unused and self._steps == 0:  # A warm-up, or saliency.
                self._step.pieces.clear()
                self._gradients_are_gone()
            elif changed or cleared:
                self._close(len(self._step.pieces))
        elif cleared:
            self._step.pieces[-1].discarded = self._step.has_discarded = True
            self._gradients_are_gone()
            self._close_lost_steps()

    def _close_lost_steps(self) -> None:
        """A skipped update throws away the gradients of a line that otherwise leads to one.

        Those of another line were a means to the step, as in adversarial training.
        """
        for piece in [piece for piece in self._step.pieces if piece.discarded and piece.site in self._training_sites]:
            if piece in self._step.pieces[self._step.updated_pieces :]:
                self._close_updated_part()
                self._close(self._step.pieces.index(piece) + 1, failed=True)

    def update_begins(self, optimizer: Any, has_closure: bool) -> bool:
        """False if this optimizer is called by another, whose update it is part of."""
        if self._updating:
            return False
        call = None if self._open is None else self._open.call
        if call is not None and call.is_function and not call.has_returned:  # The update itself is compiled.
            self._drop_open_pass()
        if hasattr(optimizer, "found_inf"):  # A scaler leaves the skipping to a fused optimizer.
            self._session.fail_step_if(optimizer.found_inf)
        if self._session.gpu.is_capturing():
            self._doubts.report(_doubts.CUDA_GRAPH)
        self._updating = True
        self._has_closure = has_closure
        self._closure_ran = False
        self._switch_to(Piece(UPDATE, 0))
        return True

    def _begin_closure(self) -> None:
        """An optimizer that is given a closure runs it first, and only the rest is the update."""
        if not self._closure_ran:
            self._closure_ran = True
            self._open = None

    def update_ends(self, optimizer: Any, outermost: bool) -> None:
        if not self._updating:  # The step was skipped from within its closure.
            return
        if not outermost:
            self.weights.in_use.discard(id(optimizer))
            return
        self._updating = False
        end = self._switch_to(None)
        if not self._held or self._held[-1].name != UPDATE:
            self._held.append(Piece(UPDATE, end))
        has_more = len(self._held) > 1
        has_passes = has_more and any(piece.name in PASSES for piece in self._held)
        trains = self._step.pieces or self._closure_ran or _held.forward_passes(self._held)
        if not trains:
            self._doubts.count(_doubts.NO_PASS)
            self._held = [piece for piece in self._held if piece.name != UPDATE]
            if self._steps:  # The last step was closed too soon.
                self._usual_updates = math.inf
            self._forget_empty_step()
            return
        if id(optimizer) in self._step.updated and (has_passes or self._step.has_pieces_after_update()):
            self._close_updated_part()
        if has_more:
            self._take_micro_batch()
        if self._held or self._step.pieces:
            self._take_held()
        self._note_update([optimizer])

    def _note_update(self, optimizers: list[Any]) -> None:
        if self._backward_site is not None and len(self._training_sites) < _MAX_SITES:
            self._training_sites.add(self._backward_site)
        if self._step.has_discarded:
            self._close_lost_steps()
        for optimizer in optimizers:
            self._step.updated.add(id(optimizer))
            if id(optimizer) not in self.weights.in_use:
                self.weights.add_optimizer(optimizer)
        self._step.updated_pieces = len(self._step.pieces)
        self._gradients_are_gone()
        self._updates_in_a_row += 1
        if self._usual_updates is not None and self._updates_in_a_row >= self._usual_updates:
            self.end_updated_step()

    def scaler_updates(self) -> None:
        """GradScaler's cycle is over. If no optimizer ran in it, the gradients overflowed."""
        if self._backward_site is not None:
            self.skip_step()

    def pause(self) -> tuple[Piece | None, Stamp]:
        """Interrupt the open piece, if there is one, for a span. Give it to resume."""
        return self._open, self._switch_to(None)

    def resume(self, paused: Piece | None) -> Stamp:
        return self._switch_to(None if paused is None else Piece(paused.name, 0, paused.call, paused.site))

    def waited(self, wait: Piece) -> None:
        self._held.append(wait)
        self._batch += wait.outcome == BATCH
        if len(self._held) > _MAX_HELD:
            self._make_room()

    def _make_room(self) -> None:
        """So many passes with no backward pass are inference, unless they unroll one graph or make one rollout."""
        reads_a_loader = sum(piece.outcome == BATCH for piece in self._held[-20:]) > 1
        calls = _held.forward_passes(self._held[:20])
        if reads_a_loader or any(call.is_abandoned() for call in calls):
            self.end_held()

    def end_held(self) -> None:
        """No step follows what is held."""
        if self.in_forward_pass():
            self._switch_to(None)
        held = _held.without_gradients(self._held, set(_held.forward_passes(self._held)))
        _held.send_all_but_training(self._session, held, self._purposes.without_step(held, self._steps))
        self._held = []
        self._forget_empty_step()

    def save_begins(self) -> None:
        """An evaluation is sent with its checkpoint, so that a kill which follows does not lose it."""
        self.end_finished_step()
        is_between_steps = self.watching() and self._steps and self._open is None and not self._step.pieces
        if is_between_steps and not any(self._purposes.has_fed(piece.site) for piece in self._held):
            self.end_held()

    def end_updated_step(self) -> None:
        """End the step if every optimizer in use has updated, and nothing has been trained since."""
        step = self._step
        if step.updated and not step.has_pieces_after_update() and step.updated.issuperset(self.weights.in_use):
            self._close_updated_part()

    def end_finished_step(self) -> None:
        if self.watching() and self._open is None:
            self._look_at_gradients()
            if not self._step.has_pieces_after_update():
                self._close_updated_part()

    def _close_updated_part(self) -> None:
        """The step ended at its last update. Optimizers that took no part in it are not in use."""
        if self._step.updated:
            self.weights.in_use &= self._step.updated
            self._usual_updates = max(self._usual_updates or 1, self._updates_in_a_row)
            self._close(self._step.updated_pieces)

    def skip_step(self) -> None:
        session = self._session
        if session.manual_steps:
            return
        self._updating = False
        had_begun = self.in_forward_pass() or self._step.has_pieces_after_update()
        self._switch_to(None)
        self._close_updated_part()
        if had_begun:
            self._take_micro_batch()
            self._take_held()
            self._close(len(self._step.pieces), failed=True)
        self._held = [piece for piece in self._held if piece.name != UPDATE]
        self._forget_empty_step()

    def stop(self) -> None:
        self._close_updated_part()
        self._step.pieces.clear()
        if self.in_forward_pass():
            self._drop_open_pass()
        self.end_held()
        self._step.send_first()
        self._session.forget_step()
        self.forget()
        if self._session.manual_steps:
            self._doubts.withdraw()

    def finish(self) -> None:
        if self._session.manual_steps:
            return
        self._updating = False
        self._look_at_gradients()
        crashed = hasattr(sys, "last_value")
        if self._backward_site is not None and (crashed or self._backward_site in self._training_sites):
            self._close_updated_part()
            self._close(len(self._step.pieces), failed=True)
        self.stop()
        if self._steps == 0:
            self._doubts.report_at_exit()

    def _boundary(self) -> Stamp:
        self._last_boundary = self._session.boundary()
        return self._last_boundary

    def _switch_to(self, piece: Piece | None) -> Stamp:
        """End the open piece, and at the same moment start another, or none."""
        now = self._last_boundary = self._session.boundary()
        if self._open is not None:
            self._open.end = now
            self._held.append(self._open)
        if piece is not None:
            piece.start = now
        self._open = piece
        return now

    def _gradients_are_gone(self) -> None:
        self.gradients = None
        self._weight = None
        self._backward_site = None
        self._saw_forward = False

    def _forget_empty_step(self) -> None:
        if not self._step.pieces and self._open is None and not _held.forward_passes(self._held):
            self._session.forget_step()

    def _close(self, count: int, failed: bool = False) -> None:
        session = self._session
        if self._doubts.counts:
            self._doubts.step_ended(any(piece.call is not None for piece in self._step.pieces))
        self._step.close(count, failed, is_first=self._steps == 0)
        self._steps += 1
        if not self._step.pieces and self._backward_site is not None:
            self._gradients_are_gone()
        if self._step.pieces or (self._open is not None and self.in_forward_pass()):
            session.open_step(start=0)  # Its first piece will give it its start.
        if session.params is None:
            session.params = 0  # If counting fails, it is not tried at every step.
            parameters, doubt = self.weights.count()
            session.set_mfu_inputs(params=parameters or None, peak=None, doubt=doubt)


steps = AutomaticSteps(session)
