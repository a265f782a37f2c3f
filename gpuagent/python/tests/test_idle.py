"""The lines that idle time goes to."""

from collections import Counter

import pytest
from listener import seconds

from stallwatch._idle import _without


def by_line(run):
    lines = Counter()
    for metric in run.find("metric", "idle_source_s"):
        assert metric["attrs"].keys() == {"where", "waits_for_peers"}
        lines[metric["attrs"]["where"]] += metric["value"]
    return lines


def test_the_line_is_the_users_own_and_its_time_is_that_between_steps(agent):
    script = """
        import threading, time, stallwatch as sw
        def get_batch(secret="hunter2"):
            threading.Event().wait(0.2)
        time.sleep(0.3)
        for _ in range(6):
            get_batch()
            with sw.span("eval"):
                time.sleep(0.1)
            with sw.step():
                time.sleep(0.1)
        time.sleep(0.3)
    """
    run = agent.run(script)
    steps, evaluations = run.steps(), run.find("span", "eval")
    between = (steps[-1]["end_ns"] - steps[0]["start_ns"]) / 1e9 - sum(map(seconds, steps + evaluations[1:]))
    lines = by_line(run)
    assert lines.most_common(1)[0][0] == "get_batch (train.py:4)"
    assert sum(lines.values()) == pytest.approx(between, abs=0.02)
    assert b"hunter2" not in b"".join(agent.lines)


def test_time_in_a_span_around_the_steps_is_not_idle(agent):
    script = """
        import time, stallwatch as sw
        with sw.span("warm_up"):
            for _ in range(7):
                time.sleep(0.2)
                with sw.step():
                    pass
        time.sleep(0.2)
        with sw.step():
            pass
    """
    run = agent.run(script)
    after = (run.steps()[-1]["start_ns"] - run.find("span", "warm_up")[0]["end_ns"]) / 1e9
    assert sum(by_line(run).values()) <= after + 1e-6


@pytest.mark.needs("torch")
def test_waits_between_micro_batches_are_named_and_a_teacher_is_not(agent):
    script = """
        import time, torch
        model, teacher = torch.nn.Linear(4, 1), torch.nn.Linear(4, 1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(4):
            for micro in range(2):
                time.sleep(0.2 * micro)
                with torch.no_grad():
                    teacher(torch.ones(4))
                time.sleep(0.3)
                model(torch.ones(4)).backward()
            optimizer.step()
    """
    lines = by_line(agent.run(script))
    assert lines["<module> (train.py:7)"] > 0.6
    assert "<module> (train.py:10)" not in lines


@pytest.mark.parametrize(
    ("holes", "left"),
    [
        ([], [(0, 10), (20, 30)]),
        ([(5, 25), (6, 7)], [(0, 5), (25, 30)]),
        ([(12, 14), (-5, 2), (28, 40)], [(2, 10), (20, 28)]),
    ],
)
def test_holes_are_cut_from_intervals(holes, left):
    assert _without([(0, 10), (20, 30)], holes) == left
