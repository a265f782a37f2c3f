import importlib.util
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from listener import Agent

pytest.register_assert_rewrite("expect")


@pytest.fixture
def agent(tmp_path):
    # A socket's path must be short, and pytest's are not.
    folder = Path(tempfile.mkdtemp(prefix="sw"))
    with Agent(folder / "s", tmp_path) as listening:
        yield listening
    shutil.rmtree(folder)


@pytest.fixture
def torchrun(monkeypatch):
    """Two ranks that meet through files, since a TCP store would listen on every interface."""
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    meeting = ("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1")
    return ("-m", "torch.distributed.run", "--nproc-per-node=2", *meeting)


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*modules): skip without these modules; under CI, fail")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for module in marker.args:
            if importlib.util.find_spec(module) is None:
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{module} is not installed")
