"""What this process is: a trainer, or a trainer's helper."""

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


def is_multiprocessing_child() -> bool:
    module = sys.modules.get("multiprocessing.process")
    if module is None:
        return False
    # A spawned child imports the main script before it learns of its parent.
    return module.parent_process() is not None or getattr(module.current_process(), "_inheriting", False)


def is_loader_worker() -> bool:
    worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    return worker_info is not None and worker_info() is not None


def inherited_marker() -> str:
    """It creates the variable: adding one later could move the environment under a native thread that reads it."""
    return os.environ.setdefault(_MARKER, "")


def leave_marker(rank: int, stage: str, socket: str) -> None:
    os.environ[_MARKER] = f"{os.getpid()} {rank} {stage} {socket}"


def ancestor_stage(marker: str, rank: int, socket: str) -> str | None:
    """STARTED or STEPPING, if a living ancestor reports the same rank to the same agent; else None."""
    try:
        pid, their_rank, stage, their_socket = marker.split(" ", 3)
        if int(pid) == os.getpid() or (int(their_rank), their_socket) != (rank, socket):
            return None
        os.kill(int(pid), 0)
    except (ValueError, OSError):
        return None
    return stage
