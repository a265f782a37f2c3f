"""Turns records into the JSON lines that the agent reads."""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any, Optional

# Kind, name, start and end on the monotonic clock, and any further fields as JSON text that starts with a comma.
Record = tuple[str, str, int, Optional[int], str]

_MAX_NAMES = 4096


def flags(*, counted: bool = False, background: bool = False, recorded: bool = False, failed: bool = False) -> str:
    """The fields for those of a record's flags that are set."""
    fields = ""
    if counted:
        fields += ',"counted":true'
    if background:
        fields += ',"background":true'
    if recorded:
        fields += ',"recorded":true'
    if failed:
        fields += ',"failed":true'
    return fields


def step_field(number: int) -> str:
    return f',"step":{number}'


def value_field(value: float) -> str:
    return f',"value":{value!r}'


def attrs_field(attrs: Mapping[str, Any]) -> str:
    return ',"attrs":' + json.dumps(_finite(attrs), separators=(",", ":"), default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


class _Quoted(dict[str, str]):
    """Caches each name's JSON text."""

    def __missing__(self, name: str) -> str:
        if len(self) >= _MAX_NAMES:
            self.clear()
        self[name] = json.dumps(name)
        return self[name]


class Encoder:
    """Numbers and encodes the records of one process.

    The lines are formatted directly, because json.dumps for each record costs more than timing it.
    """

    def __init__(self, rank: int) -> None:
        self._head = f'{{"source":"{os.urandom(8).hex()}","rank":{rank},"seq":'
        self._seq = 0
        self._names = _Quoted()
        self._to_wall = time.time_ns() - time.monotonic_ns()

    def encode(self, records: Iterable[Record]) -> bytes:
        head, names, wall = self._head, self._names, self._to_wall
        lines = [
            f'{head}{seq},"kind":"{kind}","name":{names[name]},"start_ns":{start + wall}{more}}}\n'
            if end is None
            else f'{head}{seq},"kind":"{kind}","name":{names[name]},"start_ns":{start + wall},'
            f'"end_ns":{end + wall}{more}}}\n'
            for seq, (kind, name, start, end, more) in enumerate(records, self._seq + 1)
        ]
        self._seq += len(lines)
        return "".join(lines).encode()
