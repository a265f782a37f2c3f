"""The manual's Python examples run as they stand."""

import re
from pathlib import Path

import pytest

SETTING = """
import torch, stallwatch as sw
class Model(torch.nn.Linear):
    def forward(self, batch):
        return super().forward(batch).square().mean()
model, loader = Model(4, 1), [torch.ones(2, 4)] * 100
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
def evaluate(model): ...
"""

# Those that need a GPU or a framework's trainer have tests of their own.
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in sorted((Path(__file__).parents[3] / "docs").glob("*.md"))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    if "cuda" not in code and "Callback" not in code
]


@pytest.mark.needs("torch")
@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_reports_steps(agent, code):
    run = agent.run(SETTING + code.replace("total_steps=200", "total_steps=3"))
    assert run.steps()
    assert "stallwatch:" not in run.err
