"""The calls with which a trainer times itself. None of them raises, or waits for the agent."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager, nullcontext
from sys import modules
from threading import get_ident
from time import monotonic_ns
from typing import Any, Generic, TypeVar, cast

from . import _wire
from ._notice import say_once
from ._safety import compiling, never_raises
from ._sender import DETAIL_LIMIT
from ._session import Step, session
from ._timeline import Stamp, time_of

_Batch = TypeVar("_Batch")

# Automatic timing ignores the calls to PyTorch inside these spans.
_OPAQUE_SPANS = ("data_loading", "eval", "checkpoint")
_AUTOMATIC_PHASES = ("forward", "backward", "optimizer_step")


def _raised(error_type: type[BaseException] | None) -> bool:
    # GeneratorExit only means that the consumer of a generator has had enough.
    return error_type is not None and error_type is not GeneratorExit


class StepTimer:
    """Times a step. Inside another step it only adds its tokens and FLOPs to that one."""

    def __init__(self, number: Any = None, tokens: Any = None, flops: Any = None, samples: Any = None) -> None:
        self._number = number
        self._amounts = {"tokens": tokens, "flops": flops, "samples": samples}
        self._opened: Step | None = None

    def __enter__(self) -> None:
        if not session.manual_steps:
            session.use_manual_steps()
            session.prefer_events(False)
        session.start_reporting(stepping=True)
        self._opened = session.open_step(self._whole_number()) if session.step is None else None
        for name, amount in self._amounts.items():
            if amount is not None:
                metric(name, amount)

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._opened is not None:
            self._opened.failed |= _raised(error_type)
            session.close_step(self._opened)

    def _whole_number(self) -> int | None:
        if self._number is None:
            return None
        try:
            number = int(self._number)
            if 0 <= number < 2**53:
                return number
        except Exception:
            pass
        say_once("steps are counted instead, because this is no step number", repr(self._number))
        return None


class _PhaseTimer:
    """Phases are the most frequent call, so the usual case is inlined: one more function call would cost 10%."""

    __slots__ = ("name", "start")
    name: str
    start: Stamp | None

    def __enter__(self) -> None:
        self.start = session.detail_boundary() if "torch" in modules and session.gpu.started() else monotonic_ns()

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        end = session.detail_boundary() if "torch" in modules and session.gpu.started() else monotonic_ns()
        start = self.start
        buffer = session.sender.buffer
        if not session.manual_steps and self.name in _AUTOMATIC_PHASES:
            session.manual_phases.add(self.name)
        if session.step is None or get_ident() != session.step_thread:
            # Another thread's phase runs beside the stepping thread's, so it must take no time from them.
            fields = session.step_field + _wire.flags(recorded=not session.on_step_thread())
            session.interval("phase", self.name, start, end, fields)
            session.start_reporting()
            session.collect()
        elif type(start) is int and type(end) is int and session.active and len(buffer) < DETAIL_LIMIT:
            buffer.append(("phase", self.name, start, end, session.step_field))
        else:
            session.interval("phase", self.name, start, end, session.step_field)


class SpanTimer:
    """Times a span other than a step."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._start: Stamp = 0
        self._foreground = False
        self._opaque = False

    def __enter__(self) -> None:
        session.end_finished_step()
        session.start_reporting()
        self._foreground = session.on_step_thread()
        self._opaque = self._foreground and self._name in _OPAQUE_SPANS
        if self._opaque:
            session.opaque_spans += 1
        self._start = session.boundary()
        if self._foreground:
            session.open_spans.append(self._start)
            session.progress.enter(self._name)

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._opaque:
            session.opaque_spans -= 1
        if self._foreground and self._start in session.open_spans:  # After a fork it is not.
            session.open_spans.remove(self._start)
        if self._foreground:
            session.progress.leave(self._name)
        failed = _raised(error_type) and error_type is not StopIteration
        fields = session.step_field + _wire.flags(background=not self._foreground, failed=failed)
        session.interval("span", self._name, self._start, session.boundary(), fields)
        session.collect()


