"""Names the lines that idle time goes to, by sampling the stepping thread's stack.

Whether an instant was idle is known only later: a step may prove to hold it, or the GPU to have been busy. So samples
wait until the spans around them have their times. The idle time is then measured from those spans, and the samples
that fall into it say only how to divide it.
"""

from __future__ import annotations

import bisect
import random
import threading
from collections import deque
from collections.abc import Callable
from time import monotonic_ns
from typing import NamedTuple

from . import _stacks
from ._notice import say_once
from ._sender import Closing, block_signals

# Each look costs the trainer a little, so they grow rarer as they add up: the pause is a share of the time so far.
_PAUSE_SHARE = 0.02
_SHORTEST_PAUSE_S = 0.025
_LONGEST_PAUSE_S = 0.25
_REPORT_EVERY_NS = 10**9
_MAX_WAITING = 100_000
# A line is reported once it has gathered this much, so that a healthy loop sends next to nothing.
_LEAST_REPORTED_S = 0.01
_MAX_NUMBERS = 4096
# A gap is also reported by itself, with its step, if it is this long and the usual time from step to step as well.
_LONG_GAP_NS = 100_000_000

_Interval = tuple[int, int]


class Source(NamedTuple):
    where: str
    waits_for_peers: bool


class _Sample(NamedTuple):
    at: int
    weight: int  # The nanoseconds since the last look: a call that holds the interpreter's lock delays this one.
    planned: float  # What they would have been on average.
    source: Source


class IdleSampler:
    """stepping_thread gives the thread to look at, or None while that thread is known to be at work."""

    def __init__(
        self,
        stepping_thread: Callable[[], int | None],
        report: Callable[[Source, float], None],
        report_long_gap: Callable[[str, int, float], None],
    ) -> None:
        self.numbers: deque[tuple[int, int]] = deque(maxlen=_MAX_NUMBERS)  # The latest steps' ends and numbers.
        self._report_long_gap = report_long_gap
        self.spans: deque[tuple[str, int, int]] = deque(maxlen=_MAX_WAITING)
        self._stepping_thread = stepping_thread
        self._report = report
        self._samples: deque[_Sample] = deque(maxlen=_MAX_WAITING)
        self._counted_until: int | None = None
        self._undivided_ns = 0
        self._period_s = _SHORTEST_PAUSE_S
        self._unreported: dict[Source, float] = {}
        self._thread: threading.Thread | None = None
        self._closing = Closing()

    def start(self) -> None:
        self._thread = threading.Thread(target=self._run, name="stallwatch-idle", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        if self._thread is not None and self._thread.is_alive():
            self._thread.join(1.0)

    def _run(self) -> None:
        block_signals()
        jitter = random.Random()  # An even beat could keep step with the loop, and always miss one line.
        began = looked = reported = monotonic_ns()
        try:
            while not self._closing.wait(self._period_s * jitter.uniform(0.5, 1.5)):
                now = monotonic_ns()
                self._look(now, now - looked)
                looked = now
                self._period_s = min(max((now - began) / 1e9 * _PAUSE_SHARE, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
                if now - reported > _REPORT_EVERY_NS:
                    reported = now
                    self._divide(_LEAST_REPORTED_S)
            self._divide(0.0)
        except Exception as error:
            say_once("idle time is no longer named", repr(error))

    def _look(self, now: int, weight: int) -> None:
        thread = self._stepping_thread()
        stack = [] if thread is None else _stacks.stack_of(thread)
        if stack:
            source = Source(str(_stacks.own_frame(stack)), _stacks.in_collective(stack))
            self._samples.append(_Sample(now, weight, self._period_s * 1e9, source))

    def _divide(self, least_s: float) -> None:
        """Share the idle time up to the last step's end among the samples that fell into it."""
        gaps = self._take_gaps()
        starts = [start for start, _ in gaps]
        self._undivided_ns += sum(end - start for start, end in gaps)
        weights: dict[Source, float] = {}
        lines_in_gaps: dict[_Interval, list[str]] = {}
        while self._samples and self._samples[0].at <= (self._counted_until or 0):
            sample = self._samples.popleft()
            index = bisect.bisect_right(starts, sample.at) - 1
            if index >= 0 and sample.at < gaps[index][1]:
                longest = max(sample.at - starts[index], 1.5 * sample.planned)
                weights[sample.source] = weights.get(sample.source, 0.0) + min(sample.weight, longest)
                if not sample.source.waits_for_peers:
                    lines_in_gaps.setdefault(gaps[index], []).append(sample.source.where)
        self._report_long_gaps(lines_in_gaps)
        total = sum(weights.values())
        for source, weight in weights.items():
            self._unreported[source] = self._unreported.get(source, 0.0) + self._undivided_ns / 1e9 * weight / total
        if weights:
            self._undivided_ns = 0
        for source in [source for source, seconds in self._unreported.items() if seconds > least_s]:
            self._report(source, self._unreported.pop(source))

    def _report_long_gaps(self, lines_in_gaps: dict[_Interval, list[str]]) -> None:
        for (start, end), lines in lines_in_gaps.items():
            if end - start < _LONG_GAP_NS:
                continue
            numbers = list(self.numbers)
            following = bisect.bisect_left(numbers, (end, 0))
            if 0 < following < len(numbers) and end - start >= (numbers[-1][0] - numbers[0][0]) / len(numbers):
                self._report_long_gap(max(lines, key=lines.count), numbers[following][1], (end - start) / 1e9)

    def _take_gaps(self) -> list[_Interval]:
        """The idle stretches since the last call, in order. A step's span comes after all those before its end."""
        arrived = [self.spans.popleft() for _ in range(len(self.spans))]
        steps = [(start, end) for name, start, end in arrived if name == "step"]
        if steps:
            since = steps[0][0] if self._counted_until is None else self._counted_until
            self._counted_until = max(since, steps[-1][1])
        self.spans.extendleft(span for span in reversed(arrived) if span[2] > (self._counted_until or 0))
        if not steps or self._counted_until is None:
            return []
        pauses = [(start, end) for name, start, end in arrived if name == "idle"]
        others = [(start, end) for name, start, end in arrived if name not in ("step", "idle")]
        return _without([(since, self._counted_until)], _without(steps, pauses) + others)


def _without(intervals: list[_Interval], holes: list[_Interval]) -> list[_Interval]:
    """What is left of intervals, which are in order and apart, outside the holes."""
    ahead = deque(sorted(holes))
    left = []
    covered_until = 0
    for start, end in intervals:
        at = max(start, covered_until)
        while ahead and ahead[0][0] < end:
            hole_start, hole_end = ahead.popleft()
            if hole_start > at:
                left.append((at, hole_start))
            covered_until = max(covered_until, hole_end)
            at = max(at, covered_until)
        if at < end:
            left.append((at, end))
    return left
