"""Several ranks: who is which, and who waits for whom."""

import pytest
from listener import seconds

pytestmark = pytest.mark.needs("torch")


def test_the_process_group_outranks_an_inherited_rank_even_after_a_span(agent):
    script = """
        import subprocess, sys, time, ranks, stallwatch as sw
        rank = int(sys.argv[1])
        with sw.span("training_preparation"):
            time.sleep(0.3)
        other = subprocess.Popen([sys.executable, "train.py", "1"]) if rank == 0 else None
        import os, torch
        torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/meeting", rank=rank, world_size=2)
        with sw.step():
            torch.distributed.barrier()
        torch.distributed.destroy_process_group()
        if other:
            other.wait()
    """
    run = agent.run(script, 0, RANK="5")
    for kind, name in (("event", "job_start"), ("span", "training_preparation"), ("span", "step")):
        assert sorted(record["rank"] for record in run.find(kind, name)) == [0, 1]
    assert run.identity()["world_size"] == 2


def test_records_that_wait_for_a_group_leave_at_exit(agent):
    run = agent.run("import torch, stallwatch as sw\nwith sw.span('eval'): pass", RANK="5")
    assert [(record["rank"], record["name"]) for record in run.records] == [(5, "job_start"), (5, "eval")]


WRAPPED = {
    "buffers": "model = torch.nn.parallel.DistributedDataParallel(model)",
    "shards": """
        from torch.distributed.fsdp import fully_shard
        fully_shard(model, mesh=torch.distributed.device_mesh.init_device_mesh("cpu", (2,)))""",
}


@pytest.mark.parametrize("waits_for", WRAPPED)
def test_a_wait_inside_the_forward_pass_is_measured(agent, torchrun, waits_for):
    script = f"""
        import time, torch, ranks
        ranks.join()
        model = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4))
        {WRAPPED[waits_for]}
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for _ in range(4):
            time.sleep(0.5 * torch.distributed.get_rank())
            model(torch.ones(2, 4)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.distributed.destroy_process_group()
    """
    run = agent.run(script, launcher=torchrun)
    assert run.numbers(rank=0, failed=None) == run.numbers(rank=1, failed=None) == [1, 2, 3, 4]
    waited = sum(run.values("peer_wait_s", rank=0))
    assert (
        sum(run.values("peer_wait_s", rank=1)) + 0.75 < waited < sum(map(seconds, run.find("phase", "forward", rank=0)))
    )
    assert run.values("params", rank=0) == [28]


@pytest.mark.parametrize(("config", "device"), [("cuda:nccl", "cuda"), ("cpu:gloo,cuda:nccl", "cpu")])
def test_the_guard_reduces_on_a_device_that_the_backend_serves(agent, config, device):
    script = f"""
        import os, torch
        from stallwatch.guards import NonFiniteGuard
        torch.distributed.init_process_group(init_method=f"file://{{os.getcwd()}}/meeting", rank=0, world_size=1)
        assert not NonFiniteGuard().should_skip(1.0)
        torch.distributed.get_backend_config = lambda group: {config!r}
        tensor = torch.tensor
        torch.tensor = lambda values, device: print(device) or tensor(values)
        NonFiniteGuard().should_skip(1.0)
        torch.distributed.destroy_process_group()  # or a thread of gloo's may abort the exit
    """
    assert agent.run(script).out == f"{device}\n"


def test_a_launcher_with_a_span_begins_the_attempt_of_one_of_its_children(agent):
    script = """
        import torch, ranks, stallwatch as sw
        def work(rank):
            ranks.join(rank)
            with sw.step():
                torch.distributed.barrier()
            torch.distributed.destroy_process_group()
        with sw.span("training_preparation"):
            pass
        torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
    """
    run = agent.run(script, RANK="5")
    assert sorted(record["rank"] for record in run.find("event", "job_start")) == [0, 1]
    assert {record["rank"] for record in run.records} == {0, 1}
    assert run.find("span", "training_preparation")
