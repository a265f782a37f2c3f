"""The same claims on real CUDA. These tests skip where there is no GPU."""

import json

import pytest
from listener import seconds

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("timing", ["sync", "events"])
def test_phases_agree_with_the_profiler(agent, timing):
    script = """
        import torch, stallwatch as sw
        x = torch.randn(8192, 8192, device="cuda")
        x @ x
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(5):
                with sw.step():
                    with sw.phase("matmul"):
                        for _ in range(10):
                            x @ x
                    with sw.phase("nothing"):
                        pass
            torch.cuda.synchronize()
        profile.export_chrome_trace("trace.json")
    """
    run = agent.run(script, STALLWATCH_TIMING=timing)
    events = json.loads((agent.folder / "trace.json").read_text())["traceEvents"]
    kernels = sum(event["dur"] for event in events if event.get("cat") == "kernel") / 1e6
    assert sum(map(seconds, run.find("phase", "matmul"))) == pytest.approx(kernels, rel=0.1)
    assert sum(map(seconds, run.find("phase", "nothing"))) < kernels / 20


def test_events_leave_the_gpu_running(agent):
    script = """
        import torch, stallwatch as sw
        x = torch.ones(8192, 8192, device="cuda")
        for _ in range(2):
            torch.cuda.synchronize()
            with sw.step(), sw.phase("matmul"):
                for _ in range(50):
                    y = x @ x
                sw.metric("corner", y[0, 0])
        assert not torch.cuda.current_stream().query()
        torch.cuda.synchronize()
    """
    assert agent.run(script, STALLWATCH_TIMING="events").values("corner") == [8192, 8192]


@pytest.mark.parametrize("timing", ["sync", "events"])
def test_a_graph_can_be_captured(agent, timing):
    script = """
        import torch, stallwatch as sw
        with sw.step():
            assert not torch.cuda.is_initialized()
        x, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
        with sw.step(), torch.cuda.graph(graph), sw.phase("add"):
            sw.metric("x", x.add_(1))
        graph.replay()
        assert x.item() == 1
    """
    run = agent.run(script, STALLWATCH_TIMING=timing)
    assert run.numbers() == [1, 2]
    assert "stallwatch:" not in run.err


def test_the_probe_trains_under_autocast(agent):
    run = agent.python("-m", "stallwatch.reference.probe", "--steps", 3)
    assert run.numbers(failed=None) == [1, 2, 3]
    assert run.identity()["device"] == torch.cuda.get_device_name(0)


def test_forked_loader_workers_survive(agent):
    script = """
        import torch, stallwatch as sw
        model = torch.nn.Linear(4, 1).cuda()
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        loader = torch.utils.data.DataLoader(torch.randn(16, 4), 4, num_workers=1, multiprocessing_context="fork")
        for _ in range(2):
            for batch in loader:
                loss = model(batch.cuda()).mean()
                loss.backward()
                optimizer.step()
                sw.metric("loss", loss)
    """
    assert agent.run(script).numbers() == list(range(1, 9))
