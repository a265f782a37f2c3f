"""Places the boundaries of steps and phases on the GPU's timeline.

Only the stepping thread comes here: while a CUDA graph is captured, even a query from another thread is an error.
Every CUDA object made here goes through `keep`, so that no forked child frees it. Events are used again, not freed.
"""

from __future__ import annotations

import sys
import time
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import Any, NamedTuple, Union

from ._keep import keep, release
from ._notice import say_once

# Unread events beyond this many mean that phases and tensor metrics are dropped.
MAX_PENDING = 20_000

_LOOK_AGAIN_NS = 10 * 10**9
_EXIT_WAIT_S = 3.0


class Mark:
    """A boundary that the GPU may not have reached yet. Until it has, `at` is when the host passed it."""

    __slots__ = ("at", "event")

    def __init__(self, at: int, event: Any) -> None:
        self.at = at
        self.event = event


Stamp = Union[int, Mark]


def time_of(stamp: Stamp) -> int:
    return stamp.at if isinstance(stamp, Mark) else stamp


class _Timeline:
    """Reads one device's events, without ever waiting for them.

    Events give only the time between them. The GPU reaches an event no sooner than the host records it and no later
    than a query finds it done, and those bounds tie them to the host's clock. The marks of a step form a group that
    is moved as one, so a better tie never changes a duration.
    """

    def __init__(self, cuda: Any, index: int) -> None:
        self.pending = 0
        self.actions: list[Callable[[], None]] = []
        self.groups: deque[tuple[list[Mark], list[Callable[[], None]]]] = deque()
        self._cuda = cuda
        self._index = index
        self._marks: list[Mark] = []
        self._spare: list[Any] = []
        self._last: Mark | None = None

    def mark(self) -> Mark:
        event = self._spare.pop() if self._spare else keep(self._cuda.Event(enable_timing=True))
        stream = self._cuda.current_stream(self._index)
        mark = Mark(monotonic_ns(), event)
        event.record(stream)
        self._marks.append(mark)
        self.pending += 1
        return mark

    def end_group(self) -> None:
        if self._marks or self.actions:
            self.groups.append((self._marks, self.actions))
            self._marks, self.actions = [], []

    def read(self) -> None:
        while self.groups and all(mark.event.query() for mark in reversed(self.groups[0][0])):
            marks, actions = self.groups[0]
            if marks:
                self._place(marks)
            self.groups.popleft()
            for action in actions:
                action()

    def _place(self, marks: list[Mark]) -> None:
        base = self._last or marks[0]
        after = [round(base.event.elapsed_time(mark.event) * 1e6) for mark in marks]
        earliest = max(mark.at - gap for mark, gap in zip(marks, after))
        origin = max(earliest, min(base.at, monotonic_ns() - max(after)))
        floor = base.at
        for mark, gap in zip(marks, after):
            mark.at = max(floor, origin + gap)
        self._spare += [mark.event for mark in ([self._last] if self._last else []) + marks[:-1]]
        self._last = marks[-1]
        self.pending -= len(marks)


class _Reading(NamedTuple):
    """A tensor's value on its way to the host."""

    copy: Any
    copied: Any  # The event after which the copy holds the value.
    device: int
    then: Callable[[float], None]


class Gpu:
    """The GPUs that this process already uses. It never initialises CUDA, and never raises."""

    def __init__(self, found: Callable[[str], None]) -> None:
        self.use_events = False
        self.started: Callable[[], bool] = self._find_started
        self._found = found
        self._cuda: Any = None
        self._broken = False
        self._own: int | None = None
        self._used: list[int] = []
        self._current: int | None = None
        self._first_look = 0
        self._next_look = 0
        self._timelines: dict[int, _Timeline] = {}
        self._readings: deque[_Reading] = deque()
        self._spare_copy_events: dict[int, list[Any]] = {}  # By device: an event stays with its first one.

    def boundary(self, detail: bool = False) -> Stamp | None:
        """The moment at which the work queued so far is done; None if this is a detail and there is no room for it."""
        try:
            if self._usable():
                self._look()
                if not self.use_events:
                    for index in self._used:
                        self._cuda.synchronize(index)
                elif self._own is not None:
                    timeline = self._timelines[self._own]
                    return None if detail and timeline.pending >= MAX_PENDING else timeline.mark()
        except Exception as error:
            self._give_up(error)
        return monotonic_ns()

    def when_placed(self, action: Callable[[], None]) -> None:
        """Run action once the marks made so far have their times."""
        if self._own is None or self._broken:
            action()
        else:
            self._timelines[self._own].actions.append(action)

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

    def crowded(self) -> bool:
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
            while self._readings and self._readings[0].copied.query():
                reading = self._readings.popleft()
                reading.then(float(reading.copy))
                self._spare_copy_events[reading.device].append(reading.copied)
                release(reading.copy)
        except Exception as error:
            self._give_up(error)

    def finish(self) -> int:
        """Wait a little for the GPU at exit, and return how many records it still owes."""
        deadline = time.monotonic() + _EXIT_WAIT_S
        while True:
            self.collect()
            owed = len(self._readings) + sum(len(group[1]) for t in self._timelines.values() for group in t.groups)
            if not owed or time.monotonic() > deadline:
                return owed
            time.sleep(0.005)

    def _usable(self) -> bool:
        return not self._broken and self.started() and not self._cuda.is_current_stream_capturing()

    def _find_started(self) -> bool:
        """Whether the trainer has initialised CUDA. Once PyTorch is imported, its own function answers directly."""
        self._cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if not hasattr(self._cuda, "is_initialized"):
            return False
        self.started = self._cuda.is_initialized
        return bool(self.started())

    def _look(self) -> None:
        """Find the devices in use: often at first, then rarely, since it means reading the allocator's statistics.

        The current device alone would mislead. A trainer may work on cuda:1 and never call set_device, and to touch
        GPU 0 would then create a context there.
        """
        now, current = monotonic_ns(), self._cuda.current_device()
        if now < self._next_look and current == self._current:
            return
        self._first_look = self._first_look or now
        self._current, self._next_look = current, now + min(now - self._first_look, _LOOK_AGAIN_NS)
        try:
            held = {index: self._cuda.memory_reserved(index) for index in range(self._cuda.device_count())}
        except (AttributeError, RuntimeError):  # A custom allocator keeps no statistics.
            held = {current: 1}
        self._used = [index for index, size in held.items() if size] or self._used
        if not self._used:
            return
        own = current if current in self._used else max(self._used, key=lambda index: held.get(index, 0))
        if own != self._own:
            self._own = own
            self._timelines.setdefault(own, _Timeline(self._cuda, own))
            self._found(self._cuda.get_device_name(own))

    def _give_up(self, error: Exception) -> None:
        """Fall back to the host's clock. After a CUDA error the trainer meets it too, at its next call."""
        self._broken = True
        say_once("CUDA timing failed, so times from here on are the host's", error)
        timelines, self._timelines = self._timelines, {}
        self._readings.clear()
        for timeline in timelines.values():
            timeline.end_group()
            for _, actions in timeline.groups:
                for action in actions:
                    action()
