"""The trainer behind `gpuagent probe`: the same small job on every host, so that hosts can be compared."""

from __future__ import annotations

import argparse

import torch

import stallwatch as sw

from . import SceneStream, SetLoop, SetModelConfig, TrainConfig

_WARM_UP_PASSES = 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m stallwatch.reference.probe", description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")

    with sw.span("training_preparation"):
        loop = SetLoop(SetModelConfig(), TrainConfig(total_steps=options.steps, log_every=0, device=options.device))
        # The first passes load kernels and grow the allocator, which says nothing of the host's pace.
        stream = SceneStream(seed=1)
        for _ in range(_WARM_UP_PASSES):
            loop.trainer.step(*next(stream))["loss_bundle"]["total"].backward()
        loop.optimizer.zero_grad()
    loop.train()


if __name__ == "__main__":
    main()
