"""Which saves are checkpoints, and which of them a later process loaded."""

import textwrap

import pytest

pytestmark = pytest.mark.needs("torch")

HEAD = """
import io, os, shutil, sys, torch
model = torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
def train():
    model(torch.ones(4)).sum().backward()
    optimizer.step()
"""

# How each saves to `path`, and loads from it.
FORMATS = {
    "a path, renamed": (
        "torch.save(model.state_dict(), 'new'); os.rename('new', path)",
        "torch.load(shutil.copy(path, 'copy'))",
    ),
    "open files": (
        "torch.save([p.detach().clone() for p in model.parameters()], open(path, 'wb'))",
        "torch.load(open(path, 'rb'))",
    ),
    "memory": (
        "torch.save({'model': model.state_dict()}, held := io.BytesIO()); open(path, 'wb').write(held.getvalue())",
        "torch.load(io.BytesIO(open(path, 'rb').read()))",
    ),
    "safetensors": ("save_file(model.state_dict(), path)", "safetensors.safe_open(path, framework='pt')"),
    "sharded": ("dcp.save(model.state_dict(), checkpoint_id=path)", "dcp.load(model.state_dict(), checkpoint_id=path)"),
    "sharded, in the background": (
        "dcp.async_save(model.state_dict(), checkpoint_id=path).result()",
        "dcp.load(model.state_dict(), storage_reader=dcp.FileSystemReader(path))",
    ),
}


def loaded(run):
    return [metric["attrs"] for metric in run.find("metric", "loaded_saves")]


@pytest.mark.needs("safetensors")
@pytest.mark.parametrize("form", FORMATS)
def test_a_load_names_its_save(agent, form):
    save, load = FORMATS[form]
    imports = "import torch.distributed.checkpoint as dcp" if "dcp" in save else "import safetensors"
    # safetensors.torch comes first, so that it is the one to import PyTorch.
    head = f"from safetensors.torch import save_file\n{imports}{HEAD}"
    first = agent.run(f"{head}for path in ('a', 'b'):\n    train(); train(); {save}")
    assert "stallwatch:" not in first.err
    saves = first.find("metric", "saved")
    assert [metric["step"] for metric in saves] == [2, 4]
    assert loaded(first) == [{"saves": [], "incomplete": False}]
    finished = first.find("span", "checkpoint", attrs=None)
    staged = first.find("span", "checkpoint", attrs={"staging": True})
    assert (len(finished), len(staged)) == (2, 2 if "async" in save else 0)

    second = agent.run(f"{head}path = 'a'; {load}; train()")
    assert loaded(second) == [{"saves": [saves[0]["attrs"]["save"]], "incomplete": False}]


def test_other_saves_and_loads_are_no_checkpoints(agent):
    script = """
        import numpy, pickle
        train()
        others = (torch.ones(2, 4), {"step": 1, "sample": torch.ones(3)}, {"model": "big", "x": numpy.ones(2)}, [1.5])
        for index, other in enumerate(others):
            torch.save(other, f"{index}.pt")
        pickle.loads(pickle.dumps(model))
    """
    run = agent.run(HEAD + textwrap.dedent(script))
    assert run.find("span", "checkpoint") + run.find("metric", "saved") == []
    assert loaded(agent.run(HEAD + "torch.load('0.pt'); train()")) == [{"saves": [], "incomplete": False}]


def test_an_unchanged_file_keeps_its_step_and_a_load_after_a_step_is_late(agent):
    run = agent.run(HEAD + "for _ in range(3): train(); torch.save({'epochs': 9}, 'config')\ntorch.load('config')")
    assert [metric["step"] for metric in run.find("metric", "saved")] == [1, 1, 1]
    assert loaded(run)[1]["late"]


def test_a_save_inside_an_explicit_step_and_span_holds_that_step(agent):
    script = """
        import stallwatch as sw
        for _ in range(2):
            with sw.step():
                train()
                with sw.span("checkpoint"):
                    torch.save(model, "model.pt")
    """
    run = agent.run(HEAD + textwrap.dedent(script))
    assert [metric["step"] for metric in run.find("metric", "saved")] == [1, 2]
    assert len(run.find("span", "checkpoint")) == 2
