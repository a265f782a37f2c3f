"""Keeps our calls from breaking a trainer: they stay out of torch.compile, and raise nothing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._notice import say_once

_Procedure = TypeVar("_Procedure", bound=Callable[..., None])


def compiling() -> bool:
    """Whether torch.compile is tracing the caller, which must then do nothing."""
    if "torch" not in sys.modules:
        return False
    try:
        return sys.modules["torch"].compiler.is_compiling() is True
    except AttributeError:  # This PyTorch is old, or only half imported.
        return False


def never_raises(procedure: _Procedure) -> _Procedure:
    """Make a procedure do nothing inside torch.compile, and report its errors instead of raising them."""

    @functools.wraps(procedure)
    def guarded(*args: Any, **kwargs: Any) -> None:
        if compiling():
            return
        try:
            procedure(*args, **kwargs)
        except Exception as error:
            say_once(f"{procedure.__name__.strip('_')} was ignored", repr(error))

    return cast(_Procedure, guarded)
