"""The step model, on loops of many shapes. Each script says what its instants are."""

import textwrap

import expect
import pytest

pytestmark = pytest.mark.needs("torch")

HEAD = """
import os, torch
from torch import nn
from torch.utils.data import DataLoader
from expect import now_is
class Net(nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
    def forward(self, x, doing="step"):
        now_is(doing)
        return super().forward(x)
class Rows(torch.utils.data.Dataset):
    def __init__(self, count, doing="data_loading"):
        self.count, self.doing = count, doing
    def __len__(self):
        return self.count
    def __getitem__(self, index):
        now_is(self.doing)
        return torch.ones(4)
def get_batch(doing="idle"):
    now_is(doing)
    return torch.ones(2, 4)
def update():
    optimizer.step()
    optimizer.zero_grad()
model, teacher, x = Net(), Net().eval(), torch.ones(2, 4)
"""
OPTIMIZER = "optimizer = torch.optim.SGD(model.parameters(), 0.01)\n"

# Each has its kept steps, its lost ones, and its script.
LOOPS = {
    "accumulation": (3, 0, """
        for _ in range(3):
            for _ in range(2):
                model(get_batch()).sum().backward()
                nn.utils.clip_grad_norm_(model.parameters(), 0.1)
            now_is("step")
            update()
    """),
    "a teacher": (3, 0, """
        for _ in range(3):
            batch = get_batch()
            with torch.no_grad():
                target = teacher(batch)
            (model(batch) - target).sum().backward()
            update()
    """),
    "a frozen teacher, which once ran long before": (3, 0, """
        teacher.requires_grad_(False)
        teacher(x, "eval")
        now_is("idle")
        for batch in DataLoader(Rows(3)):
            (teacher(batch) - model(batch)).sum().backward()
            update()
    """),
    "a teacher and an optimizer that is never used": (4, 0, """
        unused = torch.optim.SGD(Net().parameters(), 0.01)
        for _ in range(4):
            with torch.no_grad():
                target = teacher(get_batch())
            (model(x) - target).sum().backward()
            update()
    """),
    "pseudo-labels in eval mode": (3, 0, """
        for batch in DataLoader(Rows(3)):
            model.eval()
            with torch.no_grad():
                labels = model(batch)
            model.train()
            (model(batch) - labels).sum().backward()
            update()
    """),
    "a rollout for every second step": (6, 0, """
        for step in range(6):
            now_is("idle")
            if step % 2 == 0:
                with torch.no_grad():
                    model(x)
                    for _ in range(4):
                        model(x)
                    teacher(x)
                now_is("step")
            model(x).sum().backward()
            update()
    """),
    "evaluation before the first step and now and then": (5, 0, """
        @torch.no_grad()
        def evaluate():
            model.eval()
            for _ in range(3):
                model(x, "eval")
                now_is("eval")
            model.train()
        for step, batch in enumerate(DataLoader(Rows(5))):
            if step % 2 == 0:
                evaluate()
            now_is("idle")
            model(batch).sum().backward()
            update()
    """),
    "a validation loader": (4, 0, """
        for _ in range(2):
            model.train()
            for batch in DataLoader(Rows(2)):
                model(batch).sum().backward()
                update()
            model.eval()
            with torch.inference_mode():
                for batch in DataLoader(Rows(2, "eval")):
                    model(batch, "eval")
            now_is("idle")
    """),
    "validation with gradients, in training mode": (4, 0, """
        for _ in range(2):
            total = sum(model(batch, "eval") for batch in DataLoader(Rows(2, "eval")))
            for batch in DataLoader(Rows(2)):
                model(batch).sum().backward()
                update()
    """),
    "one loss over a whole loader": (2, 0, """
        for _ in range(2):
            sum(model(batch).sum() for batch in DataLoader(Rows(3))).backward()
            update()
    """),
    "by hand, through data": (3, 0, """
        for _ in range(3):
            for _ in range(2):
                model(get_batch()).sum().backward()
            for p in model.parameters():
                p.data -= 0.01 * p.grad.data
                p.grad.data.zero_()
    """),
    "by hand, from autograd.grad": (3, 0, """
        for _ in range(3):
            gradients = torch.autograd.grad(model(get_batch()).sum(), model.parameters())
            with torch.no_grad():
                now_is("step")
                for p, gradient in zip(model.parameters(), gradients):
                    p -= 0.01 * gradient
    """),
    "no module at all": (3, 0, """
        w = torch.ones(4, requires_grad=True)
        for batch in DataLoader(Rows(3)):
            now_is("step")
            (batch @ w).sum().backward()
            with torch.no_grad():
                w -= 0.01 * w.grad
            w.grad = None
    """),
    "updates inside backward": (3, 0, """
        each = {p: torch.optim.SGD([p], 0.01) for p in model.parameters()}
        for p in each:
            p.register_post_accumulate_grad_hook(lambda p: now_is("step") or each[p].step() or each[p].zero_grad())
        for _ in range(3):
            model(get_batch()).sum().backward()
    """),
    "an update for each group": (3, 0, """
        optimizer.register_step_pre_hook(lambda *_: now_is("step"))
        for _ in range(3):
            model(get_batch()).sum().backward()
            for _ in range(3):
                optimizer.step()
    """),
    "a closure that runs many times": (3, 0, """
        optimizer = torch.optim.LBFGS(model.parameters(), 0.01, max_iter=3)
        def closure():
            optimizer.zero_grad()
            loss = model(x).square().sum()
            loss.backward()
            now_is("step")
            return loss
        for _ in range(3):
            now_is("idle")
            optimizer.step(closure)
    """),
    "a generator and a critic": (3, 0, """
        critic = Net()
        other = torch.optim.SGD(critic.parameters(), 0.01)
        for _ in range(3):
            critic.zero_grad()
            critic(get_batch()).sum().backward()
            fake = model(x)
            critic(fake.detach()).sum().backward()
            other.step()
            model.zero_grad()
            critic(fake).sum().backward()
            optimizer.step()
    """),
    "adversarial passes whose gradients are thrown away": (3, 0, """
        for _ in range(3):
            batch = get_batch().requires_grad_()
            for _ in range(2):
                model(batch).sum().backward()
                optimizer.zero_grad()
            torch.autograd.grad(model(batch).sum(), batch)
            model(batch).sum().backward()
            update()
    """),
    "updates skipped by hand, the first and last among them": (2, 3, """
        for skips in (True, False, True, False, True):
            loss = model(get_batch(), "lost_progress" if skips else "step").sum()
            optimizer.zero_grad(set_to_none=False)
            loss.backward()
            if not skips:
                optimizer.step()
    """),
    "batches skipped before their backward pass": (3, 2, """
        for skips in (False, True, True, False, False):
            loss = model(get_batch(), "lost_progress" if skips else "step").sum()
            if skips:
                continue
            loss.backward()
            update()
    """),
    "a fused optimizer under a scaler": (2, 2, """
        optimizer = torch.optim.SGD(model.parameters(), 0.01, fused=True)
        scaler = torch.amp.GradScaler("cpu")
        for skips in (True, False, True, False):
            loss = model(get_batch(), "lost_progress" if skips else "step").sum()
            scaler.scale(loss * (float("inf") if skips else 1)).backward()
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
    """),
    "a compiled function, and a compiled average": (3, 0, """
        layer = nn.Linear(4, 4)
        forward = torch.compile(lambda x: layer(x) @ model.weight, backend="aot_eager")
        average = torch.compile(lambda: teacher.weight.lerp_(model.weight, 0.1), backend="eager")
        for _ in range(3):
            loss = forward(get_batch()).sum()
            now_is("step")
            loss.backward()
            update()
            with torch.no_grad():
                average()
                now_is("idle")
    """),
}  # fmt: skip


