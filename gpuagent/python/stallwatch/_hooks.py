"""Attaches automatic timing to PyTorch. The hooks only observe: arguments, results and errors pass through.

Module.__call__ is wrapped because PyTorch's global module hooks slow every submodule and make torch.compile warn, and
hooks on a model would be pickled with it. Its optimizer hooks are traced away when the update is compiled.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import sys
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from . import _wire
from ._automatic import AutomaticSteps
from ._notice import say_once
from ._safety import compiling
from ._session import session
from ._timeline import Stamp

_Function = Callable[..., Any]
_Paused = tuple["str | None", Stamp]

_steps = AutomaticSteps(session)
_wrappers: list[_Function] = []


def attach(torch: Any, when_imported: Callable[[str, Callable[[Any], None]], None]) -> None:
    """Hook a PyTorch that has just been imported."""
    if not session.active or session.automatic is not None or not hasattr(torch, "nn"):
        return
    tracing = torch.compiler.is_dynamo_compiling  # Before PyTorch 2.3 this fails, with nothing yet changed.
    optimizers = sys.modules["torch.optim.optimizer"]
    loaders = torch.utils.data.dataloader
    session.automatic = _steps
    os.register_at_fork(after_in_child=_steps.forget)
    if not session.manual_steps:
        session.prefer_events(True)

    _wrap(torch.nn.Module, "__call__", lambda call: _timed_module(call, tracing, torch.is_grad_enabled))
    _wrap(torch.autograd, "backward", _timed_backward)
    _wrap(optimizers.Optimizer, "__init__", functools.partial(_observed_after, _steps.optimizer_created))
    # PyTorch passes each optimizer class's step through this function, once.
    with_hooks = optimizers.Optimizer.profile_hook_step
    optimizers.Optimizer.profile_hook_step = staticmethod(lambda step: _timed_update(with_hooks(step)))
    _wrap(torch.amp.GradScaler, "update", functools.partial(_observed_after, _scaler_updated))
    _wrap(loaders.DataLoader, "__iter__", functools.partial(_timed_wait, "data_loading", _loader_started))
    _wrap(loaders._BaseDataLoaderIter, "__next__", functools.partial(_timed_wait, "data_loading", _batch_waited_for))
    _wrap(torch.serialization, "save", _timed_save)
    torch.save = torch.serialization.save
    when_imported("safetensors.torch", lambda module: _wrap(module, "save_file", _timed_save))
    when_imported("torch.distributed.checkpoint", lambda module: _wrap(module, "save", _timed_save))
    when_imported("torch._dynamo", _attach_to_dynamo)
    # TorchScript knows these functions by identity.
    torch.jit._builtins._register_builtin(torch.autograd.backward, "aten::backward")
    torch.jit._builtins._register_builtin(torch.save, "aten::save")


def _wrap(owner: Any, name: str, make: Callable[[_Function], _Function]) -> None:
    original = getattr(owner, name)
    wrapper = functools.wraps(original)(make(original))
    _wrappers.append(wrapper)
    setattr(owner, name, wrapper)


def _observe(observer: _Function, *args: Any) -> Any:
    try:
        return observer(*args)
    except Exception as error:
        say_once("automatic timing missed a call", repr(error))
        return None


def _traced() -> bool:
    """Dynamo skips this function, so it is false where a compiled function has fallen back to Python."""
    return compiling()


def _watching(computes_gradients: bool = False) -> bool:
    if computes_gradients:
        _observe(_steps.adopt_thread)
    return _steps.watching()


def _timed_module(call: _Function, tracing: Callable[[], bool], grad_enabled: Callable[[], bool]) -> _Function:
    def timed_module(module: Any, /, *args: Any, **kwargs: Any) -> Any:
        # Every submodule comes this way, so the cheapest tests are first.
        if tracing() or _steps.in_timed_call or session.manual_steps or _traced() or not _watching():
            return call(module, *args, **kwargs)
        _observe(_steps.forward_begins, module, kwargs, grad_enabled())
        _steps.in_timed_call = True
        try:
            output = call(module, *args, **kwargs)
        finally:
            _steps.in_timed_call = False
        _observe(_steps.forward_ends, module, output)
        return output

    return timed_module


def _timed_backward(backward: _Function) -> _Function:
    def timed_backward(*args: Any, **kwargs: Any) -> Any:
        if _traced() or not _watching(computes_gradients=True):
            return backward(*args, **kwargs)
        _observe(_steps.backward_begins)
        _steps.in_timed_call = True
        try:
            return backward(*args, **kwargs)
        finally:
            _steps.in_timed_call = False
            _observe(_steps.backward_ends)

    return timed_backward


def _observed_after(observer: Callable[[Any], None], method: _Function) -> _Function:
    def observed(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        if not _traced():
            _observe(observer, self)
        return result

    return observed


def _timed_update(update: _Function) -> _Function:
    @functools.wraps(update)
    def timed_update(optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if _traced() or not _watching(computes_gradients=True):
            return update(optimizer, *args, **kwargs)
        outermost = _observe(_steps.update_begins, optimizer)
        try:
            result = update(optimizer, *args, **kwargs)
        except BaseException:
            _observe(_steps.skip_step)
            raise
        if _watching():
            _observe(_steps.update_ends, optimizer, outermost)
        return result

    return timed_update


def _scaler_updated(scaler: Any) -> None:
    if scaler.is_enabled() and _steps.watching():
        _steps.scaler_updates()


class _Wait:
    """Times one call, such as torch.save, as a span. Nothing that it calls is timed apart."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._start = monotonic_ns()
        self._was_in_timed_call = _steps.in_timed_call
        self._paused: _Paused | None = None
        if session.on_step_thread():
            if name == "checkpoint":
                session.end_finished_step()
            self._paused = _steps.pause()
            _steps.in_timed_call = True
            session.opaque_spans += 1

    def end(self, error: BaseException | None, then: Callable[[BaseException | None], None] | None) -> None:
        failed = error is not None and not isinstance(error, StopIteration)
        if self._paused is None:
            session.put("span", self._name, self._start, monotonic_ns(), _wire.flags(background=True, failed=failed))
            return
        _steps.in_timed_call = self._was_in_timed_call
        session.opaque_spans -= 1
        _steps.resume(self._name, self._paused, failed)
        if then is not None:
            then(error)


