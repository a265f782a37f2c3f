"""Timing on a fake GPU, whose work is asynchronous as a real one's is."""

import textwrap

import pytest
from listener import seconds

both_timings = pytest.mark.parametrize("timing", ["sync", "events"])


def on_fake_gpu(agent, timing, script):
    head = "import time\nfrom fake_torch import *\nimport stallwatch as sw\n"
    tail = "\nassert not violations, violations\n"
    return agent.run(head + textwrap.dedent(script) + tail, STALLWATCH_TIMING=timing)


@both_timings
def test_work_is_charged_to_the_phase_that_queued_it(agent, timing):
    run = on_fake_gpu(
        agent,
        timing,
        """
        gpus[0].launch(0.8)
        for _ in range(2):
            with sw.step():
                with sw.phase("heavy"):
                    gpus[0].launch(0.4)
                with sw.phase("light"):
                    gpus[0].launch()
        """,
    )
    assert run.identity()["timing"] == timing
    steps, heavy, light = run.steps(), run.find("phase", "heavy"), run.find("phase", "light")
    assert len(steps) == len(heavy) == len(light) == 2
    assert all(0.4 <= seconds(phase) < 0.8 for phase in heavy)
    assert all(seconds(phase) < 0.4 for phase in light)
    assert (
        steps[0]["end_ns"] <= steps[1]["start_ns"] <= heavy[1]["start_ns"] <= light[1]["end_ns"] <= steps[1]["end_ns"]
    )


def test_events_never_wait_for_the_gpu(agent):
    run = on_fake_gpu(
        agent,
        "events",
        """
        release = gpus[0].hold()
        for n in range(3):
            with sw.step(tokens=Tensor(8.0, gpus[0])), sw.phase("forward"):
                sw.metric("loss", Tensor(float(n), gpus[0]))
        assert ("synchronize", 0) not in calls
        release()
        """,
    )
    assert run.numbers() == [1, 2, 3]
    assert [(m["step"], m["value"]) for m in run.find("metric", "loss")] == [(1, 0), (2, 1), (3, 2)]
    assert run.values("tokens") == [8] * 3


def test_a_wait_for_data_costs_nothing_while_the_gpu_is_busy(agent):
    run = on_fake_gpu(
        agent,
        "events",
        """
        gpus[0].launch()
        with sw.step():
            release = gpus[0].hold()
        with sw.span("data_loading"):
            time.sleep(0.5)
        release()
        """,
    )
    assert seconds(run.steps()[0]) > 0.25 > seconds(run.find("span", "data_loading")[0])


@both_timings
def test_cuda_is_left_alone_until_the_trainer_uses_it(agent, timing):
    script = """
        for state.initialized in (False, True):
            with sw.step(), sw.phase("forward"):
                pass
        assert not calls
    """
    run = on_fake_gpu(agent, timing, script)
    assert (run.numbers(), run.values("peak_tflops")) == ([1, 2], [])


@both_timings
@pytest.mark.parametrize("current", [0, 1])
def test_the_trainers_own_gpu_is_timed_and_sets_the_peak(agent, timing, current):
    script = f"""
        state.current = {current}
        gpus[1].launch()
        with sw.step():
            gpus[1].launch(0.1)
    """
    run = on_fake_gpu(agent, timing, script)
    assert seconds(run.steps()[0]) >= 0.1
    assert run.identity()["device"] == "NVIDIA A100-SXM4-80GB"
    assert run.values("peak_tflops", attrs=None) == [312]


def test_an_unknown_gpu_has_an_assumed_peak(agent):
    run = on_fake_gpu(agent, "sync", "gpus[0].name = 'Acme X1'\ngpus[0].launch()\nwith sw.step(): pass")
    assert run.values("peak_tflops", attrs={"assumed": True}) == [312]


@both_timings
def test_graph_capture_and_other_threads_never_reach_the_gpu(agent, timing):
    script = """
        def work():
            with sw.span("data_loading"), sw.phase("inner"):
                sw.metric("loss", Tensor(1.0, gpus[0]))
        gpus[0].launch()
        with sw.step():
            thread = threading.Thread(target=work)
            thread.start()
            thread.join()
        with capture(), sw.step():
            work()
            time.sleep(0.3)
    """
    run = on_fake_gpu(agent, timing, script)
    assert (run.numbers(), run.err) == ([1, 2], "")
    assert sum(run.values("dropped_records")) == 2


