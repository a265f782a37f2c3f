"""The checks behind `gpuagent probe --verify`. The agent's own tests run it whole."""

import types

import pytest

pytestmark = pytest.mark.needs("torch")


def gpu_trace(kernel_ms):
    """Each phase takes the host 1 ms, and launches one kernel that runs much later."""
    events = []
    for index, (name, length) in enumerate(kernel_ms.items()):
        link = {"correlation": index}
        events.append({"cat": "user_annotation", "name": name, "ts": 1000 * index, "dur": 999})
        events.append({"cat": "gpu_user_annotation", "name": name, "ts": 0, "dur": 10**6})
        events.append({"cat": "cuda_runtime", "name": "launch", "ts": 1000 * index + 500, "dur": 5, "args": link})
        events.append({"cat": "kernel", "name": "gemm", "ts": 50_000 * (index + 1), "dur": 1000 * length, "args": link})
    return events


@pytest.mark.parametrize(
    ("timed_ms", "profiled_ms", "misses"),
    [((15.5, 30, 5), (15, 30, 5), 0), ((1, 1, 48), (15, 30, 5), 3), ((15, 30, 5), (0, 0, 0), 3)],
    ids=["agreeing", "on the host's clock", "with no kernels recorded"],
)
def test_phases_are_held_against_the_kernels_that_they_launched(timed_ms, profiled_ms, misses):
    from stallwatch.reference import _known_work, verify

    timed = dict(zip(_known_work.PHASES, timed_ms))
    trace = gpu_trace(dict(zip(_known_work.PHASES, profiled_ms)))
    trainer = types.SimpleNamespace(trace=lambda: trace, lengths=lambda _, name: [timed[name] / 1e3])
    checks = verify.Checks()
    verify._check_phases(checks, trainer, on_gpu=True)
    assert checks.misses == misses
