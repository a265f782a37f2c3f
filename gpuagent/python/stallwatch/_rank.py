"""Settles under which rank a process reports. Until then its records wait."""

from __future__ import annotations

import os
import sys
import time
from typing import NamedTuple

from . import _process

# How long records wait for a process group that may never come: with no sign of one, and with a launcher's variables.
_WAIT_S = 30.0
_WAIT_IF_LAUNCHED_S = 600.0
_LAUNCHERS_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


class Rank(NamedTuple):
    number: int
    world_size: int


def current() -> Rank:
    """The process group outranks the environment: a pod's processes all inherit one RANK."""
    group = _process.process_group()
    if group is not None:
        return Rank(group.get_rank(), group.get_world_size())
    for rank_variable, size_variable in (("RANK", "WORLD_SIZE"), ("SLURM_PROCID", "SLURM_NTASKS")):
        number = _number_in(rank_variable)
        if number is not None:
            return Rank(number, _number_in(size_variable) or 1)
    return Rank(0, 1)


def may_change(waiting_since: float) -> bool:
    """Whether the process may yet join a group, as Lightning's do inside fit(). The time is time.monotonic's."""
    if _process.process_group() is not None or "TORCHELASTIC_RUN_ID" in os.environ:
        return False
    if "torch" not in sys.modules and "LOCAL_RANK" not in os.environ:
        return False
    was_launched = any(variable in os.environ for variable in _LAUNCHERS_VARIABLES)
    return time.monotonic() - waiting_since < (_WAIT_IF_LAUNCHED_S if was_launched else _WAIT_S)


def _number_in(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() else None