def run_loop(agent, script):
    needs_optimizer = "optimizer" in script or "update()" in script
    run = agent.run(HEAD + (OPTIMIZER if needs_optimizer else "") + textwrap.dedent(script))
    assert "stallwatch:" not in run.err
    return run


@pytest.mark.parametrize("shape", LOOPS)
def test_each_instant_has_its_category(agent, shape):
    kept, lost, script = LOOPS[shape]
    run = run_loop(agent, script)
    assert (len(run.steps(failed=None)), len(run.steps(failed=True)), run.doubt()) == (kept, lost, None)
    expect.check(agent, run)


UNCLEAR = {
    "nothing is seen to update": "for _ in range(6): model(x).sum().backward()\ndel model",
    "no pass with gradients is seen": "for _ in range(6): update()",
    "no forward pass is seen": "for _ in range(12): (x @ model.weight).sum().backward(); update()",
    "may feed them": """
        for _ in range(12):
            model.train()
            model(x).sum().backward()
            update()
            model.eval()
            with torch.no_grad():
                model(x)
    """,
}


@pytest.mark.parametrize("doubt", UNCLEAR)
def test_a_loop_that_is_not_understood_says_so(agent, doubt):
    assert doubt in run_loop(agent, UNCLEAR[doubt]).doubt()


def test_long_accumulation_withdraws_the_doubt(agent):
    run = run_loop(agent, "for _ in range(210): model(x).sum().backward()\nupdate()")
    assert (run.numbers(), run.values("unclear_loop")) == ([1], [1, 0])


def test_a_long_evaluation_is_sent_as_it_goes(agent):
    script = """
        from stallwatch._automatic import steps
        layer = nn.Linear(4, 4)
        model(x).sum().backward()
        update()
        with torch.no_grad():
            for batch in DataLoader(torch.ones(5000, 4)):
                layer(batch)
                assert len(steps._held) < 2010
    """
    run = run_loop(agent, script)
    assert len(run.find("span", "eval")) >= 4
    assert len(run.find("span", "data_loading")) < 10
