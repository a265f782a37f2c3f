"""One timed forward pass of the set model, and the guarded loop around it."""

from __future__ import annotations

import time
from collections.abc import Hashable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

import stallwatch as sw

from ._loop import GuardedLoop, Stream, TrainConfig
from ._matching import assign
from ._scenes import SceneStream
from ._set_model import SetModel, SetModelConfig


class _Laps:
    """Back-to-back timings, each taken once the device has drained."""

    def __init__(self, device: torch.device) -> None:
        self.seconds: dict[str, float] = {}
        self._device = device
        self._last = self._now()

    def end(self, name: str) -> None:
        start = self._last
        self._last = self._now()
        self.seconds[name] = self._last - start

    def _now(self) -> float:
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        return time.monotonic()


class SetTrainer:
    """Runs a SetModel from batch to loss. With cache, a batch encodes each scene and modulates each pair once."""

    def __init__(self, model: SetModel, *, cache: bool = True) -> None:
        self.model = model
        self.cache = cache

    def step(self, batch: dict[str, Any], gt: dict[str, Any]) -> dict[str, Any]:
        """Return predictions, matchings, loss_bundle, cache_counters and phase_times_s; stallwatch.record takes it.

        The counters are c_enc and c_txmod, the calls of the encoder and the modulator, and u, p and q, the batch's
        scenes, (scene, transmitter) pairs and queries.
        """
        model = self.model
        device = model.slots.device
        laps = _Laps(device)
        scenes = list(batch["scene_id"])
        pairs = list(zip(scenes, map(tuple, batch["tx_xyz_norm"].tolist())))
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            scene_from = self._sources(scenes)
            encoded = {i: model.scene_encode(batch["points"][i].to(device)) for i in sorted(set(scene_from))}
            laps.end("scene_encode")
            pair_from = self._sources(pairs)
            transmitters = batch["tx_xyz_norm"].to(device)
            modulated = {i: model.tx_modulate(encoded[scene_from[i]], transmitters[i]) for i in sorted(set(pair_from))}
            memory = torch.stack([modulated[i] for i in pair_from])
            laps.end("tx_modulate")
            slots = model.decode(memory, batch["rx_xyz_norm"].to(device))
            laps.end("decoder")
            predictions = model.project(slots)
            laps.end("head")
        distances = sum((predictions[key][:, None] - gt[key].to(device)[..., None]).abs() for key in ("delay", "gain"))
        assert isinstance(distances, Tensor)
        matchings = _match(predictions["exists"], distances, gt["count"])
        laps.end("matching")
        loss_bundle = _set_loss(predictions["exists"], distances, matchings)
        laps.end("loss_construction")
        return {
            "predictions": predictions,
            "matchings": matchings,
            "loss_bundle": loss_bundle,
            "cache_counters": {
                "c_enc": len(encoded),
                "c_txmod": len(modulated),
                "u": len(set(scenes)),
                "p": len(set(pairs)),
                "q": len(scenes),
            },
            "phase_times_s": laps.seconds,
        }

    def _sources(self, keys: list[Any]) -> list[int]:
        """For each query, the query whose result it uses: the first with the same key, or without a cache itself."""
        first: dict[Hashable, int] = {}
        return [first.setdefault(key, index) if self.cache else index for index, key in enumerate(keys)]


def _match(exists: Tensor, distances: Tensor, counts: list[int]) -> list[list[int]]:
    """For each query, the slot of each true path. distances is indexed by query, path and slot."""
    # A diverged model must reach the guard as a non-finite loss, not fail here.
    costs = (distances - exists.sigmoid()[:, None]).detach().nan_to_num(0.0, 0.0, 0.0).tolist()
    return [assign(cost[:count]) for cost, count in zip(costs, counts)]


def _set_loss(exists: Tensor, distances: Tensor, matchings: list[list[int]]) -> dict[str, Tensor]:
    matched = [(query, path, slot) for query, slots in enumerate(matchings) for path, slot in enumerate(slots)]
    query, path, slot = torch.tensor(matched, dtype=torch.long, device=exists.device).reshape(-1, 3).unbind(1)
    is_path = torch.zeros_like(exists)
    is_path[query, slot] = 1.0
    existence = functional.binary_cross_entropy_with_logits(exists, is_path)
    regression = distances[query, path, slot].sum() / max(1, len(matched))
    return {"total": existence + regression, "existence": existence, "regression": regression}


class SetLoop(GuardedLoop):
    """The guarded loop around a SetModel."""

    def __init__(self, model_config: SetModelConfig, config: TrainConfig, stream: Stream | None = None) -> None:
        torch.manual_seed(config.seed)
        self.trainer = SetTrainer(SetModel(model_config))
        super().__init__(self.trainer.model, config, stream or SceneStream(seed=config.seed))

    def loss(self, batch: tuple[dict[str, Any], dict[str, Any]]) -> Tensor:
        result = self.trainer.step(*batch)
        sw.record(result)
        total: Tensor = result["loss_bundle"]["total"]
        return total
