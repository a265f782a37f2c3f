"""Attaches automatic timing to PyTorch, and turns its calls into those of the step model.

Module.__call__ is wrapped because PyTorch's global module hooks slow every submodule and make torch.compile warn, and
hooks on a model would be pickled with it. Its optimizer hooks are traced away when the update is compiled.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

import torch

from . import _peer_hooks, _save_hooks
from ._automatic import AutomaticSteps, steps
from ._notice import say_once
from ._pieces import BATCH, RAN_OUT, STARTED, Pass, Piece
from ._session import session
from ._stacks import site_of
from ._timeline import Stamp
from ._waits import Wait
from ._wrapping import (
    Ends,
    Function,
    WhenImported,
    around,
    caller,
    expect_compiled_code,
    hide_from_dynamo,
    observe,
    wrap,
)

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]


def attach(when_imported: WhenImported) -> None:
    """Hook a PyTorch that has just been imported."""
    if not session.active or session.automatic is not None or not hasattr(torch, "nn"):
        return
    if not hasattr(getattr(torch, "compiler", None), "is_dynamo_compiling"):
        raise RuntimeError("it needs PyTorch 2.3 or later")
    optimizers = sys.modules["torch.optim.optimizer"]
    loaders = torch.utils.data.dataloader
    session.automatic = steps
    session.tell_agent_of_hooks()
    session.pulse.start()
    os.register_at_fork(after_in_child=steps.forget)
    if not session.manual_steps:
        session.prefer_events(True)

    wrap(torch.nn.Module, "__call__", _timed_module)
    wrap(torch.autograd, "backward", around(_backward_begins))
    wrap(torch.autograd, "grad", around(_grad_begins))
    wrap(optimizers.Optimizer, "__init__", around(_optimizer_is_made))
    # PyTorch passes each optimizer class's step through this function, once.
    optimizers.Optimizer.profile_hook_step = staticmethod(
        functools.partial(_timed_update, optimizers.Optimizer.profile_hook_step)
    )
    for owner in (optimizers.Optimizer, torch.nn.Module):
        wrap(owner, "zero_grad", around(_zero_grad_begins))
    for block in (torch.no_grad, torch.inference_mode, torch.set_grad_enabled):
        wrap(block, "__exit__", _watched_block_end)
    wrap(torch.amp.GradScaler, "update", around(_scaler_updates))
    wrap(loaders.DataLoader, "__iter__", around(_loader_starts))
    wrap(loaders._BaseDataLoaderIter, "__next__", around(_batch_is_asked_for))
    wrap(torch.utils.data._utils.fetch._BaseDatasetFetcher, "__init__", around(_fetcher_is_made))
    # TorchScript knows these functions by identity.
    torch.jit._builtins._register_builtin(torch.autograd.backward, "aten::backward")
    torch.jit._builtins._register_builtin(torch.autograd.grad, "aten::grad")
    _save_hooks.attach(when_imported)
    _peer_hooks.attach(when_imported)
    when_imported("torch._dynamo", _attach_to_dynamo)


def _watching(computes_gradients: bool = False) -> bool:
    if torch.compiler.is_compiling():
        return False
    if computes_gradients and session.last_step is None:
        steps.adopt_thread()
    return steps.watching()


def _timed_module(call: Function) -> Function:
    tracing = torch.compiler.is_dynamo_compiling

    def timed_module(module: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Every submodule comes this way, so it leaves before anything is called.
        if tracing() or steps.in_timed_call or (session.manual_steps and session.step is not None):
            return call(module, *args, **kwargs)
        ends = observe(_module_is_called, module, args, kwargs)
        if ends is None:
            return call(module, *args, **kwargs)
        output = None
        try:
            output = call(module, *args, **kwargs)
            return output
        finally:
            observe(ends, output)

    return timed_module


def _module_is_called(module: Any, args: _Args, arguments: Mapping[str, Any]) -> Callable[[Any], None] | None:
    if session.on_step_thread():  # An evaluation is no stall, even if nothing times it.
        session.progress.set_evaluating(not torch.is_grad_enabled())
    if not _watching():
        return None
    call = steps.pass_begins(module, arguments, torch.is_grad_enabled(), site_of(caller()))
    if call is not None:
        steps.count_samples(module, (args, arguments))
    steps.in_timed_call = True

    def ends(output: Any) -> None:
        steps.in_timed_call = False
        if call is not None:
            steps.pass_ends(call, output)

    return ends


def _backward_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    if not _watching(computes_gradients=True):
        return None
    return _time_backward(args[0] if args else kwargs.get("tensors"), caller())


def _grad_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    """Gradients for a penalty, or for an input, are part of the forward pass."""
    if kwargs.get("create_graph") or not _watching():
        return None
    inputs = args[1] if len(args) > 1 else kwargs.get("inputs")
    # Looking into a generator would use it up. Such inputs are nearly always a model's parameters.
    first = inputs[0] if isinstance(inputs, (tuple, list)) and inputs else inputs
    is_weight = isinstance(first, torch.nn.Parameter) or not isinstance(first, torch.Tensor)
    if steps.in_forward_pass() and not is_weight:
        return None
    return _time_backward(args[0] if args else kwargs.get("outputs"), caller())


def _time_backward(outputs: Any, called_from: FrameType | None) -> Ends:
    steps.backward_begins(outputs, site_of(called_from))
    steps.in_timed_call = True
    return _backward_ends


def _backward_ends(*_: object) -> None:
    steps.in_timed_call = False
    steps.backward_ends()


def _optimizer_is_made(args: _Args, _: _Keywords) -> Ends:
    return lambda *_: steps.weights.add_optimizer(args[0])


def _timed_update(with_hooks: Function, step: Function) -> Function:
    update = with_hooks(step)
    return functools.wraps(update)(around(_update_begins)(update))


def _update_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    optimizer = args[0]
    if steps.in_backward:
        steps.updated_in_backward.append(optimizer)
        return None
    if not _watching(computes_gradients=True):
        return None
    outermost = steps.update_begins(optimizer, has_closure=any(map(callable, (*args[1:], *kwargs.values()))))

    def ends(_: Any, error: BaseException | None) -> None:
        if error is not None:
            steps.skip_step()
        elif steps.watching():
            steps.update_ends(optimizer, outermost)

    return ends


def _zero_grad_begins(_args: _Args, _kwargs: _Keywords) -> Ends | None:
    gradients = steps.gradients
    if gradients is None:
        return None
    gradients.zero_grad_begins()
    return lambda *_: gradients.zero_grad_ends()


def _watched_block_end(leave: Function) -> Function:
    tracing = torch.compiler.is_dynamo_compiling

    def leave_block(*args: Any, **kwargs: Any) -> None:
        leave(*args, **kwargs)
        if not tracing() and (steps.awaits_block_end or session.progress.evaluating):
            observe(_block_ends)

    return leave_block


def _block_ends() -> None:
    if torch.is_grad_enabled() and session.on_step_thread():
        session.progress.set_evaluating(False)
    if steps.awaits_block_end and torch.is_grad_enabled() and _watching():
        steps.no_grad_block_ends()


def _scaler_updates(args: _Args, _: _Keywords) -> None:
    if args[0].is_enabled() and _watching():
        steps.scaler_updates()


def _fetcher_is_made(_args: _Args, _kwargs: _Keywords) -> None:
    session.pulse.start_in_worker()


def _loader_starts(_args: _Args, _kwargs: _Keywords) -> Ends | None:
    wait = Wait.begin("data_loading")
    if wait is None:
        return None
    return lambda iterator, error: wait.end(error, STARTED, id(iterator))


def _batch_is_asked_for(args: _Args, _: _Keywords) -> Ends | None:
    wait = Wait.begin("data_loading")
    if wait is None:
        return None

    def ends(batch: Any, error: BaseException | None) -> None:
        wait.end(error, BATCH if error is None else RAN_OUT, id(args[0]))
        if error is None and torch.is_grad_enabled():
            steps.samples.loaded(batch)

    return ends


class _CompiledFunction:
    """Sees the calls of one function that torch.compile returned. The modules that it calls are traced away."""

    def __call__(self) -> Callable[[], None]:
        call = observe(self._begins)

        def leave() -> None:
            if call is not None:
                observe(steps.pass_ends, call, None)

        return leave

    def _begins(self) -> Pass | None:
        if not _watching():
            return None
        return steps.pass_begins(self, {}, torch.is_grad_enabled(), site_of(caller()))


def _context_is_made(args: _Args, _: _Keywords) -> Ends:
    expect_compiled_code()
    return lambda *_: args[0].enter_exit_hooks.append(_CompiledFunction())


def _attach_to_dynamo(dynamo: Any) -> None:
    hide_from_dynamo(dynamo, _timed_module, _watched_block_end, _CompiledFunction.__call__, _call_then_observe)
    wrap(dynamo.eval_frame.OptimizeContext, "__init__", around(_context_is_made))

    paused: list[tuple[Piece | None, Stamp]] = []

    def begin() -> None:
        if session.active:
            paused.append(steps.pause())
            session.progress.enter("compilation")

    def end() -> None:
        if paused:
            piece, start = paused.pop()
            session.progress.leave("compilation")
            session.interval("span", "compilation", start, steps.resume(piece), "")

    # Registered callbacks would not survive torch.compiler.reset().
    with contextlib.suppress(AttributeError):
        handler = dynamo.callback_handler
        for name, observer in (("run_start_callbacks", begin), ("run_end_callbacks", end)):
            setattr(handler, name, functools.partial(_call_then_observe, getattr(handler, name), observer))


def _call_then_observe(call: Function, observer: Callable[[], None], *args: Any) -> None:
    call(*args)
    observe(observer)


def automatic_steps() -> AutomaticSteps | None:
    """For the frameworks' callbacks, which add to what the hooks see."""
    if session.active and session.automatic is None:
        say_once("this callback reports no steps", "it needs automatic timing, which is off")
    return steps if session.active and session.automatic is not None else None
