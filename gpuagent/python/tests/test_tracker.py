import threading
import types

import pytest

from stallwatch import GoodputEvent, GoodputTracker, _tracker, maybe_record_goodput


@pytest.fixture
def wait(monkeypatch):
    passed = [100.0]
    monkeypatch.setattr(_tracker, "time", types.SimpleNamespace(monotonic=lambda: sum(passed)))
    return passed.append


def spent(tracker):
    return {name: value for name, value in tracker.compute_badput_breakdown().items() if value}


def test_each_instant_has_one_category_and_the_clock_stops(wait):
    tracker = GoodputTracker()
    with tracker.span("eval"):
        wait(50)
    with maybe_record_goodput(tracker, GoodputEvent.JOB):
        with maybe_record_goodput(tracker, GoodputEvent.TRAINING_PREPARATION):
            wait(1)
        with maybe_record_goodput(tracker, GoodputEvent.STEP), tracker.span("step"):
            wait(4)
            with tracker.span("compilation"):
                wait(2)
        with tracker.span("upload"):
            wait(2)
        with maybe_record_goodput(None, GoodputEvent.STEP):
            wait(1)
    wait(1000)
    assert spent(tracker) == {
        "training_preparation": 1,
        "step": 4,
        "compilation": 2,
        "upload": 2,
        "idle": 1,
        "wall_time": 10,
    }
    assert tracker.summary() == {"goodput": 0.4, "wall_time_s": 10, "step_time_s": 4, "step_count": 1, "avg_step_s": 4}


def test_a_step_that_raises_is_lost(wait):
    tracker = GoodputTracker()

    @tracker.span("step")
    def crash():
        wait(3)
        raise KeyError

    with pytest.raises(KeyError):
        crash()
    assert (spent(tracker), tracker.compute_goodput()) == ({"lost_progress": 3, "wall_time": 3}, 0)


def test_a_prefetch_thread_takes_no_time(wait):
    tracker = GoodputTracker()

    def prefetch():
        with tracker.span("data_loading"):
            wait(2)

    with tracker.span("step"):
        thread = threading.Thread(target=prefetch)
        thread.start()
        thread.join()
    assert spent(tracker) == {"step": 2, "wall_time": 2}


def test_a_start_and_an_end_make_a_span(wait):
    tracker = GoodputTracker()
    assert tracker.summary()["wall_time_s"] == 0
    tracker.record_event(GoodputEvent.TPU_INIT, "start")
    wait(2)
    tracker.record_event(GoodputEvent.TPU_INIT, "end")
    assert spent(tracker) == {"tpu_init": 2, "wall_time": 2}
    with pytest.raises(ValueError, match="middle"):
        tracker.record_event(GoodputEvent.JOB, "middle")


def test_spans_are_sent_and_the_job_begins_no_attempt(agent):
    run = agent.run("""
        from stallwatch import *
        tracker = GoodputTracker()
        with maybe_record_goodput(tracker, GoodputEvent.JOB), tracker.span("step"):
            tracker.record("warm")
    """)
    assert [r["name"] for r in run.records] == ["job_start", "warm", "step"]
