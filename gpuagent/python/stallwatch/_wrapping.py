"""Wraps PyTorch's functions so that observers see their calls. Arguments, results and errors pass through."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

import torch

from ._notice import say_once

Function = Callable[..., Any]
Wrap = Callable[[Function], Function]
WhenImported = Callable[[str, Callable[[Any], None]], None]
# Given a call's result and its error, of which one is None.
Ends = Callable[[Any, "BaseException | None"], None]
# Given a call's arguments. It returns None for a call that is of no interest.
Begins = Callable[[tuple[Any, ...], dict[str, Any]], "Ends | None"]

_set_eval_frame: Function | None = None


def wrap(owner: Any, name: str, make: Wrap) -> None:
    original = getattr(owner, name)
    setattr(owner, name, functools.wraps(original)(make(original)))


def around(begins: Begins) -> Wrap:
    """Call begins before each call, and what it returns afterwards."""
    tracing = torch.compiler.is_dynamo_compiling

    def make(call: Function) -> Function:
        def observed(*args: Any, **kwargs: Any) -> Any:
            ends = None if tracing() else observe(begins, args, kwargs)
            if ends is None:
                return call(*args, **kwargs)
            try:
                result = call(*args, **kwargs)
            except BaseException as error:
                observe(ends, None, error)
                raise
            observe(ends, result, None)
            return result

        return observed

    return make


def caller() -> FrameType | None:
    """For a function that was given to `observe` by a wrapper: the frame that called the wrapper."""
    return sys._getframe(3).f_back


def observe(observer: Function, *args: Any) -> Any:
    """Call an observer out of Dynamo's sight, and report its error instead of raising it.

    Where a compiled function has fallen back to Python, Dynamo would compile whatever runs there, our code included.
    """
    set_eval_frame = _set_eval_frame
    compiler = None if set_eval_frame is None else set_eval_frame(None)
    try:
        return observer(*args)
    except Exception as error:
        say_once("automatic timing missed a call", repr(error))
        return None
    finally:
        if set_eval_frame is not None:
            set_eval_frame(compiler)


def expect_compiled_code() -> None:
    """Until this is called, `observe` saves itself the trouble of hiding."""
    global _set_eval_frame
    _set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame


def hide_from_dynamo(dynamo: Any, *functions: Function) -> None:
    """Dynamo would take each wrapper for the user's code: one function, recompiled for every module that it wraps."""
    for function in (around, observe, *functions):
        for code in _with_inner_code(function.__code__):
            dynamo.eval_frame.skip_code(code)


def _with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_code(constant)
