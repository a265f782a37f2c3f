"""Hugging Face's Trainer, Accelerate, TRL and Lightning on tiny models, unchanged and with our callbacks."""

import json
from collections import Counter

import pytest
from listener import ROOT

HUGGING_FACE = """
    import sys, torch, transformers
    steps, resume, callbacks = int(sys.argv[1]), "resume" in sys.argv, []
    if "callback" in sys.argv:
        from stallwatch.huggingface import StallwatchCallback
        callbacks.append(StallwatchCallback())
    config = transformers.GPT2Config(vocab_size=32, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    model = transformers.GPT2LMHeadModel(config)
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(32, (64, 8))]
    arguments = transformers.TrainingArguments(
        "out", max_steps=steps, per_device_train_batch_size=2, gradient_accumulation_steps=3, save_steps=2,
        eval_strategy="steps", eval_steps=2, logging_steps=1, report_to=[], use_cpu=True, disable_tqdm=True,
    )
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:16], callbacks=callbacks)
    trainer.train(resume_from_checkpoint=resume)
    print(model.num_parameters())
"""

LIGHTNING = """
    import importlib, sys, torch
    L = importlib.import_module("pytorch_lightning" if "resume" in sys.argv else "lightning")
    steps, resume, callbacks = int(sys.argv[1]), "last.ckpt" if "resume" in sys.argv else None, []
    if "callback" in sys.argv:
        from stallwatch.lightning import StallwatchCallback
        callbacks.append(StallwatchCallback())
    class Model(L.LightningModule):
        def __init__(self):
            super().__init__()
            self.embed, self.head = torch.nn.Embedding(32, 8), torch.nn.Linear(8, 1)
        def training_step(self, batch):
            return self.head(self.embed(batch["input_ids"])).square().mean()
        def validation_step(self, batch):
            self.log("loss", self.training_step(batch))
        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())
    loader = torch.utils.data.DataLoader([{"input_ids": row} for row in torch.randint(32, (12, 8))], batch_size=2)
    trainer = L.Trainer(
        max_steps=steps, accumulate_grad_batches=3, accelerator="cpu", logger=False, enable_progress_bar=False,
        num_sanity_val_steps=0, callbacks=callbacks,
    )
    trainer.fit(model := Model(), loader, loader, ckpt_path=resume)
    trainer.save_checkpoint("last.ckpt")
    print(sum(p.numel() for p in model.parameters()))
"""

frameworks = pytest.mark.parametrize(
    "script",
    [
        pytest.param(HUGGING_FACE, id="huggingface", marks=pytest.mark.needs("torch", "transformers", "accelerate")),
        pytest.param(LIGHTNING, id="lightning", marks=pytest.mark.needs("torch", "lightning")),
    ],
)


@frameworks
def test_timed_unchanged_then_resumed_with_the_callback(agent, script):
    run = agent.run(script, 4, HF_HUB_OFFLINE="1")
    assert run.numbers(counted=True) == [1, 2, 3, 4]
    assert Counter(p["name"] for p in run.find("phase")) == {"forward": 12, "backward": 12, "optimizer_step": 4}
    assert run.values("params") == [int(run.out.split()[-1])]
    assert len(run.find("span", "eval")) == 2
    assert run.find("span", "checkpoint")
    assert run.find("span", "data_loading")
    assert "stallwatch:" not in run.err

    run = agent.run(script, 6, "callback", "resume", HF_HUB_OFFLINE="1")
    assert run.numbers() == run.numbers(counted=None) == [5, 6]
    assert [(m["step"], m["value"]) for m in run.find("metric", "tokens")] == [(5, 48), (6, 48)]
    assert [event["attrs"]["step"] for event in run.find("event", "resumed")] == [4]
    assert "stallwatch:" not in run.err


NEEDS = {
    "hugging_face": pytest.mark.needs("torch", "transformers", "accelerate"),
    "trl_grpo": pytest.mark.needs("torch", "trl"),
    "accelerate": pytest.mark.needs("torch", "transformers", "accelerate"),
    "lightning": pytest.mark.needs("torch", "transformers", "lightning"),
}
LOOPS = [pytest.param([name], id=name, marks=needs) for name, needs in NEEDS.items()]
LOOPS += [
    pytest.param([name, "--callback"], id=f"{name}, callback", marks=NEEDS[name])
    for name in NEEDS
    if name != "accelerate"
]


@pytest.mark.parametrize("words", LOOPS)
def test_the_times_are_those_taken_by_hand(agent, words):
    run = agent.python(ROOT / "tests/framework_loops.py", *words, HF_HUB_OFFLINE="1")
    by_hand = json.loads(run.out.splitlines()[-1])
    assert (len(run.steps()), run.steps(failed=True), run.doubt()) == (by_hand["steps"], [], None)
    # A trainer's own bookkeeping around a step is inside the script's clock and outside ours.
    assert run.breakdown()["step"] == pytest.approx(by_hand["step"], rel=0.15)
    assert run.breakdown()["eval"] == pytest.approx(by_hand["eval"], rel=0.15)
    assert "stallwatch:" not in run.err