@both_timings
def test_steps_survive_a_cuda_error(agent, timing):
    script = """
        gpus[0].launch()
        for _ in range(3):
            with sw.step():
                state.broken = True
    """
    run = on_fake_gpu(agent, timing, script)
    assert run.numbers() == [1, 2, 3]
    assert run.err.count("illegal memory access") == 1


def test_unread_events_are_bounded(agent):
    script = """
        sw._cuda.MAX_PENDING = 21
        release = gpus[0].hold()
        with sw.step():
            for _ in range(100):
                with sw.phase("p"):
                    pass
        release()
    """
    run = on_fake_gpu(agent, "events", script)
    assert (run.numbers(), len(run.find("phase")), sum(run.values("dropped_records"))) == ([1], 10, 90)


def test_a_hung_gpu_does_not_hold_up_the_exit(agent):
    run = on_fake_gpu(agent, "events", "sw._cuda._EXIT_WAIT_S = 0.1\ngpus[0].hold()\nwith sw.step(): pass")
    assert (run.numbers(), run.values("dropped_records")) == ([], [1])


FORKING = """
import gc, os, warnings
warnings.simplefilter("ignore")  # Python warns of a fork beside threads.

def fork():
    gpus[0].work.join()  # The fake device's queue must hold no event of its own.
    if os.fork() == 0:
        with sw.span("eval"), sw.phase("in the child"):
            sw.metric("loss", 1.0)
        gc.collect()
        sys.exit()  # It unwinds the open step, runs atexit, and tears the modules down.
    assert os.wait()[1] == 0, "the child was aborted"

def step(inside=lambda: None):
    with sw.step(), sw.phase("forward"):
        sw.metric("loss", Tensor(2.0, gpus[0]))
        inside()

gpus[0].launch()
"""


@pytest.mark.parametrize(
    "script",
    [
        pytest.param("with sw.span('data_loading'): fork()\nstep(); step()", id="before"),
        pytest.param("step(fork); step()", id="in the first"),
        pytest.param("step(); step(fork)", id="in a later one"),
        pytest.param("step(); fork(); step(); fork()", id="between"),
        pytest.param("step(); state.broken = True; step(); fork()", id="after a CUDA error"),
    ],
)
def test_a_forked_child_frees_nothing_of_cudas(agent, script):
    assert on_fake_gpu(agent, "events", FORKING + script).numbers() == [1, 2]


def test_a_long_job_keeps_only_a_few_events_and_no_copies(agent):
    script = """
        import gc
        gpus[0].launch()
        for _ in range(200):
            with sw.step():
                sw.metric("loss", Tensor(2.0, gpus[0]))
            gpus[0].work.join()
        alive = [type(thing) for thing in gc.get_objects()]
        assert alive.count(Event) < 10 and alive.count(Tensor) < 3
    """
    assert on_fake_gpu(agent, "events", script).values("loss") == [2] * 200


@both_timings
def test_a_stray_tensor_does_not_make_its_gpu_the_timed_one(agent, timing):
    script = """
        gpus[0].launch()
        gpus[1].launch()
        gpus[1].reserved = 60 << 30
        with sw.step():
            gpus[1].launch(0.1)  # The fake then holds little again, as after empty_cache().
    """
    run = on_fake_gpu(agent, timing, script)
    assert seconds(run.steps()[0]) >= 0.1
    assert (run.identity()["device"], run.values("peak_tflops")) == ("NVIDIA A100-SXM4-80GB", [312])


def test_a_process_that_works_on_two_gpus_has_both_peaks(agent):
    run = on_fake_gpu(agent, "sync", "gpus[0].launch()\ngpus[1].launch()\nwith sw.step(): pass")
    (peak,) = run.find("metric", "peak_tflops")
    assert peak["value"] == 989 + 312
    assert "2 GPUs" in peak["attrs"]["doubt"]


def test_an_overflow_on_the_gpu_fails_its_step_without_a_wait(agent):
    script = """
        release = gpus[0].hold()
        for overflowed in (0.0, 1.0, 0.0):
            with sw.step():
                sw._session.session.fail_step_if(Tensor(overflowed, gpus[0]))
        release()
    """
    run = on_fake_gpu(agent, "events", script)
    assert (run.numbers(failed=None), run.numbers(failed=True)) == ([1, 3], [2])


def test_sync_timing_waits_for_the_trainers_stream_alone(agent):
    script = """
        gpus[0].launch()
        with sw.step():
            pass
        print({call for call, _ in calls})
    """
    assert on_fake_gpu(agent, "sync", script).out == "{'synchronize'}\n"
