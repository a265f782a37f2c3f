"""Times a call in which the trainer waits, such as for a batch or a save."""

from __future__ import annotations

from time import monotonic_ns

from . import _wire
from ._automatic import steps
from ._pieces import Piece
from ._safety import compiling
from ._session import session
from ._timeline import Stamp


class Wait:
    """One call, timed as a span. Nothing that it calls is timed apart."""

    def __init__(self, name: str, fields: str) -> None:
        self._name = name
        self._fields = fields
        self._start: Stamp = monotonic_ns()
        self._foreground = session.on_step_thread()
        self._was_watching = steps.watching()
        self._was_in_timed_call = steps.in_timed_call
        self._paused: Piece | None = None
        if self._foreground:
            if self._was_watching and session.step is not None:
                steps.end_updated_step()
            self._paused, self._start = steps.pause()
            steps.in_timed_call = True
            session.opaque_spans += 1
            session.progress.enter(name)

    @classmethod
    def begin(cls, name: str, fields: str = "") -> Wait | None:
        """None if the call is part of a span that is open already."""
        if not session.active or compiling():
            return None
        if session.opaque_spans:
            session.note_progress()
            return None
        return cls(name, fields)

    def end(self, error: BaseException | None, outcome: str = "", loader: int = 0) -> None:
        """A wait for a loader has an outcome. It is held, since it may prove to be part of an evaluation."""
        failed = error is not None and not isinstance(error, StopIteration)
        if not self._foreground:
            fields = self._fields + _wire.flags(background=True, failed=failed)
            session.interval("span", self._name, self._start, monotonic_ns(), fields)
            return
        steps.in_timed_call = self._was_in_timed_call
        session.opaque_spans -= 1
        session.progress.leave(self._name)
        end = steps.resume(self._paused)
        if outcome and self._was_watching and not failed:
            steps.waited(Piece.of_wait(self._name, self._start, end, outcome, loader))
        else:
            session.interval("span", self._name, self._start, end, self._fields + _wire.flags(failed=failed))
        session.collect()
