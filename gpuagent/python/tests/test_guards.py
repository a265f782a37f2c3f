import argparse
import os
import random

import pytest

import stallwatch as sw
from stallwatch.guards import Checkpoints, NonFiniteGuard

pytestmark = pytest.mark.needs("torch")
NAN = float("nan")


@pytest.fixture
def torch():
    import torch

    return torch


def test_rotation_goes_by_number(tmp_path):
    store = Checkpoints(tmp_path / "new", keep_last=2)
    assert store.load_latest() is None
    for step in (9, 20, 90, 100, 100):
        store.save(step, {"step": step})
    assert sorted(os.listdir(store.folder)) == ["ckpt_100.pt", "ckpt_90.pt"]
    assert store.load_latest() == (100, {"step": 100})


def test_later_checkpoints_neither_displace_new_ones_nor_are_deleted(tmp_path, capsys):
    (tmp_path / "ckpt_best.pt").touch()
    for step in (500, 600, 100, 110, 120):
        Checkpoints(tmp_path, keep_last=2).save(step, {})
    assert sorted(os.listdir(tmp_path)) == [f"ckpt_{name}.pt" for name in (110, 120, 500, 600, "best")]
    assert "ckpt_600.pt first" in capsys.readouterr().err


def test_damage_never_loads_as_wrong_values(tmp_path, torch, capsys):
    store, rng = Checkpoints(tmp_path), random.Random(1)
    weights = torch.arange(200.0)
    store.save(10, {"w": weights})
    path = store.save(20, {"w": weights})
    whole = path.read_bytes()
    for damaged in (b"", whole[:-30], b"text"):
        path.write_bytes(damaged)
        assert store.load_latest()[0] == 10
        assert "ckpt_20.pt, which is damaged" in capsys.readouterr().err
    for at in rng.sample(range(len(whole)), 400):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        assert torch.equal(store.load_latest()[1]["w"], weights)


def test_rotation_prefers_an_intact_file_to_a_damaged_one(tmp_path):
    store = Checkpoints(tmp_path, keep_last=2)
    store.save(10, {})
    store.save(20, {}).write_bytes(b"half")
    store.load_latest()
    store.save(25, {})
    assert sorted(os.listdir(tmp_path)) == ["ckpt_10.pt", "ckpt_25.pt"]


def test_a_failed_save_changes_nothing(tmp_path):
    store = Checkpoints(tmp_path, keep_last=1)
    store.save(1, {"a": 1})
    for step in (1, 2):
        with pytest.raises(TypeError, match="pickle"):
            store.save(step, {"a": (n for n in ())})
    assert (os.listdir(tmp_path), store.load_latest()) == (["ckpt_1.pt"], (1, {"a": 1}))


def test_checksums_are_written_even_if_turned_off(tmp_path, torch):
    torch.serialization.set_crc32_options(False)
    try:
        Checkpoints(tmp_path).save(1, torch.ones(1))
        assert not torch.serialization.get_crc32_options()
    finally:
        torch.serialization.set_crc32_options(True)
    assert Checkpoints(tmp_path).load_latest()[0] == 1


@pytest.mark.needs("numpy")
def test_numpy_loads_safely_and_other_objects_are_never_passed_over(tmp_path, capsys):
    import numpy

    state = numpy.random.RandomState(1).get_state()
    Checkpoints(tmp_path).save(1, {"random": state, "best": numpy.float32(2)})
    assert (Checkpoints(tmp_path).load_latest()[1]["random"][1] == state[1]).all()
    assert capsys.readouterr().err == ""

    Checkpoints(tmp_path).save(2, argparse.Namespace(lr=1))
    assert "argparse.Namespace" in capsys.readouterr().err
    with pytest.raises(RuntimeError, match=r"ckpt_2\.pt is intact"):
        Checkpoints(tmp_path).load_latest()
    assert Checkpoints(tmp_path, weights_only=False).load_latest()[1].lr == 1


