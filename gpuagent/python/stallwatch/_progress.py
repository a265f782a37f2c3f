"""When the stepping thread last got anywhere, and what it is doing."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from time import monotonic_ns

# A shorter pause tells nothing about what is usual, since no limit is that low.
_LEAST_PAUSE_NS = 10**9
_MAX_NAMES = 100


class Progress:
    """Only the stepping thread writes to it.

    announce tells the agent at once. It is called around what may take long, since that may hold the interpreter's
    lock, and the agent would then not hear of it.
    """

    def __init__(self, announce: Callable[[], None]) -> None:
        self.at = monotonic_ns()
        self.is_starting = True  # Until the first step begins.
        self.evaluating = False  # A model was called without gradients, and they are still off.
        self.done_before: set[str] = set()
        self.pauses: deque[tuple[int, int, str]] = deque(maxlen=4)  # The latest. Each beat repeats them.
        self._spans: list[str] = []  # The names of those that are open, the innermost last.
        self._slow: set[str] = set()
        self._announce = announce

    def doing(self) -> str:
        """The innermost span. Steps and the code between them count as one thing."""
        return ["eval" if self.evaluating else "step", *self._spans][-1]

    def note(self) -> int:
        """Returns the time."""
        now = monotonic_ns()
        if now - self.at > _LEAST_PAUSE_NS:
            doing = self.doing()
            self.pauses.append((self.at, now, "start" if self.is_starting and doing == "step" else doing))
            if len(self._slow) < _MAX_NAMES:
                self._slow.add(doing)
        self.at = now
        return now

    def enter(self, span: str) -> None:
        self.note()
        self._spans.append(span)
        self._changed(span)

    def leave(self, span: str) -> None:
        self.note()
        if span in self._spans:  # After a fork it is not.
            self._spans.remove(span)
        self._changed(span, ended=True)

    def set_evaluating(self, evaluating: bool) -> None:
        self.note()
        if evaluating != self.evaluating:
            self.evaluating = evaluating
            self._changed("eval", ended=not evaluating)

    def _changed(self, name: str, ended: bool = False) -> None:
        is_new = name not in self.done_before and len(self.done_before) < _MAX_NAMES
        if is_new and ended:
            self.done_before.add(name)
        if is_new or name in self._slow:
            self._announce()
