"""Tells Stallwatch what only Hugging Face's Trainer knows: Trainer(..., callbacks=[StallwatchCallback()])."""

from __future__ import annotations

import os
from typing import Any

from transformers import TrainerCallback

from . import _hooks, _timers
from ._session import session

__all__ = ["StallwatchCallback"]

_LOGGED = ("loss", "grad_norm", "learning_rate", "eval_loss")


class StallwatchCallback(TrainerCallback):
    """Adds the Trainer's step numbers, tokens, logged loss, checkpoints and resumes to automatic timing."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        steps = _hooks.automatic_steps()
        if steps is not None:
            steps.token_argument = "input_ids"
        if state.global_step:
            _timers.event("resumed", step=state.global_step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        session.end_finished_step()
        session.continue_from(state.global_step)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        for name in _LOGGED:
            if logs and logs.get(name) is not None:
                _timers.metric(name, logs[name])

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.should_save:
            path = os.path.join(args.output_dir, f"checkpoint-{state.global_step}")
            _timers.event("checkpoint_saved", step=state.global_step, path=path)
