"""The count of parameters behind MFU."""

import types

import pytest

from stallwatch._weights import Weights

pytestmark = pytest.mark.needs("torch")


def count(model, optimized):
    import torch

    weights = Weights()
    optimizer = torch.optim.SGD(optimized, 0.1)
    weights.models[id(model)] = model
    weights.add_optimizer(optimizer)
    return weights.count()


def test_master_weights_are_not_counted_again():
    import torch

    model = torch.nn.Linear(10, 10).bfloat16()
    flat_copy = torch.cat([p.detach().float().flatten() for p in model.parameters()])
    assert count(model, [flat_copy]) == (110, "")
    assert count(model, [*model.parameters(), torch.ones(3)]) == (113, "")


def test_packed_weights_count_whole_or_are_doubted():
    import torch

    model = torch.nn.Linear(10, 10)
    model.weight = torch.nn.Parameter(torch.zeros(50, 1, dtype=torch.uint8), requires_grad=False)
    total, doubt = count(model, [model.bias])
    assert (total, "packed" in doubt) == (60, True)
    model.weight.quant_state = types.SimpleNamespace(shape=(10, 10))
    total, doubt = count(model, [model.bias])
    assert (total, "91% of the parameters are frozen" in doubt) == (110, True)
