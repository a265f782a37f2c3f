"""What a trainer tells the agent of its progress, its place and its death."""

import gc
import json
import socket
import sys

import pytest

from stallwatch import _collectives, _death, _garbage, _progress


@pytest.fixture
def clock(monkeypatch):
    now = [0]
    for module in (_progress, _garbage):
        monkeypatch.setattr(module, "monotonic_ns", lambda: now[0])
    return now


def test_a_long_pause_is_put_down_to_what_was_open(clock):
    announced = []
    progress = _progress.Progress(lambda: announced.append(progress.doing()))
    clock[0] += 5 * 10**9
    progress.enter("checkpoint")
    progress.is_starting = False
    clock[0] += 2 * 10**9
    progress.leave("checkpoint")
    clock[0] += 3 * 10**9
    for _ in range(3):
        progress.enter("data_loading")
        progress.leave("data_loading")
    assert [(doing, (end - start) // 10**9) for start, end, doing in progress.pauses] == [
        ("start", 5),
        ("checkpoint", 2),
        ("step", 3),
    ]
    assert announced == ["checkpoint", "step", "data_loading", "step"], "a quick span is announced only once"


def beats_of(agent, script):
    path = f"{agent.path}.pulse"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        agent.run(script, STALLWATCH_PULSE=path)
        with server.accept()[0] as connection, connection.makefile("rb") as lines:
            return [json.loads(line) for line in lines]


def test_the_agent_learns_whom_to_signal_though_our_thread_has_had_no_turn(agent):
    script = """
        import os, threading, time
        threading.Thread.run = lambda _: time.sleep(3600)
        import stallwatch as sw
        sw.event("begun")
        os._exit(0)
    """
    [beat] = beats_of(agent, script)
    assert beat["dump_thread"] not in (0, beat["pid"])


def test_a_beat_that_was_held_up_does_not_overtake_a_newer_one(agent):
    script = """
        import os, threading, time
        import stallwatch as sw
        from stallwatch._pulse import Pulse

        beat, made = Pulse._beat, threading.Event()
        def slow_beat(pulse):
            fields = beat(pulse)
            if threading.current_thread() is not threading.main_thread():
                made.set()
                time.sleep(0.3)
            return fields
        Pulse._beat = slow_beat

        with sw.step():
            made.wait()
        time.sleep(0.6)
        os._exit(0)
    """
    steps = [beat["steps"] for beat in beats_of(agent, script)]
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_only_a_long_full_collection_is_reported(clock, monkeypatch):
    monkeypatch.setattr(gc, "callbacks", [])
    reported = []
    _garbage.watch(reported.append)
    for generation, length in ((2, 10**6), (0, 10**9), (2, 10**8)):
        clock[0] += 1
        gc.callbacks[0]("start", {"generation": generation})
        clock[0] += length
        gc.callbacks[0]("stop", {"generation": generation})
    assert reported == [0.1]


@pytest.mark.parametrize(
    ("error", "out_of_memory", "follows_peer"),
    [
        (ValueError("bad label " * 1000), False, False),
        (RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB"), True, False),
        (RuntimeError("[pair.cc:544] Connection closed by peer [127.0.0.1]:1"), False, True),
        (ConnectionResetError("Connection reset by peer"), False, False),
    ],
)
def test_the_last_error(error, out_of_memory, follows_peer, monkeypatch):
    monkeypatch.delattr(sys, "last_value", raising=False)
    try:
        try:
            raise error
        except Exception:
            sys.exit(1)  # As torch.multiprocessing does.
    except SystemExit:
        described = _death.last_error()
    assert (described["out_of_memory"], described["follows_peer"]) == (out_of_memory, follows_peer)
    assert described["where"].startswith("test_the_last_error (test_pulse.py:")
    assert described["text"].startswith(type(error).__name__)
    assert len(described["text"]) < 1100


def test_the_flight_recorder_is_read(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    if not hasattr(torch._C._distributed_c10d, "_dump_fr_trace_json"):
        pytest.skip("this PyTorch does not record gloo's collectives")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/group", rank=0, world_size=1)
    try:
        for size in (2, 3, 3):
            torch.distributed.all_reduce(torch.ones(size))
        [latest] = _collectives.latest()
    finally:
        torch.distributed.destroy_process_group()
    assert (latest["begun"], latest["call"], latest["uses"]) == (3, "all_reduce [3]", 2)
