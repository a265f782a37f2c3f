"""Scripts that never import stallwatch, on real PyTorch."""

import textwrap
from collections import Counter

import pytest
from listener import seconds

pytestmark = pytest.mark.needs("torch")

HEAD = """
import time, torch
from torch import nn
from torch.utils.data import DataLoader
torch.manual_seed(0)
class Slow(nn.Linear):
    pause = 0
    def forward(self, x):
        time.sleep(self.pause)
        return super().forward(x)
model = Slow(4, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
x = torch.ones(2, 4)
def train(steps=1, forward=model):
    for _ in range(steps):
        optimizer.zero_grad()
        forward(x).sum().backward()
        optimizer.step()
"""


def timed(agent, script, *args, **options):
    run = agent.run(HEAD + textwrap.dedent(script), *args, **options)
    assert "stallwatch:" not in run.err
    for phase in run.find("phase"):
        assert any(
            step["start_ns"] <= phase["start_ns"] <= phase["end_ns"] <= step["end_ns"]
            for step in run.steps(step=phase["step"], rank=phase["rank"])
        ), phase
    return run


def phases(run, **fields):
    return Counter(phase["name"] for phase in run.find("phase", **fields))


@pytest.mark.parametrize("workers", ["none", "fork", "spawn"])
def test_one_step_is_one_update(agent, workers):
    script = """
        import pickle, sys
        class Clips(torch.utils.data.Dataset):
            def __len__(self): return 6
            def __getitem__(self, index): return nn.Linear(4, 4)(torch.randn(4)).detach()
        if __name__ == "__main__":
            workers = {} if sys.argv[1] == "none" else {"num_workers": 1, "multiprocessing_context": sys.argv[1]}
            model.pause = 0.02
            for index, batch in enumerate(DataLoader(Clips(), **workers)):
                nn.MSELoss()(model(batch), torch.zeros(1)).backward()
                if index % 2:
                    optimizer.step()
                    nn.Sigmoid()(batch)
            pickle.dumps(x)
            torch.save(model, "model.pt")
    """
    run = timed(agent, script, workers)
    assert run.numbers(counted=True) == [1, 2, 3]
    assert phases(run) == {"forward": 6, "backward": 6, "optimizer_step": 3}
    assert all(seconds(phase) >= 0.02 for phase in run.find("phase", "forward"))
    assert Counter(span["name"] for span in run.find("span")) == {
        "step": 3,
        "idle": 3,
        "data_loading": 8,
        "checkpoint": 1,
    }
    paused = [step["attrs"]["paused_s"] for step in run.steps()]
    assert paused == pytest.approx([seconds(span) for span in run.find("span", "idle")])
    assert (run.values("params"), run.identity()["timing"]) == ([5], "events")
    assert len({record["source"] for record in run.records}) == 1


def test_results_are_bit_for_bit_those_of_an_untimed_run(agent):
    script = """
        import hashlib, random
        random.seed(0)
        net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1))
        adam = torch.optim.AdamW(net.parameters())
        for batch in DataLoader(torch.randn(32, 4), batch_size=4, shuffle=True):
            net(batch * random.random()).square().mean().backward()
            adam.step()
        torch.save(net, "net.pt")
        print(hashlib.sha256(open("net.pt", "rb").read()).hexdigest(), torch.rand(1).item(), random.random())
    """
    on, off = timed(agent, script), timed(agent, script, STALLWATCH_AUTO="0")
    assert (len(on.steps()), off.records) == (8, [])
    assert (on.out, on.err) == (off.out, off.err)


def test_evaluation_is_no_step(agent):
    script = """
        def mark():
            print(time.time_ns())
            time.sleep(0.01)
        model(x)  # A shape check.
        mark()
        train()
        for gradients, batches in ((False, DataLoader(x)), (True, DataLoader(x)), (True, x)):
            model.eval()
            with torch.set_grad_enabled(gradients):
                kept = [model(batch) for batch in batches]
            model.train()
            mark()
            train()
        model(x)
    """
    run = timed(agent, script)
    assert run.numbers() == [1, 2, 3, 4]
    assert all(step["start_ns"] > int(mark) for step, mark in zip(run.steps(), run.out.split()))
    assert phases(run) == {"forward": 4, "backward": 4, "optimizer_step": 4}
    assert len(run.find("span", "eval")) == 3


