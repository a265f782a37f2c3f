"""A small decoder-only language model, generated text for it, and its trainer."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

import stallwatch as sw

from ._loop import GuardedLoop, Stream, TrainConfig


@dataclass
class ModelConfig:
    """The model's shape. Each of the n_kv_heads serves n_heads / n_kv_heads query heads."""

    vocab_size: int = 256
    max_seq_len: int = 128
    d_model: int = 128
    n_layers: int = 2
    n_heads: int = 4
    n_kv_heads: int = 2
    dropout: float = 0.1

    def __post_init__(self) -> None:
        if self.d_model % self.n_heads or self.n_heads % self.n_kv_heads:
            raise ValueError("n_heads must divide d_model, and n_kv_heads must divide n_heads")


class _Block(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.d_model
        self.head_width = width // config.n_heads
        self.heads = [config.n_heads, config.n_kv_heads, config.n_kv_heads]
        self.queries_per_key = config.n_heads // config.n_kv_heads
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, sum(self.heads) * self.head_width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.project(self.norm(x)).unflatten(-1, (-1, self.head_width)).transpose(1, 2)
        query, key, value = heads.split(self.heads, dim=1)
        key = key.repeat_interleave(self.queries_per_key, dim=1)
        value = value.repeat_interleave(self.queries_per_key, dim=1)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.dropout(self.merge(attended.transpose(1, 2).flatten(2)))
        return torch.add(x, self.dropout(self.mlp(x)))


class LanguageModel(nn.Module):
    """Predicts each next token."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.tokens = nn.Embedding(config.vocab_size, config.d_model)
        self.positions = nn.Embedding(config.max_seq_len, config.d_model)
        self.blocks = nn.Sequential(*(_Block(config) for _ in range(config.n_layers)))
        self.head = nn.Sequential(nn.LayerNorm(config.d_model), nn.Linear(config.d_model, config.vocab_size))

    def forward(self, x: Tensor, targets: Tensor | None = None) -> tuple[Tensor, Tensor | None]:
        """The logits and, given targets, the mean cross-entropy."""
        logits = self.head(self.blocks(self.tokens(x) + self.positions.weight[: x.shape[1]]))
        if targets is None:
            return logits, None
        return logits, functional.cross_entropy(logits.flatten(0, 1).float(), targets.flatten())


class SyntheticStream(Stream):
    """Generated (inputs, targets) in which each token is one or two above the last, so the best loss is ln 2."""

    def __init__(self, vocab_size: int, batch_size: int, seq_len: int, seed: int = 0) -> None:
        super().__init__(seed)
        self.vocab_size = vocab_size
        self.batch_size = batch_size
        self.seq_len = seq_len

    def generate(self, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        first = torch.randint(self.vocab_size, (self.batch_size, 1), generator=generator)
        rises = torch.randint(1, 3, (self.batch_size, self.seq_len + 1), generator=generator)
        text = (first + rises.cumsum(1)) % self.vocab_size
        return text[:, :-1], text[:, 1:]


class Trainer(GuardedLoop):
    """The guarded loop around a LanguageModel. Without a stream it makes one from the two configs."""

    def __init__(self, model_config: ModelConfig, config: TrainConfig, stream: Stream | None = None) -> None:
        if config.seq_len > model_config.max_seq_len:
            raise ValueError(f"seq_len {config.seq_len} exceeds the model's max_seq_len {model_config.max_seq_len}")
        torch.manual_seed(config.seed)
        stream = stream or SyntheticStream(model_config.vocab_size, config.batch_size, config.seq_len, config.seed)
        super().__init__(LanguageModel(model_config), config, stream)
        torch.manual_seed(config.seed + 1 + self._rank)  # The ranks share their weights, but not their dropout.

    def loss(self, batch: tuple[Tensor, Tensor]) -> Tensor:
        sw.metric("tokens", batch[0].numel())
        with sw.phase("forward"), self.autocast():
            loss: Tensor = self.model(batch[0].to(self.device), targets=batch[1].to(self.device))[1]
        return loss
