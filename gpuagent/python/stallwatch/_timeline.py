"""Turns one device's CUDA events into times on the host's clock."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import Any, NamedTuple, Union

from ._keep import keep


class Mark:
    """A boundary that the GPU may not have reached yet. Until it has, `at` is when the host passed it."""

    __slots__ = ("at", "event")

    def __init__(self, at: int, event: Any) -> None:
        self.at = at
        self.event = event


Stamp = Union[int, Mark]


def time_of(stamp: Stamp) -> int:
    return stamp.at if isinstance(stamp, Mark) else stamp


class Group(NamedTuple):
    """The marks of one step, and what to do once they have their times."""

    marks: list[Mark]
    actions: list[Callable[[], None]]


class Timeline:
    """Reads one device's events, without ever waiting for them.

    Events give only the time between them. The GPU reaches an event no sooner than the host records it and no later
    than a query finds it done, and those bounds tie them to the host's clock. The marks of a step form a group that
    is moved as one, so that narrowing the bounds never changes a duration.
    """

    def __init__(self, cuda: Any, index: int) -> None:
        self.pending = 0
        self.actions: list[Callable[[], None]] = []
        self.groups: deque[Group] = deque()
        self._cuda = cuda
        self._index = index
        self._marks: list[Mark] = []
        self._spare_events: list[Any] = []
        self._last: Mark | None = None

    def mark(self) -> Mark:
        event = self._spare_events.pop() if self._spare_events else keep(self._cuda.Event(enable_timing=True))
        stream = self._cuda.current_stream(self._index)
        mark = Mark(monotonic_ns(), event)
        event.record(stream)
        self._marks.append(mark)
        self.pending += 1
        return mark

    def end_group(self) -> None:
        if self._marks or self.actions:
            self.groups.append(Group(self._marks, self.actions))
            self._marks = []
            self.actions = []

    def read(self) -> None:
        while self.groups and all(mark.event.query() for mark in reversed(self.groups[0].marks)):
            marks, actions = self.groups[0]
            if marks:
                self._place(marks)
            self.groups.popleft()
            for action in actions:
                action()

    def _place(self, marks: list[Mark]) -> None:
        base = self._last or marks[0]
        offsets = [round(base.event.elapsed_time(mark.event) * 1e6) for mark in marks]
        # When the GPU reached base: late enough that no mark precedes its recording, early enough that all are past.
        earliest = max(mark.at - offset for mark, offset in zip(marks, offsets))
        latest = monotonic_ns() - max(offsets)
        origin = max(earliest, min(base.at, latest))
        floor = base.at
        for mark, offset in zip(marks, offsets):
            mark.at = max(floor, origin + offset)

        # The last event is the next group's base. The others can be recorded again.
        if self._last is not None:
            self._spare_events.append(self._last.event)
        self._spare_events += [mark.event for mark in marks[:-1]]
        self._last = marks[-1]
        self.pending -= len(marks)
