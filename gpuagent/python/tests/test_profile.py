"""A trainer is asked for a profile as the agent asks: through a file beside the socket."""

import json
import textwrap

import pytest

pytestmark = pytest.mark.needs("torch")

PRELUDE = """
import os, time, torch
from stallwatch._session import session

model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.01)

def train(steps):
    for _ in range(steps):
        model(torch.ones(2, 4)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()

def ask(number, ahead, steps):
    path = os.environ["STALLWATCH_SOCKET"] + ".profile"
    with open(path + ".new", "w") as file:
        print(number, 1, session.steps_done + ahead, steps, file=file)
    os.rename(path + ".new", path)
    while getattr(session.profiles._asked, "id", None) != number or not session.profiles.is_wanted:
        time.sleep(0.01)

train(3)
"""


def answers(run):
    return {event["attrs"]["id"]: event["attrs"]["outcome"] for event in run.find("event", "profile")}


def traced_steps(agent, number):
    trace = json.loads(agent.path.with_name(f"s.profile.{number}.1.0.json").read_text())
    names = [event["name"] for event in trace["traceEvents"] if event.get("cat") in ("user_annotation", "cpu_op")]
    assert trace["distributedInfo"] == {"rank": 0}
    return sorted(name for name in names if name.startswith("ProfilerStep#")), names.count("aten::linear")


def test_each_request_is_answered_and_the_job_goes_on(agent):
    script = """
        ask(1, ahead=3, steps=2); train(7)
        ask(2, ahead=0, steps=2); train(2)

        ask(3, ahead=2, steps=50); train(3)
        ask(4, ahead=3, steps=1); train(5)  # Later steps replace those under way.

        import resource
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        ask(5, ahead=2, steps=2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, most)); train(4)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))

        ask(6, ahead=2, steps=5); train(2)
        with torch.profiler.profile() as own:
            train(2)
        assert sum(event.name == "aten::linear" for event in own.events()) == 2

        schedule = torch.profiler.schedule(wait=0, warmup=3, active=1, repeat=1)
        with torch.profiler.profile(schedule=schedule) as own:
            ask(7, ahead=2, steps=1)
            for _ in range(4):
                train(1)
                own.step()
        assert sum(event.name == "aten::linear" for event in own.events()) == 1
    """
    run = agent.run(PRELUDE + textwrap.dedent(script))
    expected = {1: "traced", 2: "too_late", 4: "traced", 5: "not_written", 6: "own_profiler", 7: "own_profiler"}
    assert answers(run) == expected
    assert traced_steps(agent, 1) == (["ProfilerStep#6", "ProfilerStep#7"], 2)
    assert traced_steps(agent, 4) == (["ProfilerStep#18"], 1)
    assert not list(agent.path.parent.glob("s.profile.[2356].*"))
    assert run.numbers(failed=None) == list(range(1, 33))
    assert "stallwatch:" not in run.err


def test_the_cost_is_its_own_category_and_an_exit_ends_the_trace(agent):
    script = """
        import stallwatch as sw

        def step(seconds):
            with sw.step():
                time.sleep(seconds)

        ask(1, ahead=3, steps=1)
        step(0); step(0); step(0.3); step(0); step(0.3)
        ask(2, ahead=2, steps=50)
        step(0); step(0)
    """
    run = agent.run(PRELUDE + textwrap.dedent(script))
    assert answers(run) == {1: "traced", 2: "exited"}
    traced, later = run.steps(step=6)[0], run.steps(step=8)[0]
    assert run.category_at(traced["end_ns"] - 1) == "profiling"
    assert traced["attrs"]["paused_s"] > 0
    assert run.category_at(later["end_ns"] - 1) == "step"
    assert run.category_at(run.find("event", "profile")[0]["start_ns"]) == "profiling"
    assert {"python", "torch"} <= run.identity().keys()
