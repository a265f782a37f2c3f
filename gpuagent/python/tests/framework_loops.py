"""Real trainers on tiny random models, which also time themselves: python framework_loops.py NAME [--callback].

The last line printed is JSON with the steps, and the seconds in steps and in evaluation by the script's own clock.
"""

import contextlib
import json
import sys
import tempfile
import time

import torch

STEPS = 8
by_hand = {"steps": 0, "step": 0.0, "eval": 0.0}
with_callback = "--callback" in sys.argv


@contextlib.contextmanager
def clock(category):
    began = time.monotonic()
    yield
    by_hand[category] += time.monotonic() - began


class Rows(torch.utils.data.Dataset):
    """Each row takes a while to read."""

    def __init__(self, count):
        self.rows = torch.randint(2, 64, (count, 32))

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        time.sleep(0.02)
        return {"input_ids": self.rows[index], "labels": self.rows[index]}


def language_model(pause=0.1):
    """The pause stands for a larger model's work."""
    import transformers

    config = transformers.LlamaConfig(
        vocab_size=64, hidden_size=32, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2, pad_token_id=0
    )
    model = transformers.LlamaForCausalLM(config)
    model.model.register_forward_hook(lambda *_: time.sleep(pause))
    return model


def trainer_options():
    import transformers

    class StepClock(transformers.TrainerCallback):
        def on_step_begin(self, *_, **__):
            self.began = time.monotonic()

        def on_step_end(self, *_, **__):
            by_hand["steps"] += 1
            by_hand["step"] += time.monotonic() - self.began

    callbacks = [StepClock()]
    if with_callback:
        from stallwatch.huggingface import StallwatchCallback

        callbacks.append(StallwatchCallback())
    settings = {"max_steps": STEPS, "save_steps": 4, "report_to": [], "use_cpu": True, "disable_tqdm": True}
    return settings, callbacks


def hugging_face(folder):
    import transformers

    class Trainer(transformers.Trainer):
        def evaluate(self, *args, **kwargs):
            with clock("eval"):
                return super().evaluate(*args, **kwargs)

    settings, callbacks = trainer_options()
    settings |= {"eval_strategy": "steps", "eval_steps": 4, "eval_on_start": True, "gradient_accumulation_steps": 2}
    arguments = transformers.TrainingArguments(folder, per_device_train_batch_size=2, **settings)
    Trainer(language_model(), arguments, train_dataset=Rows(64), eval_dataset=Rows(24), callbacks=callbacks).train()


def trl_grpo(folder):
    import datasets
    import tokenizers
    import transformers
    import trl

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{n}": n for n in range(64)}, unk_token="w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="w0", eos_token="w1")
    settings, callbacks = trainer_options()
    # Each generation feeds two steps.
    settings |= {"num_generations": 2, "max_completion_length": 8, "num_iterations": 2, "bf16": False}
    arguments = trl.GRPOConfig(folder, per_device_train_batch_size=2, **settings)
    prompts = datasets.Dataset.from_dict({"prompt": ["w5 w6"] * 16})

    def reward(completions, **_):
        return [float(len(text)) for text in completions]

    trl.GRPOTrainer(
        language_model(), reward, arguments, prompts, processing_class=tokenizer, callbacks=callbacks
    ).train()


def accelerate(folder):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2)
    model = language_model()
    loaders = (torch.utils.data.DataLoader(Rows(count), 2) for count in (2 * STEPS, 8))
    model, optimizer, training, validation = accelerator.prepare(model, torch.optim.AdamW(model.parameters()), *loaders)
    for _ in range(2):
        model.train()
        for batch in training:
            with clock("step"), accelerator.accumulate(model):
                accelerator.backward(model(**batch).loss)
                optimizer.step()
                optimizer.zero_grad()
            by_hand["steps"] += accelerator.sync_gradients
        model.eval()
        with clock("eval"):
            for batch in validation:
                with torch.no_grad():
                    model(**batch)
        accelerator.save_state(folder)


def lightning(folder):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = language_model()

        def training_step(self, batch):
            return self.model(**batch).loss

        def validation_step(self, batch):
            self.model(**batch)
            time.sleep(0.05)  # Scoring.

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

        def on_train_batch_start(self, *_):
            self.began = time.monotonic()

        def on_train_batch_end(self, *_):
            by_hand["step"] += time.monotonic() - self.began

        def on_validation_start(self):
            self.began = time.monotonic()

        def on_validation_epoch_end(self):
            by_hand["eval"] += time.monotonic() - self.began

    callbacks = []
    if with_callback:
        from stallwatch.lightning import StallwatchCallback

        callbacks.append(StallwatchCallback())
    quiet = {"logger": False, "enable_progress_bar": False, "default_root_dir": folder}
    trainer = lightning.Trainer(
        max_epochs=2, accumulate_grad_batches=2, accelerator="cpu", callbacks=callbacks, **quiet
    )
    trainer.fit(Module(), torch.utils.data.DataLoader(Rows(2 * STEPS), 2), torch.utils.data.DataLoader(Rows(8), 2))
    by_hand["steps"] = trainer.global_step


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        {loop.__name__: loop for loop in (hugging_face, trl_grpo, accelerate, lightning)}[sys.argv[1]](temporary)
    print(json.dumps(by_hand))
