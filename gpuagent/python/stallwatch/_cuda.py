"""Places the boundaries of steps and phases on the GPU's timeline.

Only the stepping thread comes here: while a CUDA graph is captured, even a query from another thread is an error.
Every CUDA object that we make goes through `keep`, so that no forked child frees it. Events are used again, not freed.
"""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import Any, NamedTuple

from ._keep import keep, release
from ._notice import say_once
from ._timeline import Stamp, Timeline

# Unread events beyond this many mean that phases and tensor metrics are dropped.
MAX_PENDING = 20_000

_LOOK_AGAIN_NS = 10 * 10**9
_EXIT_WAIT_S = 3.0
# A device with less than this share of the fullest one's memory holds only stray tensors.
_WORKING_SHARE = 0.1


class _Reading(NamedTuple):
    """A tensor's value on its way to the host."""

    copy: Any
    copied: Any  # The event after which the copy holds the value.
    device: int
    then: Callable[[float], None]


class Gpu:
    """The GPUs that this process already uses. It never initialises CUDA, and never raises."""

    def __init__(self, on_device: Callable[[list[str]], None]) -> None:
        self.use_events = False
        self.is_used = False  # Something has been asked of CUDA, so there may be results to collect.
        self.model_device: int | None = None  # Where the trained weights are, if automatic timing has seen them.
        self.started: Callable[[], bool] = self._find_started
        self._on_device = on_device
        self._cuda: Any = None
        self._broken = False
        self._timed_device: int | None = None
        self._used_devices: list[int] = []
        self._most_held: dict[int, int] = {}  # So that an emptied cache changes no choice.
        self._working_devices: list[int] = []
        self._hints: tuple[int, int | None] | None = None
        self._first_look = 0
        self._next_look = 0
        self._timelines: dict[int, Timeline] = {}
        self._readings: deque[_Reading] = deque()
        self._spare_copy_events: dict[int, list[Any]] = {}  # By device: an event stays with its first one.

    def boundary(self, detail: bool = False) -> Stamp | None:
        """The moment at which the work queued so far is done; None if this is a detail and there is no room for it."""
        return self._stamp(detail, self.use_events)

    def mark(self) -> Stamp | None:
        """The same for a detail, but it never waits, whatever the timing."""
        return self._stamp(detail=True, use_events=True)

    def _stamp(self, detail: bool, use_events: bool) -> Stamp | None:
        try:
            if self._usable():
                self._find_devices()
                if not use_events:
                    # Not the whole device: a receive on another stream may be waiting for a send that comes later.
                    for index in self._used_devices:
                        self._cuda.current_stream(index).synchronize()
                elif self._timed_device is not None:
                    timeline = self._timelines[self._timed_device]
                    return None if detail and timeline.pending >= MAX_PENDING else timeline.mark()
        except Exception as error:
            self._give_up(error)
        return monotonic_ns()

    def is_capturing(self) -> bool:
        return self.is_used and not self._broken and bool(self._cuda.is_current_stream_capturing())

    def when_placed(self, action: Callable[[], None]) -> None:
        """Run action once the marks made so far have their times."""
        timeline = None if self._timed_device is None else self._timelines.get(self._timed_device)
        if timeline is None or not timeline.pending:
            action()
        else:
            timeline.actions.append(action)

    def read_tensor(self, tensor: Any, then: Callable[[float], None]) -> bool:
        """Pass a one-element CUDA tensor's value to then, now or later. False if it cannot be read harmlessly."""
        if not self._usable() or len(self._readings) >= MAX_PENDING:
            return False
        if not self.use_events:
            then(float(tensor))
            return True
        copy = keep(tensor.to("cpu", non_blocking=True))  # Its memory is pinned.
        spare = self._spare_copy_events.setdefault(tensor.device.index, [])
        copied = spare.pop() if spare else keep(self._cuda.Event())
        copied.record(self._cuda.current_stream(tensor.device))
        self._readings.append(_Reading(copy, copied, tensor.device.index, then))
        return True

    def many_unread(self) -> bool:
        """Whether so many events are unread that they should not wait for the step's end."""
        return any(timeline.pending > MAX_PENDING // 2 for timeline in self._timelines.values())

    def collect(self) -> None:
        """Read whatever the GPU has finished. It is best done between steps."""
        try:
            if not (self._timelines or self._readings) or not self._usable():
                return
            for timeline in self._timelines.values():
                timeline.end_group()
                timeline.read()
            self.collect_readings()
        except Exception as error:
            self._give_up(error)

    def collect_readings(self) -> None:
        while self._readings and self._usable() and self._readings[0].copied.query():
            reading = self._readings.popleft()
            reading.then(float(reading.copy))
            self._spare_copy_events[reading.device].append(reading.copied)
            release(reading.copy)

    def finish(self) -> int:
        """Wait a little for the GPU at exit, and return how many records are still unread."""
        deadline = time.monotonic() + _EXIT_WAIT_S
        while True:
            self.collect()
            groups = [group for timeline in self._timelines.values() for group in timeline.groups]
            unread = len(self._readings) + sum(len(group.actions) for group in groups)
            if not unread or time.monotonic() > deadline:
                return unread
            time.sleep(0.005)

    def _usable(self) -> bool:
        self.is_used = self.started()
        return self.is_used and not self._broken and not self._cuda.is_current_stream_capturing()

    def _find_started(self) -> bool:
        """Whether the trainer has initialised CUDA. Once PyTorch is imported, its own function answers directly."""
        self._cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if not hasattr(self._cuda, "is_initialized"):
            return False
        self.started = self._cuda.is_initialized
        return bool(self.started())

    def _find_devices(self) -> None:
        """Find the devices in use: often at first, then rarely, since it means reading the allocator's statistics.

        The current device alone would mislead. A trainer may work on cuda:1 and never call set_device, and to touch
        GPU 0 would then create a context there.
        """
        now = monotonic_ns()
        current = self._cuda.current_device()
        if now < self._next_look and (current, self.model_device) == self._hints:
            return
        self._first_look = self._first_look or now
        self._hints = current, self.model_device
        self._next_look = now + min(now - self._first_look, _LOOK_AGAIN_NS)
        try:
            held = {index: self._cuda.memory_reserved(index) for index in range(self._cuda.device_count())}
        except (AttributeError, RuntimeError):  # A custom allocator keeps no statistics.
            held = {current: 1}
        self._used_devices = [index for index, size in held.items() if size] or self._used_devices
        if not self._used_devices:
            return
        most = self._most_held
        for index in self._used_devices:
            most[index] = max(most.get(index, 0), held.get(index, 0))
        fullest = max(self._used_devices, key=most.__getitem__)
        working = [index for index in self._used_devices if most[index] >= _WORKING_SHARE * most[fullest]]
        device = next(index for index in (self.model_device, current, fullest) if index in working)
        if device is not None and (device != self._timed_device or working != self._working_devices):
            self._timed_device = device
            self._working_devices = working
            self._timelines.setdefault(device, Timeline(self._cuda, device))
            others = [index for index in working if index != device]
            self._on_device([self._cuda.get_device_name(index) for index in (device, *others)])

    def _give_up(self, error: Exception) -> None:
        """Fall back to the host's clock. After a CUDA error the trainer meets it too, at its next call."""
        self._broken = True
        say_once("CUDA timing failed, so times from here on are the host's", error)
        timelines = self._timelines
        self._timelines = {}
        self._readings.clear()
        for timeline in timelines.values():
            timeline.end_group()
            for group in timeline.groups:
                for action in group.actions:
                    action()
