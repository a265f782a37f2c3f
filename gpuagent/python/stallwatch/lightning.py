"""Tells Stallwatch what only Lightning's Trainer knows: Trainer(callbacks=[StallwatchCallback()])."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _hooks, _timers
from ._safety import never_raises
from ._session import session

# Lightning comes under two names, and a Trainer refuses a callback made from the other.
if TYPE_CHECKING or "lightning" in sys.modules:
    from lightning.pytorch import Callback
elif "pytorch_lightning" in sys.modules or importlib.util.find_spec("lightning") is None:
    from pytorch_lightning import Callback
else:
    from lightning.pytorch import Callback

__all__ = ["StallwatchCallback"]


def _input_ids(batch: Any) -> int:
    return int(batch["input_ids"].numel()) if isinstance(batch, Mapping) and "input_ids" in batch else 0


class StallwatchCallback(Callback):
    """Adds the Trainer's step numbers, tokens and resumes to automatic timing.

    tokens counts the tokens of a batch. By default they are the elements of batch["input_ids"], if there is one.
    """

    def __init__(self, tokens: Callable[[Any], int] = _input_ids) -> None:
        self._tokens = tokens

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        if trainer.ckpt_path is not None:
            _timers.event("resumed", step=trainer.global_step, path=trainer.ckpt_path)

    def on_train_batch_start(self, trainer: Any, pl_module: Any, batch: Any, batch_idx: int) -> None:
        session.end_finished_step()
        session.continue_from(trainer.global_step)
        self._count_tokens(batch)

    @never_raises
    def _count_tokens(self, batch: Any) -> None:
        steps = _hooks.automatic_steps()
        if steps is not None:
            steps.tokens += int(self._tokens(batch))
