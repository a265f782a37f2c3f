"""The passes and waits since the last backward pass or update, which may yet prove to be training or evaluation."""

from __future__ import annotations

from ._pieces import BATCH, FORWARD, NO_GRAD_FORWARD, RAN_OUT, STARTED, Pass, Piece
from ._purpose import Purpose
from ._session import Session
from ._stacks import Site


def forward_passes(held: list[Piece]) -> list[Pass]:
    return list(dict.fromkeys(piece.call for piece in held if piece.name == FORWARD and piece.call is not None))


def abandoned_passes(held: list[Piece]) -> set[Pass]:
    """The forward passes that the backward pass which follows will not go through."""
    calls = forward_passes(held)
    if len(calls) < 2:
        return set()
    abandoned = {call for call in calls if call.is_abandoned()}
    over_a_loader = _over_a_whole_loader(held)
    if len(abandoned | over_a_loader) < len(calls):  # Else one loss is summed over the loader.
        abandoned |= over_a_loader
    if len(abandoned) == len(calls):  # The loss comes from elsewhere, such as a hook on a layer.
        return set()
    return abandoned


def _over_a_whole_loader(held: list[Piece]) -> set[Pass]:
    by_loader: dict[int, set[Pass]] = {}
    finished: set[Pass] = set()
    loader = 0
    for piece in held:
        if piece.outcome == BATCH:
            loader = piece.loader
        elif piece.outcome == RAN_OUT:
            finished |= by_loader.pop(piece.loader, set())
            loader = 0
        elif piece.name == FORWARD and piece.call is not None:
            by_loader.setdefault(loader, set()).add(piece.call)
    return finished


def skipped_batches(held: list[Piece], abandoned: set[Pass]) -> list[Pass]:
    """The abandoned passes that the training line itself made, as when a loop goes on after a loss that is NaN."""
    if not abandoned:
        return []
    calls = forward_passes(held)
    sites = {call.site for call in calls if call not in abandoned and call.is_alive()}
    return [call for call in calls if call in abandoned and call.site in sites and not call.is_switched()]


def without_gradients(held: list[Piece], abandoned: set[Pass]) -> list[Piece]:
    """Count some forward passes as passes without gradients, each ending where its model returned."""
    kept = []
    returned = set()
    for piece in held:
        if piece.call in returned:
            continue
        if piece.name == FORWARD and piece.call in abandoned:
            piece.name = NO_GRAD_FORWARD
            piece.tokens = 0
            piece.samples = 0
            if piece.returned is not None:
                piece.end = piece.returned
                returned.add(piece.call)
        kept.append(piece)
    return kept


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
    """Widen a run of passes by the wait for its first batch, its loader's start, and its loader's end."""
    start = first
    if first and held[first - 1].outcome == BATCH and not _is_trained_on(held, first - 1):
        loader = held[first - 1].loader
        while start and held[start - 1].loader == loader and held[start].outcome != STARTED:
            start -= 1
    loaders = {piece.loader for piece in held[start:last] if piece.outcome == BATCH}
    ran_out = last + 1 < len(held) and held[last + 1].outcome == RAN_OUT and held[last + 1].loader in loaders
    return range(start, last + 2 if ran_out else last + 1)


def _is_trained_on(held: list[Piece], arrival: int) -> bool:
    """Whether a forward pass follows a batch, with no other wait between them."""
    for piece in held[arrival + 1 :]:
        if piece.outcome or piece.name == FORWARD:
            return piece.name == FORWARD
    return False
