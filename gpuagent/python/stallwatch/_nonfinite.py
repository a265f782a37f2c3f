"""Skips the batches whose loss or gradients are NaN or infinite."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import _process, _timers
from ._session import session


class NonFiniteGuard:
    """Decides, for all ranks of a process group at once, whether to skip an update."""

    def __init__(self, max_skips: int = 3, *, group: Any = None) -> None:
        if max_skips < 1:
            raise ValueError(f"max_skips must be at least 1, not {max_skips!r}")
        self.max_skips = max_skips
        self.consecutive_skips = 0
        self.total_skips = 0
        self._group = group

    def should_skip(self, loss: Any, *more: Any) -> bool:
        """Whether the loss, or anything in more, is non-finite on any rank. If so, the open step is lost progress.

        Every rank must call it once a step, after the backward pass. more may hold numbers and tensors, such as a
        gradient norm, and models, optimizers or parameters, whose gradients are checked. It raises RuntimeError
        instead of skipping for the max_skips-th time in a row.
        """
        values = list(_values((loss, *more)))
        here = not _all_finite(values)
        if not self._on_any_rank(here, values):
            self.consecutive_skips = 0
            return False

        self.consecutive_skips += 1
        self.total_skips += 1
        session.skip_step()
        abort = self.consecutive_skips >= self.max_skips
        name = "nonfinite_abort" if abort else "nonfinite_skip"
        _timers.event(name, in_a_row=self.consecutive_skips, on_this_rank=here)
        if abort:
            raise RuntimeError(f"the loss or gradients were non-finite in {self.consecutive_skips} steps in a row")
        return True

    def _on_any_rank(self, here: bool, values: list[Any]) -> bool:
        distributed = _process.process_group()
        if distributed is None:
            return here
        # get_backend says "undefined" after a bare init_process_group(). This reads like "cpu:gloo,cuda:nccl".
        served = [entry.partition(":")[0] for entry in str(distributed.get_backend_config(self._group)).split(",")]
        devices = (value.device for value in values if hasattr(value, "detach") and value.device.type in served)
        device = "cpu" if "cpu" in served else next(devices, served[0])
        flag = sys.modules["torch"].tensor([float(here)], device=device)
        distributed.all_reduce(flag, op=distributed.ReduceOp.MAX, group=self._group)
        return bool(flag.item())


def _values(things: Iterable[Any]) -> Iterator[Any]:
    torch: Any = sys.modules.get("torch")
    for thing in things:
        if thing is None:
            continue
        if torch is not None and isinstance(thing, torch.nn.Parameter):
            yield from _values([thing.grad])
        elif torch is not None and isinstance(thing, torch.Tensor):
            yield thing
        elif hasattr(thing, "parameters"):
            yield from _values(parameter.grad for parameter in thing.parameters())
        elif hasattr(thing, "param_groups"):
            yield from _values(parameter.grad for group in thing.param_groups for parameter in group["params"])
        elif isinstance(thing, Mapping):
            yield from _values(thing.values())
        elif isinstance(thing, Iterable) and not isinstance(thing, str) and getattr(thing, "ndim", None) != 0:
            yield from _values(thing)
        else:
            yield float(thing)


def _all_finite(values: list[Any]) -> bool:
    """It waits once for each device, however many tensors there are."""
    extremes: dict[Any, list[Any]] = {}
    for value in values:
        if isinstance(value, float):
            if not math.isfinite(value):
                return False
            continue
        tensor = _dense(value)
        if tensor.numel():
            # The least and greatest elements show any NaN or infinity, and take no memory to find.
            extremes.setdefault(tensor.device, []).extend(tensor.aminmax())
    return all(sys.modules["torch"].stack(scalars).isfinite().all() for scalars in extremes.values())


def _dense(tensor: Any) -> Any:
    tensor = tensor.detach()
    if hasattr(tensor, "to_local"):  # This rank's shard; the other ranks check theirs.
        tensor = tensor.to_local()
    if tensor.is_sparse:
        tensor = tensor.coalesce().values()
    return tensor.abs() if tensor.is_complex() else tensor