def test_a_kill_during_a_save_then_a_resume(agent):
    script = """
        import os, sys, stallwatch as sw
        from stallwatch.guards import Checkpoints
        store = Checkpoints("saves")
        if sys.argv[1] == "first":
            store.save(10, {})
            store.save(20, {}).write_bytes(b"half")
            os.fsync = lambda _: os.kill(os.getpid(), 9)
        store.load_latest()
        with sw.step():
            pass
        store.save(11, {})
    """
    agent.run(script, "first", exits=-9)
    assert len(os.listdir(agent.folder / "saves")) == 3
    run = agent.run(script, "second")
    resumed, saved = (run.find("event", name)[0]["attrs"] for name in ("resumed", "checkpoint_saved"))
    assert resumed == {"step": 10, "path": "saves/ckpt_10.pt", "skipped": ["saves/ckpt_20.pt"]}
    assert saved == {"step": 11, "path": "saves/ckpt_11.pt"}
    assert (run.numbers(counted=None), len(run.find("span", "checkpoint"))) == ([11], 1)
    assert sorted(os.listdir(agent.folder / "saves")) == ["ckpt_10.pt", "ckpt_11.pt", "ckpt_20.pt"]


def test_a_good_step_clears_the_count_and_too_many_abort():
    guard = NonFiniteGuard(max_skips=3)
    assert [guard.should_skip(loss) for loss in (NAN, NAN, 1, NAN, float("-inf"))] == [True, True, False, True, True]
    with pytest.raises(RuntimeError, match="non-finite"):
        guard.should_skip(NAN)


def test_a_finite_loss_can_have_an_infinite_gradient(torch):
    model = torch.nn.Embedding(2, 2, sparse=True, _weight=torch.zeros(2, 2))
    loss = model(torch.tensor([0])).sqrt().sum()
    loss.backward()
    assert not NonFiniteGuard().should_skip(loss, torch.full((9,), 6e4, dtype=torch.half), torch.ones(0), None)
    for form in (model, model.parameters(), torch.optim.SGD(model.parameters()), {"norm": torch.tensor([1, NAN, 2])}):
        assert NonFiniteGuard().should_skip(loss, form)


def test_a_tracker_counts_a_skip_as_lost():
    tracker = sw.GoodputTracker()
    with tracker.span("step"):
        NonFiniteGuard().should_skip(NAN)
    assert tracker.compute_badput_breakdown()["lost_progress"] > 0 == tracker.summary()["step_count"]


def test_ranks_skip_and_abort_together(agent, torchrun):
    script = """
        import ranks, torch, torch.distributed as dist, stallwatch as sw
        from stallwatch.guards import NonFiniteGuard
        ranks.join()
        guard = NonFiniteGuard(max_skips=2)
        try:
            for bad_rank in (None, 1, None, 0, 1):
                with sw.step():
                    guard.should_skip(torch.tensor(1.0) / (dist.get_rank() != bad_rank))
        except RuntimeError:
            dist.destroy_process_group()
    """
    run = agent.run(script, launcher=torchrun)
    for rank in (0, 1):
        assert (run.numbers(rank=rank, failed=None), run.numbers(rank=rank, failed=True)) == ([1, 2], [2, 3, 3])
        assert [e["attrs"]["on_this_rank"] for e in run.find("event", "nonfinite_skip", rank=rank)] == [rank, 1 - rank]
        assert len(run.find("event", "nonfinite_abort", rank=rank)) == 1


@pytest.mark.needs("torch")
def test_a_failed_save_names_its_cause_and_its_path(tmp_path):
    import errno
    import resource

    import torch

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, before[1]))
    try:
        with pytest.raises(OSError, match=r"ckpt_3\.pt") as caught:
            Checkpoints(tmp_path).save(3, {"weights": torch.ones(1 << 20)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert caught.value.errno == errno.EFBIG
    assert not list(tmp_path.iterdir())
