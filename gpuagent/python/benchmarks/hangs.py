"""Injects hangs into small jobs of two ranks, runs as many healthy ones, and counts what a server makes of them.

    python hangs.py --server URL --agent PATH [--each 8] [--at-once 8]

The jobs run on the CPU with gloo and mostly sleep. A hang counts as found if, within 25 s, the run is stalled, only the
right rank is blamed, and the text has the right function and line. A stopped process has no line to give.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import json
import multiprocessing
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

HANGS = ("reader", "worker", "collective", "native", "stopped")
HEALTHY = ("uneven_steps", "long_checkpoint", "long_evaluation", "slow_start", "slow_batches")
WITHIN_S = 25
GIVE_UP_S = 60
LONG_S = 26
STEPS = 40


def mark(folder: Path) -> None:
    """Notes the time, and the line after the caller's, where the hang is."""
    caller = sys._getframe(1)
    where = f"{caller.f_code.co_name} (hangs.py:{caller.f_lineno + 1})"
    (folder / "note").write_text(json.dumps({"at": time.time(), "where": where}))
    (folder / "note").rename(folder / "hung")


class Data:
    def __init__(self, folder: Path, hangs_at: int, waits: list[float]) -> None:
        self.folder, self.hangs_at, self.waits = folder, hangs_at, waits

    def __len__(self) -> int:
        return STEPS

    def __getitem__(self, index: int) -> float:
        if index == self.hangs_at:
            mark(self.folder)
            time.sleep(3600)
        time.sleep(self.waits[index])
        return 1.0


class SlowToSave:
    def __reduce__(self) -> tuple[Any, ...]:
        time.sleep(LONG_S)
        return int, ()


def disturb(kind: str, folder: Path, model: Any) -> None:
    import torch

    if kind == "reader":
        mark(folder)
        os.read(os.pipe()[0], 1)
    elif kind == "collective":
        mark(folder)
        torch.distributed.broadcast(torch.zeros(3), src=1 - torch.distributed.get_rank())
    elif kind == "native":
        mark(folder)
        ctypes.PyDLL(None).sleep(3600)  # PyDLL keeps the interpreter's lock.
    elif kind == "stopped":
        mark(folder)
        os.kill(os.getpid(), signal.SIGSTOP)
    elif kind == "long_checkpoint":
        torch.save({"model": model.state_dict(), "more": SlowToSave()}, folder / "model.pt")
    elif kind == "long_evaluation":
        with torch.no_grad():
            for _ in range(LONG_S):
                model(torch.ones(1))
                time.sleep(1)


def train(kind: str, seed: int, folder: Path, rank: int) -> None:
    import torch

    chance = random.Random(seed)
    culprit, at = seed % 2, chance.randrange(15, 35)
    is_culprit = rank == culprit
    if kind == "slow_start" and is_culprit:
        time.sleep(LONG_S)
    torch.distributed.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
    waits = [chance.choice((0, 0, 0, 0, 0, 0, 1, 6)) if kind == "slow_batches" else 0.0 for _ in range(STEPS)]
    data: Any = Data(folder, at if kind == "worker" and is_culprit else -1, waits)
    model: Any = torch.nn.Linear(1, 1, bias=False)
    for step, batch in enumerate(torch.utils.data.DataLoader(data, num_workers=int(kind == "worker"))):
        if step == at and is_culprit:
            disturb(kind, folder, model)
        loss = model(batch.float()).sum()
        time.sleep(min(chance.lognormvariate(-1.2, 1.4), 15) if kind == "uneven_steps" else chance.uniform(0.02, 0.2))
        loss.backward()
        torch.distributed.all_reduce(model.weight.grad)
        with torch.no_grad():
            model.weight -= 0.01 * model.weight.grad
        model.zero_grad()


def job(kind: str, seed: int, folder: Path) -> None:
    import torch  # noqa: F401 (once, for both ranks)

    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=train, args=(kind, seed, folder, rank)) for rank in range(2)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    sys.exit(any(process.exitcode for process in ranks))


class Trial(NamedTuple):
    kind: str
    passed: bool
    seconds: float
    text: str


def read_run(server: str, name: str) -> dict[str, Any]:
    with contextlib.suppress(urllib.error.HTTPError), urllib.request.urlopen(f"{server}/api/v1/runs/{name}") as reply:
        return dict(json.load(reply))
    return {}


def await_stall(server: str, name: str, kind: str, seed: int, folder: Path, agent: subprocess.Popen[bytes]) -> Trial:
    while not (folder / "hung").exists():
        if agent.poll() is not None:
            return Trial(kind, False, 0, "the job ended before its hang")
        time.sleep(0.2)
    hang = json.loads((folder / "hung").read_text())
    wanted = "is stopped" if kind == "stopped" else hang["where"]
    while True:
        stall = read_run(server, name).get("stall")
        seconds = time.time() - hang["at"]
        if stall or seconds > GIVE_UP_S:
            is_right = bool(stall and stall["ranks"] == [seed % 2] and wanted in stall["text"].split("; ")[0])
            return Trial(kind, is_right and seconds <= WITHIN_S, seconds, stall["text"] if stall else "not found")
        time.sleep(0.5)


def trial(options: argparse.Namespace, kind: str, seed: int) -> Trial:
    name = f"{kind}-{seed}-{os.getpid()}"
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        flags = ["--server", options.server, "--run", name, "--spool", str(folder / "spool"), "--gpus", "none"]
        command = [options.agent, "run", *flags, "--", sys.executable, __file__, "--job", kind, str(seed), place]
        environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True) as agent:
            if kind in HANGS:
                try:
                    result = await_stall(options.server, name, kind, seed, folder, agent)
                finally:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(agent.pid, signal.SIGKILL)
            else:
                status = agent.wait()
                run = read_run(options.server, name)
                is_sound = status == 0 and run["step_count"] > 0 and run["stall_count"] == 0
                result = Trial(kind, is_sound, run["wall_time_s"], f"{run['stall_count']} stalls, status {status}")
    print(*result, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server")
    parser.add_argument("--agent", default="gpuagent")
    parser.add_argument("--each", type=int, default=8, help="jobs of each kind")
    parser.add_argument("--at-once", type=int, default=8)
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        job(options.job[0], int(options.job[1]), Path(options.job[2]))
    plan = enumerate((HANGS + HEALTHY) * options.each)
    with ThreadPoolExecutor(options.at_once) as pool:
        # The seed's parity picks the rank, and changes from one round to the next.
        trials = list(pool.map(lambda entry: trial(options, entry[1], entry[0] + entry[0] // 10), plan))
    for kind in HANGS + HEALTHY:
        own = [t for t in trials if t.kind == kind]
        times = [t.seconds for t in own]
        passed = sum(t.passed for t in own)
        print(f"{kind}: {passed} of {len(own)}, median {statistics.median(times):.1f} s, most {max(times):.1f} s")


if __name__ == "__main__":
    main()