def test_a_teacher_is_no_evaluation_and_eval_mode_may_train(agent):
    script = """
        teacher = nn.Linear(4, 1).eval()
        model.eval()
        for batch in DataLoader(x):
            with torch.no_grad():
                target = teacher(batch)
            (model(batch) + model(batch) - target).sum().backward()
            optimizer.step()
    """
    run = timed(agent, script)
    assert (run.numbers(), run.find("span", "eval"), phases(run)["forward"]) == ([1, 2], [], 2)


@pytest.mark.parametrize(
    ("body", "updates"),
    [
        ("(model(x) + second(x)).sum().backward(); optimizer.step(); other.step()", 2),
        ("train(); second(x).sum().backward(); other.step()", 2),
        ("train()", 1),
        ("optimizer.step(lambda: model(x).sum().backward())", 1),
    ],
    ids=["together", "in turn", "one unused", "closure"],
)
def test_several_optimizers_make_one_step(agent, body, updates):
    script = f"""
        second = nn.Linear(4, 1)
        other = torch.optim.SGD(second.parameters(), 0.01)
        for _ in range(3):
            {body}
    """
    run = timed(agent, script)
    assert run.numbers() == [1, 2, 3]
    assert [phases(run, step=n)["optimizer_step"] for n in (1, 2, 3)] == [updates] * 3
    assert all(phases(run, step=n)["backward"] for n in (1, 2, 3))


def test_overflows_skips_and_crashes_are_lost_progress(agent):
    script = """
        from stallwatch.guards import NonFiniteGuard
        scaler = torch.amp.GradScaler("cpu")
        for factor in (1, float("inf"), 1):
            optimizer.zero_grad()
            scaler.scale(model(x).sum() * factor).backward()
            scaler.step(optimizer)
            scaler.update()
        assert NonFiniteGuard().should_skip(model(x).sum() * float("nan"))
        train()
        model(x).sum().backward()
        model(torch.ones(7))
    """
    run = timed(agent, script, exits=1)
    assert [(s["step"], "failed" in s) for s in run.steps()] == [(1, 0), (2, 1), (2, 0), (3, 1), (3, 0), (4, 1)]


def test_explicit_calls_take_over(agent):
    script = """
        import stallwatch as sw
        with sw.span("eval"):
            [model(batch) for batch in DataLoader(x)]
        for batch in sw.batches(DataLoader(x)):
            with sw.step():
                train(2)
        train()
        torch.save(model, "model.pt")
    """
    run = timed(agent, script)
    assert Counter(s["name"] for s in run.find("span")) == {"eval": 1, "data_loading": 3, "step": 2, "checkpoint": 1}
    assert (run.find("phase"), run.identity()["timing"]) == ([], "sync")


def test_a_trainer_on_another_thread(agent):
    run = timed(agent, "import threading\nthreading.Thread(target=train, args=(3,)).start()")
    assert run.numbers() == [1, 2, 3]


def test_torch_compile_builds_the_same_graphs(agent):
    script = """
        sizes = []
        def backend(graph, inputs):
            sizes.append(len(graph.graph.nodes))
            return graph
        class Breaks(nn.Module):
            def forward(self, x):
                torch._dynamo.graph_break()
                return x.sin()
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.inner, self.breaks = nn.Sequential(nn.Linear(4, 4), nn.ReLU()), Breaks()
            def forward(self, x):
                return self.breaks(self.inner(x)) @ model.weight.T
        net = Net()
        train(2, torch.compile(net, backend=backend))
        for width in (1, 2):
            torch.compiler.reset()
            layer = nn.Sequential(nn.Linear(4, width))
            train(1, torch.compile(lambda x: layer(x), backend=backend, fullgraph=True))
        def whole_step():
            net(x).sum().backward()
            optimizer.step()
        for _ in range(2):
            torch.compile(whole_step, backend=backend)()
        model(x).sum().backward()
        torch.compile(torch.optim.Adam(model.parameters()).step, backend=backend)()
        print(sizes)
    """
    on, off = timed(agent, script), timed(agent, script, STALLWATCH_AUTO="0")
    assert (on.out, on.err.count("Warning")) == (off.out, off.err.count("Warning"))
    assert on.numbers() == list(range(1, 8))
    assert [set(phases(on, step=n)) for n in on.numbers()] == [{"forward", "backward", "optimizer_step"}] * 7
    compilations = on.find("span", "compilation")
    assert len(compilations) >= 5
    for phase in on.find("phase"):
        assert all(c["end_ns"] <= phase["start_ns"] or phase["end_ns"] <= c["start_ns"] for c in compilations)


