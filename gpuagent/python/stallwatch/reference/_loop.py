"""A training loop with every guard in place."""

from __future__ import annotations

import abc
import math
import sys
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

import stallwatch as sw
from stallwatch.guards import Checkpoints, NonFiniteGuard

_DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


@dataclass
class TrainConfig:
    """How to train. Without ckpt_dir nothing is saved; a log_every or ckpt_every of 0 means never along the way."""

    total_steps: int = 100
    warmup_steps: int = 10
    batch_size: int = 8
    seq_len: int = 64
    grad_accum: int = 1
    lr: float = 3e-3
    weight_decay: float = 0.01
    grad_clip: float = 1.0
    max_skips: int = 3
    log_every: int = 10
    ckpt_every: int = 50
    keep_last: int = 2
    ckpt_dir: str | None = None
    device: str = "cpu"
    dtype: str = "float32"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.dtype not in _DTYPES:
            raise ValueError(f"dtype must be one of {', '.join(_DTYPES)}, not {self.dtype!r}")
        if self.grad_accum < 1:
            raise ValueError(f"grad_accum must be at least 1, not {self.grad_accum!r}")


def _rank_and_world_size() -> tuple[int, int]:
    return (dist.get_rank(), dist.get_world_size()) if dist.is_available() and dist.is_initialized() else (0, 1)


class Stream(abc.ABC):
    """Endless generated batches. Each depends only on the seed, the rank and the position, so a resume is exact."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.position = 0

    @abc.abstractmethod
    def generate(self, generator: torch.Generator) -> Any:
        """Make one batch, drawing all randomness from generator."""

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Any:
        rank, world_size = _rank_and_world_size()
        index = self.position * world_size + rank
        self.position += 1
        return self.generate(torch.Generator().manual_seed((self.seed * 1_000_003 + index) % 2**63))


class GuardedLoop(abc.ABC):
    """Trains a model with warm-up, accumulation, clipping, skips and checkpoints, on one rank or several."""

    def __init__(self, model: torch.nn.Module, config: TrainConfig, stream: Stream) -> None:
        self.config = config
        self.stream = stream
        self.device = torch.device(config.device)
        self.model = model.to(self.device)
        self.optimizer = torch.optim.AdamW(model.parameters(), config.lr, weight_decay=config.weight_decay)
        self.guard = NonFiniteGuard(config.max_skips)
        self.checkpoints = None if config.ckpt_dir is None else Checkpoints(config.ckpt_dir, config.keep_last)
        self.step = 0
        self._saved_step = 0
        self._rank, self._world_size = _rank_and_world_size()
        sw.configure(params=sum(parameter.numel() for parameter in model.parameters()))

    @abc.abstractmethod
    def loss(self, batch: Any) -> torch.Tensor:
        """Run the forward pass of one micro-batch, and report its phases."""

    @property
    def consecutive_skips(self) -> int:
        return self.guard.consecutive_skips

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.config.dtype == "bfloat16")

    def train(self) -> int:
        """Resume if there is a checkpoint, train to total_steps, save, and return the step reached."""
        if self.step == 0:
            self.maybe_resume()
        config = self.config
        batches = sw.batches(self.stream)
        self.model.train()
        while self.step < config.total_steps:
            micro_batches = [next(batches) for _ in range(config.grad_accum)]
            with sw.step(self.step + 1):
                loss = self._update(micro_batches)
            if loss is None:
                continue
            self.step += 1
            sw.metric("loss", loss)
            if config.log_every and self.step % config.log_every == 0 and self._rank == 0:
                print(f"step {self.step}: loss {loss.item():.4f}", file=sys.stderr)
            if config.ckpt_every and self.step % config.ckpt_every == 0:
                self.save()
        if self._saved_step != self.step:
            self.save()
        return self.step

    def learning_rate(self) -> float:
        """The next update's: a linear warm-up, then a cosine down to a tenth."""
        config = self.config
        if self.step < config.warmup_steps:
            return config.lr * (self.step + 1) / config.warmup_steps
        progress = (self.step - config.warmup_steps) / max(1, config.total_steps - config.warmup_steps)
        return config.lr * (0.55 + 0.45 * math.cos(math.pi * progress))

    def _update(self, micro_batches: list[Any]) -> torch.Tensor | None:
        """One optimizer update and its mean loss; None if it was skipped."""
        total = torch.zeros((), device=self.device)
        for batch in micro_batches:
            loss = self.loss(batch) / len(micro_batches)
            total += loss.detach()
            with sw.phase("backward"):
                if loss.requires_grad:
                    loss.backward()
        if self._world_size > 1:
            with sw.phase("all_reduce"):
                self._average_gradients()
        with sw.phase("optimizer_step"):
            norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), self.config.grad_clip)
            skip = self.guard.should_skip(total, norm)
            if not skip:
                for group in self.optimizer.param_groups:
                    group["lr"] = self.learning_rate()
                self.optimizer.step()
            self.optimizer.zero_grad()
        return None if skip else total

    def _average_gradients(self) -> None:
        parameters = list(self.model.parameters())
        flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
        dist.all_reduce(flat)
        for parameter, gradient in zip(parameters, (flat / self._world_size).split([p.numel() for p in parameters])):
            parameter.grad = gradient.view_as(parameter)

    def save(self) -> None:
        """Every rank calls it, and the first writes."""
        if self.checkpoints is None:
            return
        own = {"cpu": torch.get_rng_state()}
        if self.device.type == "cuda":
            own["cuda"] = torch.cuda.get_rng_state(self.device)
        random_states = [own] * self._world_size
        if self._world_size > 1:
            dist.all_gather_object(random_states, own)
        if self._rank == 0:
            state = {
                "format": 1,
                "model": self.model.state_dict(),
                "optimizer": self.optimizer.state_dict(),
                "random": random_states,
                "position": self.stream.position,  # Skips make it differ from the step.
            }
            self.checkpoints.save(self.step, state)
        if self._world_size > 1:
            with sw.span("checkpoint"):
                dist.barrier()
        self._saved_step = self.step

    def maybe_resume(self) -> bool:
        """Load the latest intact checkpoint, if there is one."""
        latest = None if self.checkpoints is None else self.checkpoints.load_latest()
        if latest is None:
            return False
        self.step, state = latest
        self._saved_step = self.step
        self.model.load_state_dict(state["model"])
        self.optimizer.load_state_dict(state["optimizer"])
        self.stream.position = state["position"]
        own = state["random"][self._rank % len(state["random"])]
        torch.set_rng_state(own["cpu"])
        if self.device.type == "cuda" and "cuda" in own:
            torch.cuda.set_rng_state(own["cuda"], self.device)
        return True
