"""Traces a few steps with PyTorch's profiler, when the agent asks for it.

The request is four numbers in a file beside the agent's socket. The sending thread reads it. The profiler follows the
thread that starts it, so the stepping thread does the rest, at the ends of steps.
"""

from __future__ import annotations

import contextlib
import statistics
import sys
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ._safety import never_raises
from ._tracer import NoTrace, Tracer, is_script_profiling

if TYPE_CHECKING:
    from ._session import Session, Step

CATEGORY = "profiling"


class Request(NamedTuple):
    id: int
    round: int
    first_step: int
    steps: int


class Profiles:
    """One process's part in the profiles of its run."""

    def __init__(self, session: Session, socket: str) -> None:
        self.is_wanted = False  # The ends of steps matter. It is all that a trainer pays for between profiles.
        self._session = session
        self._path = socket + ".profile"
        self._asked: Request | None = None  # The sending thread sets it.
        self._taken: Request | None = None  # The last one that was begun or answered.
        self._tracer: Tracer | None = None
        self._steps_left = 0
        self._slows_next_step = False
        self._usual_ns: deque[int] = deque(maxlen=64)  # The lengths of the last steps that were not traced.

    def look_for_request(self) -> None:
        try:
            with open(self._path, "rb") as file:
                self._asked = Request(*map(int, file.read(200).split()))
        except (OSError, ValueError, TypeError):
            self._asked = None
        if self._asked is not None and self._asked != self._taken:
            self.is_wanted = True

    @never_raises
    def step_ended(self, step: Step, previous: Step | None, rank: int) -> None:
        self._slows_next_step = self._tracer is not None  # After the last, ranks wait for the slowest to write.
        if self._session.gpu.is_capturing():
            return
        asked = self._asked
        if self._tracer is not None and asked != self._taken:  # Later steps were chosen, or the profile was given up.
            self.abandon()
        if self._tracer is not None:
            self._continue(self._tracer, step, rank)
        elif asked is None or asked == self._taken:
            self.is_wanted = self._slows_next_step
        elif step.number >= asked.first_step - 1:
            self._taken = asked
            if previous is not None and previous.number >= asked.first_step - 1:
                self._answer("too_late")
            else:
                self._begin(step, asked.steps, rank)

    def slows(self) -> bool:
        """Whether the step that is ending has borne some of the profiler's cost."""
        return self._tracer is not None or self._slows_next_step

    def cost_in(self, step: Step, length_ns: int) -> int:
        """By how much a step was longer than those before the profile, if the profiler slowed it."""
        if not step.profiled:
            self._usual_ns.append(length_ns)
            return 0
        return max(0, length_ns - statistics.median_low(self._usual_ns)) if self._usual_ns else 0

    def _begin(self, step: Step, steps: int, rank: int) -> None:
        with self._at_work():
            if "torch" not in sys.modules:
                raise NoTrace("broken", "the trainer does not use PyTorch")
            if is_script_profiling():
                raise NoTrace("own_profiler")
            self._tracer = Tracer(self._path, lambda: self.abandon("own_profiler"))
            self._tracer.start(rank, self._session.gpu.started())
            self._tracer.begin_step(step.number + 1)
            self._steps_left = steps

    def _continue(self, tracer: Tracer, step: Step, rank: int) -> None:
        self._steps_left -= 1
        if self._steps_left > 0:
            tracer.begin_step(step.number + 1)
            return
        assert self._taken is not None
        with self._at_work():
            self._stop()
            tracer.write(f"{self._path}.{self._taken.id}.{self._taken.round}.{rank}.json")
            self._answer("traced")

    @never_raises
    def abandon(self, outcome: str = "") -> None:
        """Stop a trace that is under way, and give the reason if there is one."""
        if self._tracer is not None:
            with self._at_work():
                self._stop()
                if outcome:
                    self._answer(outcome)

    def close(self) -> None:
        """The process is exiting. PyTorch may crash if its profiler is still on by then."""
        self.abandon("exited")
        self._taken = self._asked

    @never_raises
    def after_fork(self) -> None:
        if self._tracer is not None:
            self._tracer.forsake()

    def _stop(self) -> None:
        tracer = self._tracer
        self._tracer = None
        if tracer is not None:
            tracer.stop()

    @contextlib.contextmanager
    def _at_work(self) -> Iterator[None]:
        """The time inside is the profiler's. An error inside ends the trace, and is the answer."""
        from ._timers import SpanTimer  # That module needs the session, which needs this one.

        self._session.opaque_spans += 1  # Automatic timing is in the middle of ending a step, and must not be called.
        try:
            with SpanTimer(CATEGORY):
                try:
                    yield
                except Exception as error:
                    self._give_up(error if isinstance(error, NoTrace) else NoTrace("broken", repr(error)))
        finally:
            self._session.opaque_spans -= 1

    def _give_up(self, failure: NoTrace) -> None:
        with contextlib.suppress(Exception):
            self._stop()
        self._answer(failure.outcome, failure.detail)

    def _answer(self, outcome: str, detail: str = "") -> None:
        if self._taken is not None:
            attrs = {"id": self._taken.id, "round": self._taken.round, "outcome": outcome}
            self._session.event("profile", {**attrs, "detail": detail[:300]} if detail else attrs)
