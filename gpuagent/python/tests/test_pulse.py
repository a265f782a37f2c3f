"""What a trainer tells the agent of its progress, its place and its death."""

import gc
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
