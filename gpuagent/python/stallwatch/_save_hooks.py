"""Times the saves that are checkpoints, and reports which save a process loaded."""

from __future__ import annotations

import functools
import os
import sys
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from types import FrameType
from typing import Any

import torch

from . import _process, _wire
from ._automatic import steps
from ._safety import compiling, never_raises
from ._saves import Contents, fingerprint
from ._session import session
from ._waits import Wait
from ._wrapping import Ends, WhenImported, around, caller, wrap

_Args = tuple[Any, ...]
_Keywords = dict[str, Any]

_MAX_SAVES = 10_000
_MAX_LOADS = 256


class _Loads:
    """What this process has loaded. Up to its first step, the loads are reported together."""

    def __init__(self) -> None:
        self._checkpoints: list[str] = []
        self._others: deque[tuple[str | None, Contents]] = deque(maxlen=_MAX_LOADS)  # The weights may not exist yet.
        self._is_complete = True
        self._reported = False

    def are_wanted(self) -> bool:
        has_room = len(self._checkpoints) < _MAX_LOADS
        self._is_complete &= has_room
        return session.active and has_room and not _process.is_loader_worker()

    def add(self, name: Callable[[], str | None], contents: Contents | None = None) -> None:
        if contents is None or contents.is_checkpoint(()):
            self._add_checkpoint(name())
        elif not self._reported:
            self._others.append((name(), contents))

    def _add_checkpoint(self, name: str | None) -> None:
        self._is_complete &= name is not None
        if name is not None:
            self._checkpoints.append(name)
            if self._reported:
                self._report([name], late=True)

    def report_at_first_step(self) -> None:
        trained = steps.weights.trained()
        for name, contents in self._others:
            if contents.is_checkpoint(trained):
                self._add_checkpoint(name)
        self._others.clear()
        self._reported = True
        # A spawned child may have been handed what its parent loaded.
        was_spawned = _process.is_multiprocessing_child() and not session.forked
        self._report(self._checkpoints, incomplete=was_spawned or not self._is_complete)

    def _report(self, names: list[str], **flags: bool) -> None:
        fields = _wire.value_field(len(names)) + _wire.attrs_field({"saves": names, **flags})
        session.put("metric", "loaded_saves", monotonic_ns(), None, fields)


_loads = _Loads()
# A file that is saved again unchanged, such as a configuration, still stands for the step at which it was first saved.
_first_saved_after: dict[str, int] = {}


def attach(when_imported: WhenImported) -> None:
    session.at_first_step = never_raises(_loads.report_at_first_step)
    wrap(torch.serialization, "save", around(_torch_save_begins))
    wrap(torch.serialization, "load", around(_torch_load_begins))
    torch.save = torch.serialization.save
    torch.load = torch.serialization.load
    torch.jit._builtins._register_builtin(torch.save, "aten::save")  # TorchScript knows it by identity.
    when_imported("safetensors.torch", _attach_to_safetensors)
    when_imported("torch.distributed.checkpoint.state_dict_saver", _attach_to_sharded_saver)
    when_imported("torch.distributed.checkpoint.state_dict_loader", _attach_to_sharded_loader)


def _argument(args: _Args, kwargs: _Keywords, position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)


def _is_pytorchs_own(frame: FrameType | None) -> bool:
    """PyTorch saves and loads to pickle a tensor, and for each tensor of a sharded checkpoint."""
    module = "" if frame is None else frame.f_globals.get("__name__", "")
    return module.startswith(("torch.storage", "torch.distributed", "concurrent.futures", "multiprocessing"))


def _steps_before_save() -> int:
    """A save inside a step that the trainer marks is taken to follow that step's update."""
    steps.save_begins()
    step = session.step
    return step.number if step is not None and session.manual_steps else session.steps_done


def _time_save(name: Callable[[], str | None]) -> Ends:
    """name gives the fingerprint of what was saved, or None if we would not see it being loaded."""
    steps_done = _steps_before_save()
    wait = Wait.begin("checkpoint")

    def ends(_: Any, error: BaseException | None) -> None:
        try:
            saved = name() if error is None else None
        finally:
            if wait is not None:
                wait.end(error)
        _report_save(saved, steps_done)

    return ends


def _report_save(name: str | None, steps_done: int) -> None:
    if name is not None:
        if len(_first_saved_after) > _MAX_SAVES:
            _first_saved_after.clear()
        step = _wire.step_field(_first_saved_after.setdefault(name, steps_done))
        session.put(
            "metric", "saved", monotonic_ns(), None, _wire.value_field(1) + step + _wire.attrs_field({"save": name})
        )


