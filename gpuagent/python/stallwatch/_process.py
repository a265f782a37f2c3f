"""What this process is: a trainer of some rank, or a trainer's helper."""

from __future__ import annotations

import os
import sys
from typing import Any

# A process that reports leaves "pid rank stage socket" here, for its children to find.
_MARKER = "STALLWATCH_REPORTER"
STARTED = "started"
STEPPING = "stepping"


def process_group() -> Any:
    """torch.distributed, if the trainer has set it up; else None."""
    distributed = sys.modules.get("torch.distributed")
    ready = getattr(distributed, "is_initialized", None)
    return distributed if ready is not None and ready() else None


def rank_and_world_size() -> tuple[int, int]:
    rank = _number_in("RANK")
    if rank is not None:
        return rank, _number_in("WORLD_SIZE") or 1
    # Lightning and torch.multiprocessing start their ranks without setting RANK.
    group = process_group()
    if group is not None and group.get_world_size() > 1:
        return group.get_rank(), group.get_world_size()
    rank = _number_in("SLURM_PROCID")
    if rank is not None:
        return rank, _number_in("SLURM_NTASKS") or 1
    return 0, 1


def _number_in(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    return int(text) if text.isdecimal() else None


def is_multiprocessing_child() -> bool:
    module = sys.modules.get("multiprocessing.process")
    if module is None:
        return False
    # A spawned child imports the main script before it learns of its parent.
    return module.parent_process() is not None or getattr(module.current_process(), "_inheriting", False)


def is_loader_worker() -> bool:
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None


def reserve_marker() -> None:
    """Create the variable early: adding one later could move the environment under a native thread that reads it."""
    os.environ.setdefault(_MARKER, "")


def leave_marker(rank: int, stage: str, socket: str) -> None:
    os.environ[_MARKER] = f"{os.getpid()} {rank} {stage} {socket}"


def ancestor_stage(rank: int, socket: str) -> str | None:
    """STARTED or STEPPING, if a living ancestor reports the same rank to the same agent; else None."""
    try:
        pid, their_rank, stage, their_socket = os.environ.get(_MARKER, "").split(" ", 3)
        if int(pid) == os.getpid() or (int(their_rank), their_socket) != (rank, socket):
            return None
        os.kill(int(pid), 0)
    except (ValueError, OSError):
        return None
    return stage
