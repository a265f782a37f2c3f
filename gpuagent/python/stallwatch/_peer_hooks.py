"""Measures how long a rank waits for its peers inside the forward pass.

DDP broadcasts buffers there, and FSDP gathers each layer's parameters. The wait would pass for the rank's own work.
"""

from __future__ import annotations

import functools
from typing import Any

from ._safety import compiling
from ._session import session
from ._wrapping import Ends, WhenImported, around, wrap

# A module, a class in it or None, and the function that waits. A release that lacks one is not measured there.
_WAITS = (
    ("torch.nn.parallel.distributed", "DistributedDataParallel", "_pre_forward"),
    ("torch.distributed.fsdp._runtime_utils", None, "_pre_forward_unshard"),
    ("torch.distributed.fsdp._fully_shard._fsdp_param_group", "FSDPParamGroup", "pre_forward"),
    ("torch.distributed._composable.fsdp._fsdp_param_group", "FSDPParamGroup", "pre_forward"),
)


def attach(when_imported: WhenImported) -> None:
    for module, class_name, function in _WAITS:
        when_imported(module, functools.partial(_wrap_wait, class_name, function))


def _wrap_wait(class_name: str | None, function: str, module: Any) -> None:
    owner = module if class_name is None else getattr(module, class_name, None)
    if hasattr(owner, function):
        wrap(owner, function, around(_wait_begins))


def _wait_begins(*_: object) -> Ends | None:
    step = session.step
    if step is None or not session.active or not session.on_step_thread() or compiling():
        return None
    start = session.gpu.mark()

    def ends(*_: object) -> None:
        end = session.gpu.mark()
        if start is not None and end is not None:
            step.peer_waits.append((start, end))

    return ends
