"""Messages for the trainer's user.

They bypass warnings and logging, which a trainer may have turned into errors or silenced.
"""

from __future__ import annotations

import contextlib
import sys

_MAX_TOPICS = 20
_topics: set[str] = set()


def say(message: str) -> None:
    with contextlib.suppress(Exception):
        sys.stderr.write(f"stallwatch: {message}\n")
        sys.stderr.flush()


def say_once(topic: str, detail: object) -> None:
    """Report a problem that may recur at every step."""
    if topic not in _topics and len(_topics) < _MAX_TOPICS:
        _topics.add(topic)
        say(f"{topic}: {detail}")