def test_pytorchs_other_tools_still_work(agent):
    script = """
        import torch.fx, torch.utils.checkpoint
        net = nn.Sequential(nn.Linear(4, 1))
        @torch.jit.script
        def scripted(y: torch.Tensor):
            torch.autograd.backward([y])
            torch.save(y, "y.pt")
        for form in (torch.jit.script(net), torch.jit.trace(net, x), torch.fx.symbolic_trace(net)):
            train(1, form)
        train(1, torch.export.export(net, (x,)).module())
        train(1, lambda x: torch.utils.checkpoint.checkpoint(net, x.requires_grad_(), use_reentrant=True))
        assert torch.func.vmap(torch.func.grad(lambda row: net(row).sum()))(x).shape == x.shape
    """
    assert timed(agent, script).numbers() == [1, 2, 3, 4, 5]


def test_torchrun_reports_its_ranks_and_not_itself(agent, torchrun):
    script = """
        import ranks
        ranks.join()
        train(2, nn.parallel.DistributedDataParallel(model))
        torch.distributed.destroy_process_group()
    """
    run = timed(agent, script, launcher=torchrun)
    assert sorted(r["rank"] for r in run.find("event", "job_start")) == [0, 1]
    assert run.numbers(rank=0) == run.numbers(rank=1) == [1, 2]


def test_forked_ranks_with_an_optimizer_inside_another(agent):
    script = """
        import ranks
        from torch.distributed.optim import ZeroRedundancyOptimizer
        def work(rank):
            global optimizer
            ranks.join(rank)
            optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD)
            train(3)
            torch.distributed.destroy_process_group()
        checked = model(x)
        torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
    """
    run = timed(agent, script)
    assert sorted(r["rank"] for r in run.find("event", "job_start")) == [0, 1]
    assert phases(run, rank=1) == {"forward": 3, "backward": 3, "optimizer_step": 3}
    assert run.numbers(rank=0) == run.numbers(rank=1) == [1, 2, 3]


def test_automatic_phases_follow_the_gpu_without_waiting_for_it(agent):
    script = """
        import sys, fake_torch as fake
        from stallwatch._session import session
        sys.modules["torch"] = torch
        session.gpu._cuda, session.gpu.started = fake.torch.cuda, fake.torch.cuda.is_initialized
        model.register_forward_hook(lambda *_: fake.gpus[0].launch(0.2))
        model.weight.register_hook(lambda _: fake.gpus[0].launch(0.1))
        release = fake.gpus[0].hold()
        for batch in DataLoader(x):
            train()
        release()
        assert not fake.violations
    """
    run = timed(agent, script)
    assert phases(run) == {"forward": 2, "backward": 2, "optimizer_step": 2}
    assert all(seconds(phase) >= 0.2 for phase in run.find("phase", "forward"))
    assert all(seconds(phase) >= 0.1 for phase in run.find("phase", "backward"))


@pytest.mark.parametrize(
    ("loop", "want"),
    [
        ("train(2)", [2, 2]),
        (
            """
            for index, batch in enumerate(DataLoader([{"x": torch.ones(4)}] * 11, 3)):
                (model(batch["x"]) + model(batch["x"] * 2)).sum().backward()
                if index % 2:
                    optimizer.step()
                    optimizer.zero_grad()
                    with torch.no_grad():
                        [model(held) for held in DataLoader(torch.ones(6, 4), 3)]
            """,
            [6, 5],
        ),
        ("model = nn.GRU(4, 1); train(2, lambda x: model(torch.ones(7, 2, 4))[0])", []),
        ("for batch in DataLoader(torch.ones(4, 3, 4), 2): train(1, lambda x: model(batch.transpose(0, 1)))", []),
    ],
)
def test_samples_are_counted_where_a_batch_is_plain(agent, loop, want):
    assert [record["value"] for record in timed(agent, loop).find("metric", name="samples")] == want


def test_a_non_finite_loss_is_told_with_its_step(agent):
    script = """
        import stallwatch as sw
        for n in range(30):
            with sw.step(n):
                sw.metric("loss", torch.tensor(1.0 if n < 4 else float("nan")))
    """
    assert [event["step"] for event in timed(agent, script).find("event", name="nonfinite_loss")] == list(range(4, 14))
