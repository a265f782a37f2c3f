import json
import time

import pytest
from listener import seconds

import stallwatch as sw
from stallwatch import _wire

LOOP = """
    import time, stallwatch as sw
    def loader():
        for i in range(3):
            time.sleep(0.01)
            yield i
    sw.configure(params=1000, peak_tflops=2)
    for batch in sw.batches(loader()):
        with sw.step(tokens=100):
            with sw.phase("decoder"):
                time.sleep(0.02)
        sw.metric("loss", float("nan") if batch == 1 else batch)
    with sw.span("eval"):
        pass
    print("trained")
"""


def test_a_loop_is_reported(agent):
    before = time.time_ns()
    run = agent.run(LOOP)
    assert (run.out, run.err) == ("trained\n", "")
    assert run.records[0]["name"] == "job_start"
    assert [r["seq"] for r in run.records] == list(range(1, len(run.records) + 1))
    assert all(before < run.records[0]["start_ns"] <= r["start_ns"] < time.time_ns() for r in run.records)
    assert run.identity().keys() == {"timing", "host", "pid", "world_size", "python"}
    assert run.identity()["timing"] == "sync"
    assert run.numbers(counted=True) == [1, 2, 3]
    for step, phase in zip(run.steps(), run.find("phase", "decoder")):
        assert step["start_ns"] <= phase["start_ns"] <= phase["end_ns"] - 2e7 <= step["end_ns"] - 2e7
        assert step["step"] == phase["step"]
    assert sum(map(seconds, run.find("span", "data_loading", failed=None))) >= 0.03
    assert [(m["step"], m["value"]) for m in run.find("metric", "loss")] == [(1, 0), (3, 2)]
    assert (run.values("tokens"), run.values("params"), run.values("peak_tflops")) == ([100] * 3, [1000], [2])
    assert len(run.find("span", "eval")) == 1


@pytest.mark.parametrize("socket", ["", "nobody-listens"])
def test_without_an_agent_every_call_works(agent, socket):
    run = agent.run(LOOP, STALLWATCH_SOCKET=socket)
    assert (run.out, run.err, run.records) == ("trained\n", "", [])


def test_a_failed_step_keeps_its_number(agent):
    run = agent.run("""
        import contextlib, stallwatch as sw
        for i in range(3):
            with contextlib.suppress(ZeroDivisionError), sw.step():
                1 / (i - 1)
        with sw.step(50), sw.step(tokens=7):
            pass
        with sw.step():
            pass
    """)
    assert run.numbers() == [1, 2, 2, 50, 51]
    assert (run.numbers(failed=True), run.numbers(counted=None)) == ([2], [50, 51])
    assert run.values("tokens", step=50) == [7]


def test_recorded_phases_keep_their_lengths(agent):
    run = agent.run("""
        import stallwatch as sw
        with sw.step():
            pass
        sw.record({"phase_times_s": {"a": 0.02, "bad": None, "nan": float("nan"), "b": 5}, "cache_counters": {"u": 2}})
    """)
    phases = run.find("phase", recorded=True, step=1)
    assert {p["name"]: seconds(p) for p in phases} == {"a": 0.02, "b": 5}
    assert all(p["end_ns"] <= run.steps()[0]["end_ns"] for p in phases)
    assert run.values("u", step=1) == [2]
    assert "phase bad was ignored" in run.err


def test_other_threads_take_no_time_from_the_step(agent):
    run = agent.run("""
        import threading, stallwatch as sw
        def prefetch():
            with sw.span("data_loading"), sw.phase("decode"):
                pass
        def train():
            with sw.step(), sw.span("checkpoint"):
                thread = threading.Thread(target=prefetch)
                thread.start()
                thread.join()
        threading.Thread(target=train).start()
    """)
    assert [s["name"] for s in run.find("span", background=True)] == ["data_loading"]
    assert len(run.find("phase", "decode", recorded=True)) == 1


def test_bad_arguments_are_reported_once_and_never_raised(agent):
    run = agent.run("""
        import stallwatch as sw
        sw.configure(params="many")
        for _ in range(2):
            with sw.step("first", tokens=object()), sw.phase(["a", 'b"\\n']):
                sw.record(None)
                sw.event("job_start")
                sw.event("odd", name=b"x", ratio=[float("inf")])
    """)
    assert run.numbers() == [1, 2]
    assert len(run.err.splitlines()) == 5
    assert len(run.find("event", "job_start")) == 1
    assert run.find("event", "odd")[0]["attrs"] == {"name": "b'x'", "ratio": [None]}


def test_the_wall_clock_may_jump(agent):
    run = agent.run("""
        import time, stallwatch as sw
        with sw.step():
            time.time_ns, time.time = lambda: 0, lambda: 0
    """)
    assert 0 <= seconds(run.steps()[0]) < 60


def test_batches_behaves_like_its_loader():
    loader = sw.batches([1, 2])
    assert (list(loader), list(loader), len(loader), next(loader), next(loader)) == ([1, 2], [1, 2], 2, 1, 2)
    assert list(sw.batches(n for n in range(2))) == [0, 1]
    with pytest.raises(ZeroDivisionError):
        list(sw.batches(1 / n for n in range(2)))


@pytest.mark.parametrize("name", ['a"b\\', "line\nbreak", "%d {x}", "étape \U0001f600", "\ud800"])
def test_the_encoder_agrees_with_json(name):
    line = _wire.Encoder(3).encode([("phase", name, 10, 25, _wire.step_field(4) + _wire.value_field(1e-7))])
    got = json.loads(line)
    assert line.count(b"\n") == 1
    assert (got["name"], got["rank"], got["step"], got["value"]) == (name, 3, 4, 1e-7)
    assert got["end_ns"] - got["start_ns"] == 15
