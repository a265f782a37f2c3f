"""Runs scripts as gpuagent does, and keeps the records that they send."""

import json
import os
import socket
import subprocess
import sys
import textwrap
import threading
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def seconds(record):
    return (record["end_ns"] - record["start_ns"]) / 1e9


def _refuse(constant):
    raise AssertionError(f"a record holds {constant}")


class Run:
    def __init__(self, records, out="", err=""):
        self.records, self.out, self.err = records, out, err

    def find(self, kind, name=None, **fields):
        wanted = {"kind": kind, **({} if name is None else {"name": name}), **fields}
        found = [r for r in self.records if all(r.get(key) == value for key, value in wanted.items())]
        return sorted(found, key=lambda r: r["start_ns"])

    def steps(self, **fields):
        return self.find("span", "step", **fields)

    def numbers(self, **fields):
        return [step["step"] for step in self.steps(**fields)]

    def values(self, name, **fields):
        return [metric["value"] for metric in self.find("metric", name, **fields)]

    def category_at(self, instant, rank=0):
        """As the server counts it: that of the open span that began last."""
        spans = [s for s in self.find("span", rank=rank, background=None) if s["start_ns"] <= instant < s["end_ns"]]
        if not spans:
            return "idle"
        inner = max(spans, key=lambda span: (span["start_ns"], -span["end_ns"]))
        return "lost_progress" if inner["name"] == "step" and inner.get("failed") else inner["name"]

    def breakdown(self):
        edges = sorted({span[edge] for span in self.find("span") for edge in ("start_ns", "end_ns")})
        categories = Counter()
        for start, end in zip(edges, edges[1:]):
            categories[self.category_at(start)] += (end - start) / 1e9
        return categories

    def doubt(self):
        doubts = self.find("metric", "unclear_loop")
        return doubts[-1]["attrs"]["doubt"] if doubts and doubts[-1]["value"] else None

    def identity(self):
        return (self.find("event", "job_start") + self.find("event", "configured"))[-1]["attrs"]


class Agent:
    def __init__(self, path, folder):
        self.path, self.folder = path, folder
        self.reading = threading.Event()
        self.reading.set()
        self.lines = []
        self._readers = []
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen(64)
        self._server.settimeout(0.02)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reading.set()
        self._server.close()

    def environment(self, **extra):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("STALLWATCH_", "SLURM_")) and k != "RANK"}
        path = [ROOT / "boot", ROOT, ROOT / "tests", *filter(None, [extra.pop("PYTHONPATH", None)])]
        return {
            **inherited,
            "PYTHONPATH": os.pathsep.join(map(str, path)),
            "STALLWATCH_SOCKET": str(self.path),
            "OMP_NUM_THREADS": "1",
            "GLOO_SOCKET_IFNAME": "lo",
            **extra,
        }

    def run(self, script, *args, launcher=(), **options):
        (self.folder / "train.py").write_text(textwrap.dedent(script))
        return self.python(*launcher, "train.py", *args, **options)

    def python(self, *args, exits=0, **env):
        self.lines, self._readers = [], []
        ended = threading.Event()
        acceptor = threading.Thread(target=self._accept, args=(ended,))
        acceptor.start()
        try:
            command = [sys.executable, *map(str, args)]
            done = subprocess.run(
                command, cwd=self.folder, env=self.environment(**env), capture_output=True, text=True, timeout=600
            )
        finally:
            ended.set()
            acceptor.join()
            self.reading.set()
        for reader in self._readers:
            reader.join()
        assert done.returncode == exits, done.stderr
        records = [json.loads(line, parse_constant=_refuse) for line in self.lines if line.endswith(b"\n")]
        return Run(records, done.stdout, done.stderr)

    def _accept(self, ended):
        while True:
            last = ended.is_set()
            try:
                connection, _ = self._server.accept()
            except socket.timeout:
                if last:
                    return
                continue
            self._readers.append(threading.Thread(target=self._read, args=(connection,)))
            self._readers[-1].start()

    def _read(self, connection):
        self.reading.wait()
        with connection, connection.makefile("rb") as stream:
            for line in stream:
                self.lines.append(line)
