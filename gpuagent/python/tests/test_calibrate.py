import json
import random
import weakref

import pytest

import stallwatch as sw


def within(budget, error=None):
    def try_batch(size, seconds):
        if size * seconds > budget:
            raise error or RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")

    return try_batch


def sizes(try_batch, durations, **options):
    return [row["micro_batch_size"] for row in sw.calibrate(try_batch, durations, path=None, **options)]


def test_the_largest_batch_is_found(monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)
    rng = random.Random(1)
    for _ in range(200):
        budget, limit = rng.randint(0, 900), rng.randint(1, 300)
        assert sizes(within(budget), (1, 4, 1000), max_batch=limit) == [min(limit, budget // d) for d in (1, 4, 1000)]


def test_other_errors_pass_through():
    with pytest.raises(RuntimeError, match="shapes"):
        sizes(within(5, RuntimeError("shapes cannot be multiplied")), (1,))


def test_the_forms_that_running_out_takes():
    wrapped = ValueError("the step failed")
    wrapped.__cause__ = MemoryError()
    for error in (wrapped, RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"), type("OutOfMemoryError", (Exception,), {})()):
        assert sizes(within(3, error), (1,)) == [3]


@pytest.mark.parametrize(
    "message",
    [
        "cuFFT error: CUFFT_INTERNAL_ERROR",
        "cuDNN error: CUDNN_STATUS_NOT_SUPPORTED",
        "FIND was unable to find an engine to execute this computation",
        "Expected canUse32BitIndexMath(input) && canUse32BitIndexMath(output) to be true, but got false.",
        "input tensor must fit into 32-bit index math",
    ],
)
def test_a_kernel_that_refuses_a_large_batch(message):
    assert sizes(within(6, RuntimeError(message)), (2, 7)) == [3, 0]


def test_a_library_that_fails_from_the_start_is_no_limit():
    with pytest.raises(RuntimeError, match="cuFFT"):
        sizes(within(0, RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR")), (1,))


@pytest.mark.needs("torch")
def test_pytorchs_own_error_is_recognised():
    import torch

    assert sizes(lambda size, _: torch.empty(2**58 if size > 3 else 1), (1,)) == [3]


def test_a_failed_try_is_freed_before_the_next():
    class Activations:
        pass

    alive = weakref.WeakSet()

    def try_batch(size, seconds):
        assert not alive
        held = Activations()
        held.cycle = held
        alive.add(held)
        within(5)(size, seconds)

    assert sizes(try_batch, (1,)) == [5]


@pytest.mark.parametrize("options", [{"durations": ()}, {"durations": (4, 0)}, {"max_batch": 0}])
def test_bad_arguments(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sw.calibrate(within(5), **options)


def test_the_result_survives_a_path_that_cannot_be_written(tmp_path, capsys):
    (tmp_path / "file").touch()
    assert sw.calibrate(within(4), (4,), path=tmp_path / "file/out.json")[0]["micro_batch_size"] == 1
    assert "cannot write" in capsys.readouterr().err


def test_the_table_is_written_and_posted_and_tries_are_no_steps(agent):
    run = agent.run("""
        from fake_torch import *
        import stallwatch as sw
        def try_batch(size, seconds):
            with sw.step():
                gpus[1].launch()
                if size * seconds > 40:
                    raise MemoryError
        sw.calibrate(try_batch, (4, 16), max_batch=8)
        with sw.step():
            assert ("empty_cache", None) in calls and not violations
    """)
    table = [{"max_duration_s": 4, "micro_batch_size": 8}, {"max_duration_s": 16, "micro_batch_size": 2}]
    assert json.loads((agent.folder / "stallwatch_calibration.json").read_text()) == {
        "stallwatch_calibration": 1,
        "device": "NVIDIA A100-SXM4-80GB",
        "max_batch": 8,
        "buckets": table,
    }
    assert run.find("event", "calibration")[0]["attrs"] == {"table": table}
    assert run.numbers() == [1]
