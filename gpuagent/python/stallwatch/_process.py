"""What this process is: a trainer, or a trainer's helper."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, NamedTuple

# A process that reports leaves "pid rank stage socket" here, for its children to find.
_MARKER = "STALLWATCH_REPORTER"
STARTED = "started"
STEPPING = "stepping"


def process_group() -> Any:
    """torch.distributed, if the trainer has set it up; else None."""
    distributed = sys.modules.get("torch.distributed")
    ready = getattr(distributed, "is_initialized", None)
    return distributed if ready is not None and ready() else None


def versions() -> dict[str, str]:
    """Python's and, if the trainer has imported it, PyTorch's and that of the CUDA that it was built for."""
    torch = sys.modules.get("torch")
    known = {
        "python": sys.version.split()[0],
        "torch": getattr(torch, "__version__", None),
        "cuda": getattr(getattr(torch, "version", None), "cuda", None),
    }
    return {name: str(version) for name, version in known.items() if version}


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


class Ancestor(NamedTuple):
    pid: int
    rank: int
    stage: str


def living_ancestor(marker: str, socket: str) -> Ancestor | None:
    """The one that left the marker, if it reports to the same agent."""
    try:
        pid, rank, stage, their_socket = marker.split(" ", 3)
        if int(pid) == os.getpid() or their_socket != socket:
            return None
        os.kill(int(pid), 0)
        return Ancestor(int(pid), int(rank), stage)
    except (ValueError, OSError):
        return None


def launchers_rank(socket: str, launcher: int, proposal: int | None = None) -> int | None:
    """The rank whose attempt a launcher's own records begin. It and its children propose theirs, and the first wins.

    The RANK that a launcher inherited may be none of its children's. A link beside the socket holds the answer.
    """
    link = f"{socket}.{launcher}.rank"
    if proposal is not None:
        with contextlib.suppress(OSError):
            os.symlink(str(proposal), link)
    try:
        return int(os.readlink(link))
    except (ValueError, OSError):
        return None
