"""Generated radio scenes. The task is to predict the set of paths from a transmitter to a receiver."""

from __future__ import annotations

from typing import Any

import torch

from ._loop import Stream

MAX_PATHS = 6
POINT_FEATURES = 4

_SCENES = 16
_POINTS = 256


class SceneStream(Stream):
    """Yields (batch, gt) with scenes x transmitters x receivers queries.

    A scene is a cloud of points, each a position and a reflectivity. Its first few points are mirrors, and each gives
    one path, whose delay is its length and whose gain falls with it.
    """

    def __init__(self, scenes: int = 2, transmitters: int = 3, receivers: int = 8, seed: int = 0) -> None:
        if not 1 <= scenes <= _SCENES or transmitters < 1 or receivers < 1:
            raise ValueError(f"a batch needs 1 to {_SCENES} scenes, a transmitter and a receiver")
        super().__init__(seed)
        self._shape = scenes, transmitters, receivers
        generator = torch.Generator().manual_seed(seed)
        self._points = torch.rand(_SCENES, _POINTS, POINT_FEATURES, generator=generator)
        self._mirrors = torch.randint(1, MAX_PATHS + 1, (_SCENES,), generator=generator)
        self._points[..., 3] = (1 + self._points[..., 3]) / 2 * (torch.arange(_POINTS) < self._mirrors[:, None])

    def generate(self, generator: torch.Generator) -> tuple[dict[str, Any], dict[str, Any]]:
        scenes, transmitters, receivers = self._shape
        scene = torch.randperm(_SCENES, generator=generator)[:scenes].repeat_interleave(transmitters * receivers)
        tx = torch.rand(scenes * transmitters, 3, generator=generator).repeat_interleave(receivers, dim=0)
        rx = torch.rand(len(scene), 3, generator=generator)

        mirrors = self._points[scene, :MAX_PATHS]
        delay = (mirrors[..., :3] - tx[:, None]).norm(dim=-1) + (mirrors[..., :3] - rx[:, None]).norm(dim=-1)
        batch = {"scene_id": scene.tolist(), "points": self._points[scene], "tx_xyz_norm": tx, "rx_xyz_norm": rx}
        return batch, {"delay": delay, "gain": mirrors[..., 3] / (1 + delay), "count": self._mirrors[scene].tolist()}