def _torch_save_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    if not session.active or compiling() or _is_pytorchs_own(caller()):
        return None
    contents = Contents(_argument(args, kwargs, 0, "obj"))
    if not contents.has_state and not contents.is_checkpoint(steps.weights.trained()):
        return None
    return _time_save(functools.partial(fingerprint, _argument(args, kwargs, 1, "f")))


def _torch_load_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    if not _loads.are_wanted() or _is_pytorchs_own(caller()):
        return None

    def ends(loaded: Any, error: BaseException | None) -> None:
        if error is None:
            _loads.add(functools.partial(fingerprint, _argument(args, kwargs, 0, "f")), Contents(loaded))

    return ends


def _attach_to_safetensors(module: Any) -> None:
    # Every loader goes through safe_open, a native class that does its work in __new__.
    def opened(_: Any, /, *args: Any, **kwargs: Any) -> None:
        _safetensors_opened(_argument(args, kwargs, 0, "filename"))

    try:
        module.safe_open.__init__ = opened
        loads_are_seen = True
    except (AttributeError, TypeError):
        loads_are_seen = False

    def save_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
        if not session.active or not Contents(_argument(args, kwargs, 0, "tensors")).is_checkpoint(
            steps.weights.trained()
        ):
            return None
        path = _argument(args, kwargs, 1, "filename")
        return _time_save(lambda: _name_safetensors(path) if loads_are_seen else None)

    wrap(module, "save_file", around(save_begins))


def _name_safetensors(path: Any) -> str | None:
    """The format has no checksums, and the samples of a mostly frozen model could all be equal."""
    return fingerprint(path, with_time=True)


@never_raises
def _safetensors_opened(path: Any) -> None:
    if _loads.are_wanted() and not steps.in_timed_call:
        _loads.add(functools.partial(_name_safetensors, path))


def _attach_to_sharded_saver(module: Any) -> None:
    for name, begins in (
        ("save", _sharded_save_begins),
        ("save_state_dict", _sharded_save_begins),
        ("async_save", _async_save_begins),
    ):
        if hasattr(module, name):
            wrap(module, name, around(begins))


def _attach_to_sharded_loader(module: Any) -> None:
    for name in ("load", "load_state_dict"):
        if hasattr(module, name):
            wrap(module, name, around(_sharded_load_begins))


def _name_sharded(args: _Args, kwargs: _Keywords) -> str | None:
    """A sharded checkpoint is a folder, whose metadata is written last."""
    storage = kwargs.get("storage_writer") or _argument(args, kwargs, 1, "storage_reader")
    folder = kwargs.get("checkpoint_id") or getattr(storage, "path", None)
    if not isinstance(folder, (str, os.PathLike)):
        return None
    # Older releases write the same metadata for every save of a model.
    has_save_id = hasattr(sys.modules["torch.distributed.checkpoint.metadata"], "StorageMeta")
    return fingerprint(os.path.join(folder, ".metadata"), with_time=not has_save_id)


def _sharded_save_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    if not session.active or _is_pytorchs_own(caller()):
        return None
    return _time_save(functools.partial(_name_sharded, args, kwargs))


def _async_save_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    """The trainer waits while the state is copied. There is a checkpoint only once the copy has been written."""
    if not session.active:
        return None
    steps_done = _steps_before_save()
    began = monotonic_ns()
    wait = Wait.begin("checkpoint", _wire.attrs_field({"staging": True}))
    place = {key: kwargs.get(key) for key in ("checkpoint_id", "storage_writer")}  # Not the state, which is large.

    @never_raises
    def written(future: Any) -> None:
        if not future.cancelled() and future.exception() is None:
            session.interval("span", "checkpoint", began, monotonic_ns(), _wire.flags(background=True))
            _report_save(_name_sharded((), place), steps_done)

    def ends(response: Any, error: BaseException | None) -> None:
        if wait is not None:
            wait.end(error)
        if error is None:
            getattr(response, "upload_completion", response).add_done_callback(written)

    return ends


def _sharded_load_begins(args: _Args, kwargs: _Keywords) -> Ends | None:
    if not _loads.are_wanted():
        return None

    def ends(_: Any, error: BaseException | None) -> None:
        if error is None:
            _loads.add(functools.partial(_name_sharded, args, kwargs))

    return ends
