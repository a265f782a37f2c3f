"""For the tests' scripts: a script says what each of its instants is, and the test holds the records against that."""

import atexit
import json
import time

_instants = []


def now_is(category):
    time.sleep(0.001)
    _instants.append((category, time.time_ns()))
    time.sleep(0.001)


@atexit.register
def _write():
    if _instants:
        with open("instants.json", "w") as file:
            json.dump(_instants, file)


def check(agent, run):
    instants = json.loads((agent.folder / "instants.json").read_text())
    assert [run.category_at(at) for _, at in instants] == [category for category, _ in instants]
