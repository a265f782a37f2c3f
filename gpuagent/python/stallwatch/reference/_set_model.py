"""A set-prediction model whose stages can be run, cached and timed one by one."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ._scenes import MAX_PATHS, POINT_FEATURES


@dataclass
class SetModelConfig:
    """The model's shape. It proposes n_slots paths for each query."""

    d_model: int = 64
    n_heads: int = 4
    n_layers: int = 2
    n_slots: int = 8

    def __post_init__(self) -> None:
        if self.d_model % self.n_heads or self.n_slots < MAX_PATHS:
            raise ValueError(f"n_heads must divide d_model, and n_slots must be at least {MAX_PATHS}")


class SetModel(nn.Module):
    """Encodes a scene, modulates it for a transmitter, and decodes a set of paths for a receiver."""

    def __init__(self, config: SetModelConfig | None = None) -> None:
        super().__init__()
        config = config or SetModelConfig()
        self.config = config
        width, heads, layers = config.d_model, config.n_heads, range(config.n_layers)
        self.encoder = nn.Sequential(
            nn.Linear(POINT_FEATURES, width),
            *(nn.TransformerEncoderLayer(width, heads, 2 * width, dropout=0.0, batch_first=True) for _ in layers),
        )
        self.modulator = nn.Sequential(nn.Linear(3, width), nn.GELU(), nn.Linear(width, 2 * width))
        self.slots = nn.Parameter(torch.randn(config.n_slots, width))
        self.receiver = nn.Linear(3, width)
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(width, heads, 2 * width, dropout=0.0, batch_first=True) for _ in layers
        )
        self.head = nn.Linear(width, 3)

    def scene_encode(self, points: Tensor) -> Tensor:
        """One scene's points as tokens."""
        tokens: Tensor = self.encoder(points[None])[0]
        return tokens

    def tx_modulate(self, tokens: Tensor, transmitter: Tensor) -> Tensor:
        """A scene's tokens, scaled and shifted for one transmitter."""
        scale, shift = torch.chunk(self.modulator(transmitter), 2)
        return tokens * (1 + scale) + shift

    def decode(self, memory: Tensor, receivers: Tensor) -> Tensor:
        """For each query, slots that have attended to its modulated scene."""
        slots: Tensor = self.slots + self.receiver(receivers)[:, None]
        for layer in self.decoder:
            slots = layer(slots, memory)
        return slots

    def project(self, slots: Tensor) -> dict[str, Tensor]:
        """Each slot's logit of being a path, its delay and its gain."""
        return dict(zip(("exists", "delay", "gain"), self.head(slots).float().unbind(-1)))
