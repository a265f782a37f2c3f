"""Tells the passes without gradients that feed a step (a teacher, a rollout, pseudo-labels) from evaluation.

One such pass looks like another. They differ in when they come, so they are judged by the line that makes them.
"""

from __future__ import annotations

import enum

from ._pieces import BATCH, NO_GRAD_FORWARD, Pass, Piece
from ._stacks import Site

_ROLLOUT_PASSES = 3  # Fewer than this, before training, may be a check of shapes.
_MAX_SITES = 1000
# An evaluation that comes before this many steps in a row may well be feeding them.
_SUSPICIOUS_STREAK = 10


class Purpose(enum.Enum):
    FEEDS = enum.auto()
    EVALUATES = enum.auto()
    UNSURE = enum.auto()  # It came before the first step, and feeds it only if it also comes before the second.
    NOTHING = enum.auto()


class _History:
    def __init__(self) -> None:
        self.last_step = -2
        self.streak = 0  # How many steps in a row it has come before.
        self.fed = False


class Purposes:
    """Remembers before which steps each site made its passes."""

    def __init__(self) -> None:
        self.in_doubt = False
        self._histories: dict[Site, _History] = {}

    def before_step(self, held: list[Piece], step: int, batch: int) -> dict[Site, Purpose]:
        """Judge the passes that precede a backward pass. step counts from 0, and batch is that backward pass's."""
        by_site = _calls_by_site(held)
        if not by_site:
            return {}
        if len(self._histories) > _MAX_SITES:
            self._histories.clear()
        one_loader = len({piece.loader for piece in held if piece.outcome == BATCH}) <= 1
        purposes = {}
        for site, calls in by_site.items():
            on_own_batch = one_loader and calls[0].batch == batch > 0
            purposes[site] = self._judge(calls, self._note(site, step), step, on_own_batch)
        has_rollout = any(purposes[site] is Purpose.FEEDS and _is_many(calls) for site, calls in by_site.items())
        for site, calls in by_site.items():
            if has_rollout and _may_serve_a_rollout(calls):
                purposes[site] = Purpose.FEEDS
            self._histories[site].fed = purposes[site] is Purpose.FEEDS
        return purposes

    def without_step(self, held: list[Piece], step: int) -> dict[Site, Purpose]:
        """Judge passes that no step follows."""
        return {
            site: Purpose.NOTHING if self.has_fed(site) else _unless_it_feeds(calls, step)
            for site, calls in _calls_by_site(held).items()
        }

    def after_second_step(self, first_step: list[Piece], unsure: set[Site]) -> dict[Site, Purpose]:
        """Judge again the passes that were unsure."""
        return {
            site: Purpose.FEEDS if self.has_fed(site) else _unless_it_feeds(calls, 0)
            for site, calls in _calls_by_site(first_step).items()
            if site in unsure
        }

    def has_fed(self, site: Site) -> bool:
        return site in self._histories and self._histories[site].fed

    def _note(self, site: Site, step: int) -> _History:
        history = self._histories.setdefault(site, _History())
        if history.last_step != step:
            history.streak = history.streak + 1 if history.last_step == step - 1 else 1
            history.last_step = step
        return history

    def _judge(self, calls: list[Pass], history: _History, step: int, on_own_batch: bool) -> Purpose:
        first = calls[0]
        under_test = first.trained and first.is_switched()
        reads_a_loader = _batches(calls) >= 2
        if under_test and reads_a_loader:
            return Purpose.EVALUATES
        is_rollout = _is_many(calls)
        # One rollout may feed many steps, but there is always one before the first.
        starts_training = step == 0 and is_rollout and not first.is_in_eval_mode() and not reads_a_loader
        is_teacher = on_own_batch and not first.trained and not is_rollout
        if starts_training or is_teacher or (history.fed and not under_test):
            return Purpose.FEEDS
        if step == 0:
            return Purpose.UNSURE
        # A test after every step comes before every step but the first.
        if history.streak > step:
            return Purpose.FEEDS
        began_later = history.streak < step and not under_test and not reads_a_loader
        if history.streak >= 2 and (on_own_batch or began_later or not first.trained):
            return Purpose.FEEDS
        purpose = _unless_it_feeds(calls, step)
        self.in_doubt |= purpose is Purpose.EVALUATES and history.streak >= _SUSPICIOUS_STREAK and not reads_a_loader
        return purpose


def _is_many(calls: list[Pass]) -> bool:
    return sum(call.count for call in calls) >= _ROLLOUT_PASSES


def _may_serve_a_rollout(calls: list[Pass]) -> bool:
    """As do the pass over a prompt, the scoring of what was generated, and a reward model."""
    first = calls[0]
    return _batches(calls) < 2 and (not first.trained or not (first.is_switched() or _is_many(calls)))


def _unless_it_feeds(calls: list[Pass], step: int) -> Purpose:
    """A lone pass before training checks shapes, and a compiled function may be no model: it averages weights, say."""
    first = calls[0]
    checks_shapes = step == 0 and not first.is_in_eval_mode()
    is_lone = sum(call.count for call in calls) < 2
    return Purpose.NOTHING if is_lone and (checks_shapes or first.is_function) else Purpose.EVALUATES


def _calls_by_site(held: list[Piece]) -> dict[Site, list[Pass]]:
    calls: dict[Site, list[Pass]] = {}
    for call in dict.fromkeys(piece.call for piece in held if piece.name == NO_GRAD_FORWARD):
        if call is not None:
            calls.setdefault(call.site, []).append(call)
    return calls


def _batches(calls: list[Pass]) -> int:
    return len({call.batch for call in calls})
