"""Behind `gpuagent probe --verify`: holds our timing against the PyTorch profiler's, on this host's own device."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import torch

from . import _known_work, _profiled

_WARM_UP_STEPS = 3
# A phase may differ by a share of itself and a share of the step. The profiler leaves out the gaps between kernels.
_PHASE_TOLERANCE = 0.05
_STEP_TOLERANCE = 0.03
_MOST_OVERHEAD = 0.01


class TrainerError(Exception):
    pass


class Trainer:
    """A process that does the known work, and the records that it sends. An empty timing means none."""

    def __init__(self, timing: str, style: str, device: str, rows: int, cleanup: contextlib.ExitStack) -> None:
        self.timing = timing
        self.title = f"{timing} timing, {style} steps" if timing else "untimed"
        self.seconds: list[float] = []
        self.records: list[dict[str, Any]] = []
        self.digest = ""
        self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sw", dir="/tmp")))
        self._listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self._reader = threading.Thread(target=self._read, daemon=True)
        env = {name: value for name, value in os.environ.items() if not name.startswith("STALLWATCH_")}
        if timing:
            self._listener.bind(str(self._folder / "socket"))
            self._listener.listen()
            self._reader.start()
            env.update(STALLWATCH_SOCKET=str(self._folder / "socket"), STALLWATCH_TIMING=timing)
        self._errors = cleanup.enter_context((self._folder / "errors").open("w"))
        command = [sys.executable, "-m", _known_work.__name__, device, str(rows), style]
        self._process = subprocess.Popen(
            command,
            cwd=self._folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            bufsize=0,
        )
        cleanup.callback(self._process.wait)
        cleanup.callback(self._process.kill)

    def _read(self) -> None:
        with contextlib.suppress(OSError), self._listener.accept()[0] as connection:
            self.records.extend(map(json.loads, connection.makefile("rb")))

    def _ask(self, request: bytes) -> str:
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(request + b"\n")
        answer = self._process.stdout.readline().decode().strip()
        if not answer:
            raise self._failure()
        return answer

    def _failure(self) -> TrainerError:
        return TrainerError(f"the trainer ({self.title}) ended with status {self._process.wait()}:\n{self.errors()}")

    def errors(self) -> str:
        return (self._folder / "errors").read_text(errors="replace")

    def step(self) -> None:
        self.seconds.append(float(self._ask(b"step")))

    def finish(self) -> None:
        self.digest = self._ask(b"profile")
        if self._process.wait():
            raise self._failure()
        if self.timing:
            self._reader.join(5)

    def lengths(self, kind: str, name: str) -> list[float]:
        found = [record for record in self.records if (record["kind"], record["name"]) == (kind, name)]
        return [(record["end_ns"] - record["start_ns"]) / 1e9 for record in found]

    def trace(self) -> list[dict[str, Any]]:
        return list(json.loads((self._folder / _known_work.TRACE_FILE).read_text())["traceEvents"])


class Checks:
    """Prints each check, and counts the misses."""

    def __init__(self) -> None:
        self.misses = 0

    def show(self, name: str, text: str, holds: bool | None) -> None:
        """holds is None for a figure that is not judged."""
        self.misses += holds is False
        print(f"  {'-' if holds is None else 'ok' if holds else 'MISS':4} {name:15} {text}")


def _check_phases(checks: Checks, trainer: Trainer, on_gpu: bool) -> None:
    events = trainer.trace()
    profiled = {name: _profiled.seconds_of(events, name, on_gpu) for name in _known_work.PHASES}
    step = sum(statistics.median(lengths or [0]) for lengths in profiled.values())
    for name, lengths in profiled.items():
        timed = trainer.lengths("phase", name)[-_known_work.PROFILED_STEPS :]
        if not timed or not any(lengths):
            checks.show(name, "the profiler recorded nothing" if timed else "it was not timed", False)
            continue
        theirs = statistics.median(lengths)
        ours = theirs + statistics.median(a - b for a, b in zip(timed, lengths))  # Step by step, since steps vary.
        allowed = _PHASE_TOLERANCE * theirs + _STEP_TOLERANCE * step
        text = f"{ours * 1e3:.2f} ms, profiler {theirs * 1e3:.2f} ms: "
        text += f"{(ours - theirs) * 1e3:+.2f} ms, of {allowed * 1e3:.2f} allowed"
        checks.show(name, text, abs(ours - theirs) <= allowed)


def _check_overhead(checks: Checks, trainer: Trainer, untimed: Trainer, on_gpu: bool) -> None:
    step = statistics.median(untimed.seconds[_WARM_UP_STEPS:])
    added = [(timed - plain) / step for timed, plain in zip(trainer.seconds, untimed.seconds)][_WARM_UP_STEPS:]
    overhead = statistics.median(added)
    # The standard error of a median, from the median deviation, which a few slow steps do not inflate.
    error = 1.86 * statistics.median(abs(share - overhead) for share in added) / len(added) ** 0.5
    is_judged = on_gpu and trainer.timing == "events"
    text = f"{overhead:+.2%} of a {step * 1e3:.0f} ms step, standard error {error:.2%}"
    checks.show("overhead", text, overhead - 2 * error <= _MOST_OVERHEAD if is_judged else None)


def _check(checks: Checks, trainer: Trainer, untimed: Trainer, on_gpu: bool) -> None:
    print(f"{trainer.title}:")
    taken = len(trainer.seconds) + _known_work.PROFILED_STEPS
    seen = len(trainer.lengths("span", "step"))
    checks.show("steps", f"{seen} of {taken}, with loader workers forked between them", seen == taken)
    _check_phases(checks, trainer, on_gpu)
    same = trainer.digest == untimed.digest
    checks.show("weights", "bit for bit those of the untimed run" if same else "unlike the untimed run's", same)
    for line in trainer.errors().splitlines():
        if line.startswith("stallwatch:"):
            checks.show("message", line, False)
    _check_overhead(checks, trainer, untimed, on_gpu)


def verify(device: str, steps: int) -> int:
    """Return the number of misses."""
    on_gpu = device != "cpu"
    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name(device) if on_gpu else 'the CPU'}", flush=True)
    torch.set_num_threads(1)
    rows = _known_work.rows_for(device)
    torch.cuda.empty_cache()
    checks = Checks()
    with contextlib.ExitStack() as cleanup:
        setups = (("", "automatic"), ("sync", "explicit"), ("events", "automatic"))
        trainers = [Trainer(timing, style, device, rows, cleanup) for timing, style in setups]
        # They take turns, so that all meet the same load and the same clocks.
        for _ in range(_WARM_UP_STEPS + steps):
            for trainer in random.sample(trainers, len(trainers)):
                trainer.step()
        for trainer in trainers:
            trainer.finish()
        for trainer in trainers[1:]:
            _check(checks, trainer, trainers[0], on_gpu)
    if not on_gpu:
        print("Not checked, since there is no GPU: CUDA events, waiting for a stream, and forking with CUDA in use.")
        print("Both modes read the host's clock here, and the overhead is not judged.")
    return checks.misses


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m stallwatch.reference.verify", description=__doc__)
    parser.add_argument("--steps", type=int, default=50)
    options = parser.parse_args()
    if options.steps < 1:
        parser.error("--steps must be at least 1")
    try:
        misses = verify("cuda" if torch.cuda.is_available() else "cpu", options.steps)
    except TrainerError as error:
        print(f"MISS: {error}")
        sys.exit(1)
    print(f"Missed: {misses}." if misses else "Every check that was made holds.")
    sys.exit(1 if misses else 0)


if __name__ == "__main__":
    main()
