"""What timing costs a trainer. Run it as: gpuagent run -- python gpuagent/python/benchmarks/overhead.py

Four processes train the same model and take turns, one step each in a shuffled order, so that all meet the same load.
Two are untimed, and their difference is the noise. All four are restarted for each trial, because a process's memory
layout alone can change its pace.
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

MODES = ("untimed", "control", "explicit", "automatic")
WARM_UP_STEPS = 5


def make_step(options: argparse.Namespace) -> Callable[[], None]:
    import torch

    import stallwatch as sw

    torch.manual_seed(0)
    torch.set_num_threads(1)
    layers = (torch.nn.TransformerEncoderLayer(options.width, 2, 4 * options.width) for _ in range(options.layers))
    model = torch.nn.Sequential(*layers).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters())
    rows: Any = [torch.randn(options.tokens, options.width)] * (options.steps + WARM_UP_STEPS)
    loader = torch.utils.data.DataLoader(rows, batch_size=None)
    batches = iter(sw.batches(loader) if options.mode == "explicit" else loader)

    def plain() -> None:
        model(next(batches).to(options.device)).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    def explicit() -> None:
        batch = next(batches)
        with sw.step(tokens=options.tokens):
            with sw.phase("forward"):
                loss = model(batch.to(options.device)).square().mean()
            with sw.phase("backward"):
                loss.backward()
            with sw.phase("optimizer_step"):
                optimizer.step()
                optimizer.zero_grad()
            sw.metric("loss", loss)

    def step() -> None:
        (explicit if options.mode == "explicit" else plain)()
        if options.device != "cpu":
            torch.cuda.synchronize(options.device)

    return step


def work(options: argparse.Namespace) -> None:
    step = make_step(options)
    for _ in sys.stdin:
        began = time.perf_counter()
        step()
        print(time.perf_counter() - began, time.process_time() - time.thread_time(), flush=True)


def trial(options: argparse.Namespace, rng: random.Random) -> dict[str, list[tuple[float, float]]]:
    """For each mode and step: its seconds, and the CPU seconds that other threads have used so far."""
    workers = {}
    for rank, mode in enumerate(MODES):
        env = {**os.environ, "RANK": str(rank), "OMP_NUM_THREADS": "1"}
        if mode in ("untimed", "control"):
            del env["STALLWATCH_SOCKET"]
        command = [sys.executable, *sys.argv, "--mode", mode]
        workers[mode] = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    samples: dict[str, list[tuple[float, float]]] = {mode: [] for mode in MODES}
    for _ in range(WARM_UP_STEPS + options.steps):
        for mode in rng.sample(MODES, len(MODES)):
            worker = workers[mode]
            assert worker.stdin is not None
            assert worker.stdout is not None
            worker.stdin.write(b"\n")
            seconds, behind = map(float, worker.stdout.readline().split())
            samples[mode].append((seconds, behind))
    for worker in workers.values():
        worker.communicate()
    return {mode: steps[WARM_UP_STEPS:] for mode, steps in samples.items()}


def compare(options: argparse.Namespace) -> None:
    rng = random.Random(0)
    trials = [trial(options, rng) for _ in range(options.trials)]
    step = statistics.median(seconds for samples in trials for seconds, _ in samples["untimed"])
    print(f"untimed step: {step * 1e3:.2f} ms")
    for mode in MODES[1:]:
        added = [statistics.median(a[0] - b[0] for a, b in zip(t[mode], t["untimed"])) for t in trials]
        behind = statistics.mean((t[mode][-1][1] - t[mode][0][1]) / (options.steps - 1) for t in trials)
        mean, error = statistics.mean(added), statistics.stdev(added) / len(added) ** 0.5
        print(
            f"{mode:10} {mean * 1e6:+7.0f} us a step ({mean / step:+.2%}, standard error {error / step:.2%}); "
            f"other threads {behind * 1e6:.0f} us"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"width": 256, "layers": 4, "tokens": 128, "steps": 100, "trials": 8}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--mode", choices=MODES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.mode:
        work(options)
    elif not os.environ.get("STALLWATCH_SOCKET"):
        parser.error("run this under gpuagent run")
    elif min(options.steps, options.trials) < 2:
        parser.error("--steps and --trials must be at least 2")
    else:
        compare(options)


if __name__ == "__main__":
    main()
