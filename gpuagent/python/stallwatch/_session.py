"""This process's part in a run: its open step, its clock and its connection to the agent."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from threading import get_ident
from time import monotonic_ns
from typing import Any, Protocol

from . import _flops, _garbage, _process, _rank, _wire
from ._cuda import Gpu
from ._idle import IdleSampler, Source
from ._notice import say_once
from ._profile import CATEGORY, Profiles
from ._progress import Progress
from ._pulse import Pulse
from ._safety import never_raises
from ._sender import DETAIL_LIMIT, LIMIT, Sender
from ._timeline import Stamp, time_of

# A loss that has diverged stays so, and must not crowd out the run's other events.
_MAX_NONFINITE_LOSSES = 10


class Step:
    """One step, open or ended."""

    def __init__(self, number: int, counted: bool, start: Stamp) -> None:
        self.number = number
        self.counted = counted  # We numbered it ourselves, because the trainer gave no number.
        self.start = start
        self.end: Stamp | None = None
        self.failed = False
        self.field = _wire.step_field(number)
        self.pauses: list[tuple[Stamp, Stamp]] = []  # Between its micro-batches.
        self.peer_waits: list[tuple[Stamp, Stamp]] = []
        self.profiled: bool | None = None  # The profiler slowed it. None unless a profile is wanted.


def _seconds_in(intervals: list[tuple[Stamp, Stamp]]) -> float:
    return sum(max(0, time_of(end) - time_of(start)) for start, end in intervals) / 1e9


class Automatic(Protocol):
    """What the session asks of automatic timing."""

    in_timed_call: bool

    def stop(self) -> None:
        """The trainer marks its own steps from now on."""

    def skip_step(self) -> None:
        """The step under way will not reach its optimizer."""

    def end_finished_step(self) -> None:
        """Something other than training begins, so a step that has had its update is over."""

    def finish(self) -> None:
        """The process is exiting."""


class Session:
    """Collects records from the start, and sends them once the process has shown that it is a trainer."""

    def __init__(self) -> None:
        self.automatic: Automatic | None = None
        self.manual_steps = False  # The trainer marks its own steps, so automatic timing infers none.
        self.counts_own_samples = False
        self._nonfinite_losses = 0
        self.at_first_step: Callable[[], None] | None = None
        self.params: float | None = None
        self.peak: float | None = None
        self._path = os.environ.get("STALLWATCH_SOCKET", "")
        self._asked_timing = os.environ.get("STALLWATCH_TIMING", "")
        self.forked = False
        self.active = bool(self._path)
        self.pulse = Pulse(self)
        self._reset(getattr(sys, "_stallwatch_started_ns", monotonic_ns()))
        self.gpu.use_events = self._asked_timing == "events"
        if self.active:
            atexit.register(self.close)
            os.register_at_fork(after_in_child=self._after_fork)

    def _reset(self, started: int) -> None:
        self.profiles = Profiles(self, self._path)
        self.sender = Sender(self._path)
        self.sender.between_sends = self.profiles.look_for_request
        self.gpu = Gpu(self._found_device)
        self._idle = IdleSampler(self._thread_outside_steps, self._put_idle_source, self._put_pause)
        self.progress = Progress(self.pulse.announce)
        self.steps_ended = 0  # In this process, lost ones too.
        self.step_thread = threading.main_thread().ident
        self.step: Step | None = None
        self.last_step: Step | None = None
        self.step_field = ""
        self.open_spans: list[Stamp] = []  # The starts of the trainer's own spans.
        self.opaque_spans = 0  # How many spans are open in which automatic timing ignores PyTorch's calls.
        self.manual_phases: set[str] = set()  # The trainer times these itself, so automatic timing leaves them out.
        self.reporting = False
        self._started = started
        self._stepped = False
        self.steps_done = 0
        self._counted = True
        self._device: str | None = None
        self._rank: _rank.Rank | None = None  # Until it is settled.
        self._reporting_since = 0.0
        self._marker = _process.inherited_marker() if self.active else ""
        self._lock = threading.RLock()

    def _after_fork(self) -> None:
        """A trainer's child is a worker, and stays silent. A launcher's child may yet become a trainer."""
        self.sender.disconnect()
        self.profiles.after_fork()
        self.pulse.forget()
        self.active = self.active and not self._stepped
        self.forked = True
        use_events = self.gpu.use_events
        self._reset(monotonic_ns())
        self.gpu.use_events = use_events
        self.step_thread = get_ident()
        self.set_mfu_inputs(self.params, self.peak)

    def start_reporting(self, stepping: bool = False) -> None:
        """Begin to report. A child process does so only once it takes a step, since it may be a mere worker."""
        if not self.active or self._stepped or (self.reporting and not stepping):
            return
        if self._is_child() and not stepping:
            self.active = not _process.is_loader_worker()
            return
        try:
            with self._lock:
                is_new = not self.reporting
                if is_new:
                    self._reporting_since = time.monotonic()
                rank = self._settle_rank(stepping=stepping)
                if not self.active:
                    return
                if is_new:
                    self._start_sender()
                self._stepped = stepping
                stage = _process.STEPPING if stepping else _process.STARTED
                _process.leave_marker(_rank.current().number if rank is None else rank, stage, self._path)
                if stepping:
                    self._idle.start()
                    _garbage.watch(functools.partial(self._put_pause, "garbage collection", None))
                    if self.at_first_step is not None:
                        self.at_first_step()
        except Exception as error:
            self.active = False
            say_once("this process cannot report", repr(error))

    def _is_child(self) -> bool:
        return self.forked or _process.is_multiprocessing_child()

    def _start_sender(self) -> None:
        self.reporting = True
        self.sender.start(self._settle_rank)
        self.pulse.start()
        if _process.is_multiprocessing_child():
            from multiprocessing.util import Finalize

            Finalize(None, self.close, exitpriority=0)  # Such a child may exit without running atexit.

    def settled_rank(self) -> _rank.Rank | None:
        return self._rank

    def _settle_rank(self, now: bool = False, stepping: bool = False) -> int | None:
        """The rank to report under; None if it is not known yet, or the process is a helper that stays silent."""
        with self._lock:
            if self._rank is not None:
                return self._rank.number
            is_due = now or stepping or _process.launchers_rank(self._path, os.getpid()) is not None
            if not self.active or (not is_due and _rank.may_change(self._reporting_since)):
                return None
            rank = _rank.current()
            ancestor = _process.living_ancestor(self._marker, self._path)
            is_helper = ancestor is not None and (ancestor.rank, ancestor.stage) == (rank.number, _process.STEPPING)
            if is_helper or _process.is_loader_worker():
                self.active = False
                return None
            agreed = _process.launchers_rank(self._path, os.getpid(), rank.number)
            if agreed is not None and not stepping and _process.process_group() is None:
                rank = rank._replace(number=agreed)
            self._rank = rank
            if not self._is_begun_by(ancestor, rank.number):
                self.sender.buffer.appendleft(("event", "job_start", self._started, None, self._identity()))
            return rank.number

    def _is_begun_by(self, ancestor: _process.Ancestor | None, rank: int) -> bool:
        """Where the parent begins this rank's attempt, a second job_start would read as a restart."""
        if ancestor is None or ancestor.stage != _process.STARTED or not self._is_child():
            return False
        agreed = _process.launchers_rank(self._path, ancestor.pid, rank)
        return rank == (ancestor.rank if agreed is None else agreed)

    def tell_agent_of_hooks(self) -> None:
        """Leave a file beside the agent's socket, so that it can say why a command timed nothing."""
        with contextlib.suppress(OSError):
            os.close(os.open(self._path + ".hooked", os.O_CREAT | os.O_WRONLY, 0o600))

    def _identity(self) -> str:
        attrs = {
            "timing": "events" if self.gpu.use_events else "sync",
            "host": socket.gethostname(),
            "pid": os.getpid(),
            "world_size": 1 if self._rank is None else self._rank.world_size,
        }
        attrs.update(_process.versions())
        if self._device is not None:
            attrs["device"] = self._device
        return _wire.attrs_field(attrs)

    def _identity_changed(self) -> None:
        if self._rank is not None:
            self.put("event", "configured", monotonic_ns(), None, self._identity())

    def _found_device(self, names: list[str]) -> None:
        """names are those of the GPUs that the process works on, with the timed one first."""
        self._device = names[0]
        self._identity_changed()
        if self.peak is None:
            peaks = [_flops.look_up(name) for name in names]
            attrs: dict[str, Any] = {"assumed": True} if any(assumed for _, assumed in peaks) else {}
            if len(names) > 1:
                attrs["doubt"] = f"the process holds memory on {len(names)} GPUs, and their peaks are added up"
            fields = _wire.attrs_field(attrs) if attrs else ""
            self._put_metric("peak_tflops", fields, sum(peak for peak, _ in peaks), LIMIT)

    def prefer_events(self, prefer: bool) -> None:
        """Choose the timing, unless the user has."""
        if self._asked_timing not in ("sync", "events") and self.gpu.use_events != prefer:
            self.gpu.use_events = prefer
            self._identity_changed()

    def set_mfu_inputs(self, params: float | None, peak: float | None, doubt: str = "") -> None:
        """doubt says why MFU from these parameters may be wrong."""
        if params is not None:
            self.params = params
            self._put_metric("params", _wire.attrs_field({"doubt": doubt}) if doubt else "", params, LIMIT)
        if peak is not None:
            self.peak = peak
            self._put_metric("peak_tflops", "", peak, LIMIT)

    def on_step_thread(self) -> bool:
        """Whether the caller is the thread that takes the steps; until the first step, the main thread."""
        return get_ident() == self.step_thread

    def note_progress(self) -> None:
        if get_ident() == self.step_thread:
            self.progress.note()

    def detail_boundary(self) -> Stamp | None:
        """The start or end of a phase once CUDA has started; None if there is no room to time it."""
        if self.active and get_ident() == self.step_thread:
            return self.gpu.boundary(detail=True)
        return monotonic_ns()

    def boundary(self) -> Stamp:
        """The start or end of a step or span."""
        if get_ident() != self.step_thread:
            return monotonic_ns()
        now = self.progress.note()
        if "torch" in sys.modules and self.gpu.started() and self.active:
            return self.gpu.boundary() or monotonic_ns()
        return now

    def put(self, kind: str, name: str, start: int, end: int | None, fields: str, limit: int = LIMIT) -> None:
        if self.active:
            self.sender.put((kind, name, start, end, fields), limit)

    def interval(self, kind: str, name: str, start: Stamp | None, end: Stamp | None, fields: str) -> None:
        """Send a span or phase, as soon as the times of its ends are known."""
        if not self.active:
            return
        limit = DETAIL_LIMIT if kind == "phase" else LIMIT
        if type(start) is int and type(end) is int:
            self.sender.put((kind, name, start, end, fields), limit)
            if kind == "span":
                self._note_span(name, start, end, fields)
        elif start is None or end is None:
            self.sender.dropped += 1
        else:
            self.gpu.when_placed(functools.partial(self._put_placed, kind, name, start, end, fields, limit))

    def _put_placed(self, kind: str, name: str, start: Stamp, end: Stamp, fields: str, limit: int) -> None:
        began = time_of(start)
        ended = max(began, time_of(end))
        self.sender.put((kind, name, began, ended, fields), limit)
        if kind == "span":
            self._note_span(name, began, ended, fields)

    def _note_span(self, name: str, start: int, end: int, fields: str) -> None:
        if self._stepped and '"background"' not in fields:
            self._idle.spans.append((name, start, end))

    def _thread_outside_steps(self) -> int | None:
        """The stepping thread, unless it is known to be at work."""
        in_timed_call = self.automatic is not None and self.automatic.in_timed_call
        in_step = self.manual_steps and self.step is not None
        return None if in_timed_call or in_step or self.open_spans or not self.active else self.step_thread

    def _put_idle_source(self, source: Source, seconds: float) -> None:
        attrs = {"where": source.where, "waits_for_peers": source.waits_for_peers}
        self._put_metric("idle_source_s", _wire.attrs_field(attrs), seconds, LIMIT)

    def _put_pause(self, cause: str, step: int | None, seconds: float) -> None:
        """Something that held up one step. If step is None it is the open one, or else the next."""
        field = _wire.step_field(self.steps_done + 1 if step is None else step)
        self._put_metric("pause_s", field + _wire.attrs_field({"cause": cause}), seconds)

    def collect(self) -> None:
        """Send what the GPU has finished. Within a step it waits for the step's end, unless too much is unread."""
        if self.gpu.is_used and self.active and self.on_step_thread() and (self.step is None or self.gpu.many_unread()):
            self.gpu.collect()

    @never_raises
    def use_manual_steps(self) -> None:
        """The trainer marks its own steps."""
        self.manual_steps = True
        if self.automatic is not None:
            self.automatic.stop()

    @contextlib.contextmanager
    def muted(self) -> Iterator[None]:
        """Report nothing from inside: the steps there train nothing."""
        before = self.active, self.manual_steps, self.last_step, self.steps_done, self._counted
        self.active = False
        self.manual_steps = True
        try:
            yield
        finally:
            self.active, self.manual_steps, self.last_step, self.steps_done, self._counted = before

    @never_raises
    def end_finished_step(self) -> None:
        if self.automatic is not None and self.on_step_thread():
            self.automatic.end_finished_step()

    def open_step(self, number: int | None = None, start: Stamp | None = None) -> Step:
        self.step_thread = get_ident()
        self.collect()
        if number is not None:
            self.continue_from(number - 1)
        step = Step(self.steps_done + 1, self._counted, self.boundary() if start is None else start)
        self.progress.is_starting = False
        self.step = step
        self.step_field = step.field
        return step

    def close_step(self, step: Step) -> None:
        if step is not self.step:  # It was opened before a fork.
            return
        step.end = self.boundary()
        self.send_step(step)
        self.end_step(step, step.end)

    def end_step(self, step: Step, end: Stamp) -> None:
        step.end = end
        self.steps_ended += 1
        if self.steps_ended == 1:
            self.pulse.announce()
        if not step.failed:
            self.steps_done = step.number
        previous = self.last_step
        self.last_step = step
        self.forget_step()
        if self.profiles.is_wanted and self.active and self._rank is not None:
            self.profiles.step_ended(step, previous, self._rank.number)

    def send_step(self, step: Step) -> None:
        if self.profiles.is_wanted:
            step.profiled = self.profiles.slows()
        enclosing = self.open_spans[0] if self.open_spans else None
        if self.active and self.gpu.is_used:
            self.gpu.when_placed(functools.partial(self._put_step, step, enclosing))
        elif self.active:
            self._put_step(step, enclosing)

    def _put_step(self, step: Step, enclosing: Stamp | None) -> None:
        if self.gpu.is_used:
            self.gpu.collect_readings()  # One of them may say that the step failed.
        end = step.start if step.end is None else step.end
        if enclosing is not None:  # That span is sent only when it ends, but the time in it is not idle.
            self._idle.spans.append(("span", time_of(enclosing), time_of(end)))
        if step.peer_waits:
            self._put_metric("peer_wait_s", step.field, _seconds_in(step.peer_waits))
        fields = step.field + _wire.flags(counted=step.counted, failed=step.failed)
        if step.profiled is not None:
            self._put_profilers_cost(step, time_of(end))
        if step.pauses:
            fields += _wire.attrs_field({"paused_s": _seconds_in(step.pauses)})
        self._idle.numbers.append((time_of(end), step.number))
        self._put_placed("span", "step", step.start, end, fields, LIMIT)

    def _put_profilers_cost(self, step: Step, end: int) -> None:
        """The cost is spread over the step. It is sent as one span at the step's end, which takes its time from it."""
        cost = self.profiles.cost_in(step, end - time_of(step.start))
        if cost:
            step.pauses.append((end - cost, end))
            self._put_placed("span", CATEGORY, end - cost, end, step.field, LIMIT)

    def fail_step_if(self, flag: Any) -> None:
        """Mark the open step as lost progress if a one-element tensor is not zero, without waiting for it."""
        step = self.step

        def mark(value: float) -> None:
            if step is not None and value:
                step.failed = True

        if hasattr(flag, "detach"):
            self._read_tensor(flag.detach(), mark)

    def forget_step(self) -> None:
        self.step = None
        self.step_field = ""
        self.collect()

    @never_raises
    def skip_step(self) -> None:
        """Mark the step under way as lost progress."""
        if self.automatic is not None and self.on_step_thread():
            self.automatic.skip_step()
        if self.step is not None:
            self.step.failed = True

    def continue_from(self, steps_done: int) -> None:
        """Number the next step steps_done + 1, as the trainer itself would."""
        self.steps_done = steps_done
        self._counted = False

    def latest_step_field(self) -> str:
        """Names the open step or, between steps, the one just ended."""
        step = self.step or self.last_step
        return "" if step is None else _wire.step_field(step.number)

    def metric(self, name: str, value: Any) -> None:
        if not self.active:
            return
        put = functools.partial(self._put_metric, name, self.latest_step_field())
        if not hasattr(value, "detach"):
            put(float(value))
            return
        if value.numel() != 1:
            raise ValueError(f"{name} is a tensor of {value.numel()} elements, not a number")
        if not self._read_tensor(value.detach(), put):
            self.sender.dropped += 1

    def _read_tensor(self, tensor: Any, then: Callable[[float], None]) -> bool:
        """Pass a tensor's value to then, now or later. False if that would stall or disturb the device."""
        if tensor.device.type == "cuda":
            return self.on_step_thread() and self.gpu.read_tensor(tensor, then)
        if tensor.device.type != "cpu" and self.gpu.use_events:
            return False
        then(float(tensor))
        return True

    def _put_metric(self, name: str, fields: str, value: float, limit: int = DETAIL_LIMIT) -> None:
        if math.isfinite(value):
            self.put("metric", name, monotonic_ns(), None, _wire.value_field(value) + fields, limit)
        elif name == "loss" and self._nonfinite_losses < _MAX_NONFINITE_LOSSES:
            self._nonfinite_losses += 1
            self.put("event", "nonfinite_loss", monotonic_ns(), None, _wire.attrs_field({}) + fields)

    def event(self, name: str, attrs: Mapping[str, Any]) -> None:
        if self.active:
            self.put("event", name, monotonic_ns(), None, _wire.attrs_field(attrs) + self.latest_step_field())

    @never_raises
    def close(self) -> None:
        self.profiles.close()
        if self.automatic is not None and self.active:
            self.automatic.finish()
        if self.reporting and self._settle_rank(now=True) is not None and self.active:
            self.sender.dropped += self.gpu.finish()
            self._idle.close()
            self.sender.close()
        self.active = False


session = Session()
