"""The step that automatic timing is putting together, and how it is sent."""

from __future__ import annotations

from . import _held
from ._pieces import BACKWARD, PASSES, UPDATE, Piece
from ._purpose import Purpose, Purposes
from ._samples import Samples
from ._session import Session, Step
from ._stacks import Site


class OpenStep:
    """The pieces that are known to be training, from the end of the last step on."""

    def __init__(self, session: Session, purposes: Purposes, samples: Samples) -> None:
        self.pieces: list[Piece] = []
        self.updated: set[int] = set()  # The ids of the optimizers that have updated.
        self.updated_pieces = 0  # How many pieces there were at the last update.
        self.has_discarded = False  # Some step so far has had gradients thrown away.
        self.unsure: set[Site] = set()
        self._session = session
        self._purposes = purposes
        self._samples = samples
        self._unsent: tuple[Step, list[Piece]] | None = None  # The first step, while some of its passes are unsure.

    def has_pieces_after_update(self) -> bool:
        return len(self.pieces) > self.updated_pieces

    def add(self, held: list[Piece], purposes: dict[Site, Purpose]) -> None:
        self.unsure.update(site for site, purpose in purposes.items() if purpose is Purpose.UNSURE)
        self.pieces += _held.send_all_but_training(self._session, held, purposes)

    def close(self, count: int, failed: bool, is_first: bool) -> None:
        """Make a step of the first count pieces. The rest begin the next one."""
        session = self._session
        pieces = self.pieces[:count]
        del self.pieces[:count]
        self.updated = set()
        self.updated_pieces = 0
        step = session.step or session.open_step(start=pieces[0].start)
        step.failed |= failed
        session.start_reporting(stepping=True)
        tokens = 0
        samples = 0
        for piece in pieces:
            tokens += piece.tokens
            samples += piece.samples
        samples = self._samples.of_step(samples)
        if samples and not session.counts_own_samples:
            session.metric("samples", samples)
        if tokens:
            session.metric("tokens", tokens)
        if self._unsent is not None:
            self.send_first()
        if is_first and self.unsure:
            self._unsent = step, pieces
        else:
            self._send(step, pieces)
        session.end_step(step, pieces[-1].end)

    def send_first(self) -> None:
        if self._unsent is not None:
            step, pieces = self._unsent
            self._unsent = None
            self._send(step, pieces)

    def _send(self, step: Step, pieces: list[Piece]) -> None:
        session = self._session
        if self.unsure:
            purposes = self._purposes.after_second_step(pieces, self.unsure)
            pieces = _held.send_all_but_training(session, pieces, purposes) or pieces[-1:]
            self.unsure = set()
        phase_start = pieces[0].start
        for piece, following in zip(pieces, [*pieces[1:], None]):
            if following is not None and following.name == piece.name and following.start is piece.end:
                continue
            if piece.name not in session.manual_phases:
                session.interval("phase", piece.name, phase_start, piece.end, step.field)
            if following is None:
                break
            phase_start = following.start
            if piece.name in (BACKWARD, UPDATE) and following.name in PASSES and following.start is not piece.end:
                session.interval("span", "idle", piece.end, following.start, step.field)
                step.pauses.append((piece.end, following.start))
        step.start = pieces[0].start
        step.end = pieces[-1].end
        session.send_step(step)