def step(
    number: int | None = None, *, tokens: Any = None, flops: Any = None, samples: Any = None
) -> AbstractContextManager[None]:
    """Time one optimizer update, with all its micro-batches.

    Give the trainer's own number if it has one: after a restart, the numbers tell which steps were done twice.
    tokens, flops and samples are this rank's. A step that raises is lost progress.
    """
    if compiling():
        return nullcontext()
    return StepTimer(number, tokens, flops, samples)


def phase(name: str) -> AbstractContextManager[None]:
    """Time a part of a step. Phases may nest. Inside torch.compile they do nothing."""
    if "torch" in modules and compiling():
        return nullcontext()
    timer = _PhaseTimer()
    timer.name = str(name)
    return timer


def span(name: str) -> AbstractContextManager[None]:
    """Time work that is not training: "eval", "checkpoint", "compilation", "data_loading" or a name of your own."""
    if compiling():
        return nullcontext()
    return StepTimer() if name == "step" else SpanTimer(str(name))


class Batches(Generic[_Batch]):
    """A loader whose waits are timed. It can be iterated as often as the loader can."""

    def __init__(self, loader: Iterable[_Batch]) -> None:
        self._loader = loader
        self._stream: Iterator[_Batch] | None = None

    def __iter__(self) -> Iterator[_Batch]:
        source = None
        while True:
            try:
                with span("data_loading"):
                    if source is None:
                        source = iter(self._loader)  # This is where a DataLoader starts its workers.
                    waited_for = [next(source)]
            except StopIteration:
                return
            yield waited_for.pop()  # Keeping no reference lets the trainer free the batch.

    def __next__(self) -> _Batch:
        if self._stream is None:
            self._stream = iter(self)
        return next(self._stream)

    def __len__(self) -> int:
        return len(cast(Sized, self._loader))

    def __bool__(self) -> bool:
        return bool(self._loader)


def batches(loader: Iterable[_Batch]) -> Batches[_Batch]:
    """Iterate over loader, and count each wait for a batch as data_loading."""
    return Batches(loader)


@never_raises
def configure(*, params: float | None = None, peak_tflops: float | None = None) -> None:
    """Give the parameter count and the device's peak, for MFU. By default the peak is looked up by device name."""
    session.set_mfu_inputs(_positive("params", params), _positive("peak_tflops", peak_tflops))


def _positive(name: str, value: float | None) -> float | None:
    if value is not None and not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive number, not {value!r}")
    return None if value is None else float(value)


@never_raises
def metric(name: str, value: Any) -> None:
    """Report a number or one-element tensor for the open step, or the one just ended. NaN and infinity are dropped."""
    session.start_reporting()
    session.counts_own_samples |= name == "samples"
    session.metric(str(name), value)


@never_raises
def event(name: str, /, **attrs: Any) -> None:
    """Note on the run's page that something happened now."""
    if name in ("job_start", "job_end"):
        raise ValueError(f"{name} is reported for you")
    session.start_reporting()
    session.event(str(name), attrs)


@never_raises
def record(result: Mapping[str, Any]) -> None:
    """Report what the trainer measured itself: result["phase_times_s"], in seconds, and result["cache_counters"]."""
    session.start_reporting()
    for name, count in (result.get("cache_counters") or {}).items():
        metric(name, count)

    lengths = {}
    for name, seconds in (result.get("phase_times_s") or {}).items():
        try:
            length = round(float(seconds) * 1e9)
            if length < 0:
                raise ValueError("it is negative")
            lengths[str(name)] = length
        except (TypeError, ValueError, OverflowError) as error:
            say_once(f"the time of phase {name} was ignored", error)

    # Only their lengths are known. Lay them end to end within the step, and never into the future.
    latest = session.step or session.last_step
    until = monotonic_ns() if latest is None or latest.end is None else time_of(latest.end)
    at = max(until - sum(lengths.values()), 0 if latest is None else time_of(latest.start))
    fields = session.latest_step_field() + _wire.flags(recorded=True)
    for name, length in lengths.items():
        at = min(at + length, until)
        session.put("phase", name, at - length, at, fields, DETAIL_LIMIT)
