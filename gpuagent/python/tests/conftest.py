import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from listener import Agent


@pytest.fixture
def agent(tmp_path):
    # A socket's path must be short, and pytest's are not.
    folder = Path(tempfile.mkdtemp(prefix="sw"))
    with Agent(folder / "s", tmp_path) as listening:
        yield listening
    shutil.rmtree(folder)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*modules): skip without these modules; under CI, fail")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for module in marker.args:
            if importlib.util.find_spec(module) is None:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{module} is not installed")
