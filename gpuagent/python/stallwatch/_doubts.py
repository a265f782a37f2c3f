"""Tells the run's page when automatic timing does not understand a loop."""

from __future__ import annotations

from collections import Counter
from time import monotonic_ns
from typing import NamedTuple

from . import _wire
from ._session import Session


class Doubt(NamedTuple):
    reason: str
    after: int = 1  # How many times in a row it must be seen.


NO_UPDATE = Doubt("backward passes run, but nothing is seen to update the weights", after=200)
NO_PASS = Doubt("an optimizer updates, but no pass with gradients is seen", after=10)
NO_FORWARD = Doubt("no forward pass is seen, so each step also holds whatever ran since the one before", after=10)
TEST_OR_ROLLOUT = Doubt("passes without gradients come between all steps, and count as evaluation but may feed them")
CUDA_GRAPH = Doubt("the update is captured in a CUDA graph, whose replays cannot be seen")

_ENOUGH_AT_EXIT = 5


class Doubts:
    """Only the latest doubt stands."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.counts: Counter[Doubt] = Counter()
        self._reported: set[Doubt] = set()
        self._standing: Doubt | None = None

    def count(self, doubt: Doubt) -> None:
        self.counts[doubt] += 1
        if self.counts[doubt] == doubt.after:
            self.report(doubt)

    def step_ended(self, saw_forward: bool) -> None:
        """A step disproves some doubts."""
        for doubt in (NO_UPDATE, NO_PASS, NO_FORWARD) if saw_forward else (NO_UPDATE,):
            del self.counts[doubt]
        self.withdraw(NO_UPDATE)

    def report(self, doubt: Doubt) -> None:
        if doubt not in self._reported:
            self._reported.add(doubt)
            self._standing = doubt
            self._session.start_reporting(stepping=True)
            self._send(_wire.value_field(1) + _wire.attrs_field({"doubt": doubt.reason}))

    def report_at_exit(self) -> None:
        """For a process that took no step. A few backward passes are no loop: they check a gradient, say."""
        for doubt in (NO_UPDATE, NO_PASS):
            if self.counts[doubt] >= _ENOUGH_AT_EXIT:
                self.report(doubt)

    def withdraw(self, doubt: Doubt | None = None) -> None:
        """Take back one doubt, or any."""
        if self._standing is not None and doubt in (None, self._standing):
            self._reported.discard(self._standing)
            self._standing = None
            self._send(_wire.value_field(0))

    def _send(self, fields: str) -> None:
        self._session.put("metric", "unclear_loop", monotonic_ns(), None, fields)
