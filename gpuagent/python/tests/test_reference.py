import itertools
import math
import os
import random
from collections import Counter

import pytest
from listener import seconds

pytestmark = pytest.mark.needs("torch")

SET_PHASES = ["scene_encode", "tx_modulate", "decoder", "head", "matching", "loss_construction"]


@pytest.fixture
def torch():
    import torch

    torch.set_num_threads(1)
    return torch


@pytest.fixture
def reference(torch):
    from stallwatch import reference

    return reference


@pytest.fixture
def language(reference):
    def make(**options):
        config = reference.TrainConfig(seq_len=8, log_every=0, **options)
        return reference.Trainer(reference.ModelConfig(vocab_size=16, d_model=16, n_layers=1), config)

    return make


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_the_language_model_learns_and_saves_at_the_end(language, tmp_path, dtype):
    trainer = language(total_steps=130, lr=0.02, ckpt_dir=str(tmp_path), dtype=dtype)
    assert trainer.learning_rate() == pytest.approx(0.002)
    assert trainer.train() == 130
    assert sorted(os.listdir(tmp_path)) == ["ckpt_100.pt", "ckpt_130.pt"]
    # Below ln 2 it would be reading the answer.
    assert 0.9 * math.log(2) < trainer.loss(next(trainer.stream)) < 1 < math.log(16)


def test_bad_batches_are_skipped_and_then_abort(language, torch):
    trainer = language(total_steps=4, grad_accum=2, max_skips=2)
    healthy, factors = trainer.loss, itertools.chain([1, math.nan, 1, 1, 1, 1], itertools.repeat(math.inf))
    trainer.loss = lambda batch: healthy(batch) * next(factors)
    with pytest.raises(RuntimeError, match="non-finite"):
        trainer.train()
    assert (trainer.step, trainer.stream.position) == (2, 10)
    assert all(parameter.isfinite().all() for parameter in trainer.model.parameters())


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_killed_and_resumed_run_ends_with_the_same_weights(agent, torch, torchrun, ranks):
    script = """
        import os, ranks, sys, torch
        from stallwatch.reference import *
        if "RANK" in os.environ:
            ranks.join()
        class Unlucky(Trainer):
            def loss(self, batch):
                if self.step == 7 and "kill" in sys.argv:
                    os.kill(os.getpid(), 9)
                return super().loss(batch) * (float("nan") if self.stream.position == 4 else 1)
        config = TrainConfig(total_steps=10, warmup_steps=6, grad_accum=2, ckpt_every=5, ckpt_dir=sys.argv[1])
        Unlucky(ModelConfig(d_model=16), config).train()
        if "RANK" in os.environ:
            torch.distributed.destroy_process_group()
    """
    launcher = torchrun if ranks == 2 else ()
    agent.run(script, "unbroken", launcher=launcher)
    agent.run(script, "broken", "kill", launcher=launcher, exits=1 if launcher else -9)
    run = agent.run(script, "broken", launcher=launcher)
    assert run.numbers(rank=ranks - 1, counted=None) == [6, 7, 8, 9, 10]
    assert sum(run.values("tokens", rank=0, step=6)) == 2 * 8 * 64
    unbroken, broken = (torch.load(agent.folder / name / "ckpt_10.pt")["model"] for name in ("unbroken", "broken"))
    torch.testing.assert_close(broken, unbroken, rtol=0, atol=0)


def test_matching_agrees_with_trying_everything(reference):
    rng = random.Random(1)
    for _ in range(500):
        columns = rng.randint(1, 6)
        cost = [[rng.randint(-5, 5) for _ in range(columns)] for _ in range(rng.randint(0, columns))]
        totals = {
            choice: sum(row[column] for row, column in zip(cost, choice))
            for choice in itertools.permutations(range(columns), len(cost))
        }
        assert totals[tuple(reference._matching.assign(cost))] == min(totals.values())


def test_the_cache_changes_no_result(reference, torch):
    torch.manual_seed(0)
    model, (batch, gt) = reference.SetModel(), next(reference.SceneStream(2, 3, 2))
    calls, results, gradients = Counter(), [], []
    for name in ("encoder", "modulator"):
        getattr(model, name).register_forward_hook(lambda *_, name=name: calls.update([name]))
    for cache, (c_enc, c_txmod) in ((True, (2, 6)), (False, (12, 12))):
        calls.clear()
        results.append(reference.SetTrainer(model, cache=cache).step(batch, gt))
        assert results[-1].pop("cache_counters") == {"c_enc": c_enc, "c_txmod": c_txmod, "u": 2, "p": 6, "q": 12}
        assert calls == {"encoder": c_enc, "modulator": c_txmod}
        assert list(results[-1].pop("phase_times_s")) == SET_PHASES
        gradients.append(torch.autograd.grad(results[-1]["loss_bundle"]["total"], list(model.parameters())))
    assert results[0].keys() == {"predictions", "matchings", "loss_bundle"}
    torch.testing.assert_close(*results, rtol=0, atol=0)
    torch.testing.assert_close(*gradients)


def test_the_set_model_learns(reference):
    config = reference.TrainConfig(total_steps=80, log_every=0)
    loop = reference.SetLoop(reference.SetModelConfig(d_model=16, n_layers=1), config, reference.SceneStream(2, 2, 2))
    unseen = reference.SceneStream(16, 1, 1)
    unseen.position = 1000
    batch = next(unseen)
    before = loop.loss(batch).item()
    loop.train()
    assert loop.loss(batch).item() < before / 2


def test_a_diverged_set_model_reaches_the_guard(reference):
    loop = reference.SetLoop(reference.SetModelConfig(d_model=8), reference.TrainConfig())
    loop.model.slots.data.fill_(math.nan)
    with pytest.raises(RuntimeError, match="non-finite"):
        loop.train()


def test_the_probes_phases_cover_its_steps(agent):
    run = agent.python("-m", "stallwatch.reference.probe", "--steps", 7, "--device", "cpu")
    assert (run.numbers(), run.out) == ([1, 2, 3, 4, 5, 6, 7], "")
    assert Counter(p["name"] for p in run.find("phase")) == dict.fromkeys(
        [*SET_PHASES, "backward", "optimizer_step"], 7
    )
    covered = sorted(sum(map(seconds, run.find("phase", step=s["step"]))) / seconds(s) for s in run.steps())
    assert 0.9 < covered[3] <= covered[-1] <= 1
    assert set(zip(*map(run.values, ("c_enc", "u", "c_txmod", "p")))) == {(2, 2, 6, 6)}


def test_the_probe_says_when_pytorch_is_missing(agent):
    assert agent.python("-S", "-m", "stallwatch.reference.probe", exits=1).err.startswith("stallwatch.reference needs")
