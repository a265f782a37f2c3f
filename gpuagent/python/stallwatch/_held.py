"""The passes and waits since the last backward pass or update, which may yet prove to be training or evaluation."""

from __future__ import annotations

from ._pieces import BATCH, FORWARD, NO_GRAD_FORWARD, RAN_OUT, STARTED, Pass, Piece
from ._purpose import Purpose
from ._session import Session
from ._stacks import Site


def forward_passes(held: list[Piece]) -> list[Pass]:
    return list(dict.fromkeys(piece.call for piece in held if piece.name == FORWARD and piece.call is not None))


def without_gradients(held: list[Piece], abandoned: set[Pass]) -> list[Piece]:
    """Count some forward passes as passes without gradients, each ending where its model returned."""
    kept = []
    returned = set()
    for piece in held:
        if piece.call in returned:
            continue
        if piece.name == FORWARD and piece.call in abandoned:
            piece.name = NO_GRAD_FORWARD
            if piece.returned is not None:
                piece.end = piece.returned
                returned.add(piece.call)
        kept.append(piece)
    return kept


def has_read(held: list[Piece], loader: int) -> bool:
    """Whether a pass has followed a batch from this loader."""
    arrivals = (index for index, piece in enumerate(held) if piece.outcome == BATCH and piece.loader == loader)
    return any(piece.call is not None for piece in held[next(arrivals, len(held)) :])


def send_all_but_training(session: Session, held: list[Piece], purposes: dict[Site, Purpose]) -> list[Piece]:
    """Send the evaluations and the waits for data. Return the passes that are left, and the waits that are unsure."""
    evaluated = _stretches(held, purposes, Purpose.EVALUATES)
    inside = {index for stretch in evaluated for index in stretch}
    unsure = {index for stretch in _stretches(held, purposes, Purpose.UNSURE) for index in stretch}
    for stretch in evaluated:
        session.interval("span", "eval", held[stretch[0]].start, held[stretch[-1]].end, "")
    left = []
    for index, piece in enumerate(held):
        if index in inside or (piece.name == NO_GRAD_FORWARD and purposes.get(piece.site) is Purpose.NOTHING):
            continue
        if piece.outcome and index not in unsure:
            session.interval("span", piece.name, piece.start, piece.end, "")
        else:
            left.append(piece)
    return left


def _stretches(held: list[Piece], purposes: dict[Site, Purpose], wanted: Purpose) -> list[range]:
    """The indices of each unbroken run of passes with one purpose, with the waits for their loader."""
    if wanted not in purposes.values():
        return []
    runs: list[list[int]] = [[]]
    for index, piece in enumerate(held):
        if piece.name == NO_GRAD_FORWARD and purposes.get(piece.site) is wanted:
            runs[-1].append(index)
        elif not piece.outcome and runs[-1]:
            runs.append([])
    return [_with_its_loader(held, run[0], run[-1]) for run in runs if run]


def _with_its_loader(held: list[Piece], first: int, last: int) -> range:
    start = first
    while start and held[start - 1].outcome and held[start - 1].loader == held[first - 1].loader:
        start -= 1
        if held[start].outcome == STARTED:
            break
    if not any(piece.outcome == BATCH for piece in held[start:first]):  # The training loader ran out just before.
        start = first
    loaders = {piece.loader for piece in held[start:last] if piece.outcome == BATCH}
    ran_out = last + 1 < len(held) and held[last + 1].outcome == RAN_OUT and held[last + 1].loader in loaders
    return range(start, last + 2 if ran_out else last + 1)