def _begin_wait(name: str) -> _Wait | None:
    return _Wait(name) if session.active and not session.opaque_spans else None


def _timed_wait(name: str, then: Callable[[BaseException | None], None] | None, call: _Function) -> _Function:
    def timed_wait(*args: Any, **kwargs: Any) -> Any:
        wait = None if _traced() else _observe(_begin_wait, name)
        if wait is None:
            return call(*args, **kwargs)
        try:
            result = call(*args, **kwargs)
        except BaseException as error:
            _observe(wait.end, error, then)
            raise
        _observe(wait.end, None, then)
        return result

    return timed_wait


def _loader_started(_: BaseException | None) -> None:
    _steps.epoch_boundary()


def _batch_waited_for(error: BaseException | None) -> None:
    if error is None:
        _steps.batch_arrives()
    else:
        _steps.epoch_boundary()


def _timed_save(save: _Function) -> _Function:
    timed = _timed_wait("checkpoint", None, save)

    def timed_save(*args: Any, **kwargs: Any) -> Any:
        # Pickling a tensor, to send it to another rank say, saves it to memory in the old format.
        pickling = kwargs.get("_use_new_zipfile_serialization") is False and args and isinstance(args[-1], io.BytesIO)
        return (save if pickling else timed)(*args, **kwargs)

    return timed_save


def _attach_to_dynamo(dynamo: Any) -> None:
    # Dynamo would take each wrapper for the user's code: one function, recompiled for every module that it wraps.
    frames = dynamo.eval_frame
    helpers: list[_Function] = [_observe, _traced, _watching]
    # All optimizers' wrappers share one code object, which a wrapper around any function gives.
    for function in [*_wrappers, _timed_update(print), *helpers]:
        frames.skip_code(function.__code__)
    with contextlib.suppress(AttributeError):  # Older releases cannot skip what a function calls.
        skip = dynamo.types.FrameAction.SKIP
        for function in helpers:
            frames.set_code_exec_strategy(function.__code__, dynamo.types.FrameExecStrategy(skip, skip))

    paused: list[_Paused] = []

    def begin(_: Any) -> None:
        if session.active:
            paused.append(_steps.pause())

    def end(_: Any) -> None:
        if paused:
            _steps.resume("compilation", paused.pop())

    # Registered callbacks would not survive torch.compiler.reset().
    handler = dynamo.callback_handler
    for name, observer in (("run_start_callbacks", begin), ("run_end_callbacks", end)):
        setattr(handler, name, functools.partial(_call_then_observe, getattr(handler, name), observer))


def _call_then_observe(call: _Function, observer: Callable[[Any], None], *args: Any) -> None:
    call(*args)
    _observe(observer, None)


def automatic_steps() -> AutomaticSteps | None:
    """For the frameworks' callbacks, which add to what the hooks see."""
    if session.active and session.automatic is None:
        say_once("this callback reports no steps", "it needs automatic timing, which is off")
    return _steps if session.active and session.automatic is not None else None
