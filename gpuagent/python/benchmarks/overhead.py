"""What timing costs a trainer. Run it as: gpuagent run -- python gpuagent/python/benchmarks/overhead.py

Four processes train the same model and take turns, one step each in a shuffled order, so that all meet the same load.
Two are untimed, and their difference is the noise. All four are restarted for each trial, because a process's memory
layout alone can change its pace.

On a shared host, use --ballast-ms with a tiny model. The step is then padded with products of large matrices, which
empty the caches as real work does, and whose own varying time is left out. Its CPU time then shows the cost plainly.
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
from typing import Any, NamedTuple

MODES = ("untimed", "control", "explicit", "automatic")
WARM_UP_STEPS = 5


class Sample(NamedTuple):
    """One step's seconds, and two running totals."""

    wall: float
    cpu: float  # Of the stepping thread.
    clock: float
    other_threads_cpu: float


class Ballast:
    """Work of a set length. It keeps by how much it has run over, to be taken off the step."""

    def __init__(self, seconds: float) -> None:
        import torch

        self.excess_wall = self.excess_cpu = 0.0
        self._seconds = seconds
        self._matrix = torch.randn(2048, 2048)

    def run(self, *_: object) -> None:
        began, began_cpu = time.perf_counter(), time.thread_time()
        while time.thread_time() - began_cpu < self._seconds:
            self._matrix[:8] @ self._matrix
        self.excess_wall += time.perf_counter() - began - self._seconds
        self.excess_cpu += time.thread_time() - began_cpu - self._seconds


def make_step(options: argparse.Namespace, ballast: Ballast) -> Callable[[], None]:
    import torch

    import stallwatch as sw

    torch.manual_seed(0)
    torch.set_num_threads(1)
    layers = (torch.nn.TransformerEncoderLayer(options.width, 2, 4 * options.width) for _ in range(options.layers))
    model = torch.nn.Sequential(*layers).to(options.device)
    optimizer = torch.optim.AdamW(model.parameters())
    if options.ballast_ms:  # A third in each phase.
        model.register_forward_hook(ballast.run)
        next(model.parameters()).register_hook(ballast.run)
        optimizer.register_step_pre_hook(ballast.run)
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
    ballast = Ballast(options.ballast_ms / 3e3)
    step = make_step(options, ballast)
    for _ in sys.stdin:
        began, began_cpu = time.perf_counter() - ballast.excess_wall, time.thread_time() - ballast.excess_cpu
        step()
        wall = time.perf_counter() - ballast.excess_wall - began
        cpu = time.thread_time() - ballast.excess_cpu - began_cpu
        print(*Sample(wall, cpu, time.perf_counter(), time.process_time() - time.thread_time()), flush=True)


def trial(options: argparse.Namespace, rng: random.Random) -> dict[str, list[Sample]]:
    workers = {}
    for rank, mode in enumerate(MODES):
        env = {**os.environ, "RANK": str(rank), "OMP_NUM_THREADS": "1"}
        if mode in ("untimed", "control"):
            del env["STALLWATCH_SOCKET"]
        command = [sys.executable, *sys.argv, "--mode", mode]
        workers[mode] = subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    samples: dict[str, list[Sample]] = {mode: [] for mode in MODES}
    for _ in range(WARM_UP_STEPS + options.steps):
        for mode in rng.sample(MODES, len(MODES)):
            worker = workers[mode]
            assert worker.stdin is not None
            assert worker.stdout is not None
            worker.stdin.write(b"\n")
            samples[mode].append(Sample(*map(float, worker.stdout.readline().split())))
    for worker in workers.values():
        worker.communicate()
    return {mode: steps[WARM_UP_STEPS:] for mode, steps in samples.items()}


def added(trials: list[dict[str, list[Sample]]], mode: str, field: str) -> str:
    """What a mode adds to an untimed step, with its standard error over the trials."""
    step = statistics.median(getattr(sample, field) for t in trials for sample in t["untimed"])
    medians = [
        statistics.median(getattr(a, field) - getattr(b, field) for a, b in zip(t[mode], t["untimed"])) for t in trials
    ]
    mean = statistics.mean(medians)
    error = statistics.stdev(medians) / len(medians) ** 0.5
    return f"{field} {mean * 1e6:+.0f} us ({mean / step:+.2%} ± {error / step:.2%})"


def other_threads(trials: list[dict[str, list[Sample]]], mode: str) -> str:
    """The other threads wake by the clock, whether or not it is their process's turn."""
    ends = [(t[mode][0], t[mode][-1]) for t in trials]
    share = statistics.mean((b.other_threads_cpu - a.other_threads_cpu) / (b.clock - a.clock) for a, b in ends)
    return f"other threads {share:.2%} of a core"


def compare(options: argparse.Namespace) -> None:
    rng = random.Random(0)
    trials = [trial(options, rng) for _ in range(options.trials)]
    step = statistics.median(sample.cpu for samples in trials for sample in samples["untimed"])
    print(f"untimed step: {step * 1e3:.2f} ms of CPU time")
    for mode in MODES[1:]:
        print(f"{mode:10} {added(trials, mode, 'wall')}; {added(trials, mode, 'cpu')}; {other_threads(trials, mode)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"width": 256, "layers": 4, "tokens": 128, "steps": 100, "trials": 8, "ballast-ms": 0}.items():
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
