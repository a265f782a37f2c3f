"""Runs at the start of every Python process under gpuagent.

It notes when the process began, then runs the sitecustomize that it hides. Launchers and workers run it too, so it
imports next to nothing.
"""

import os
import sys
import time


def _run_hidden_sitecustomize() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # noqa: F401
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    vars(sys).setdefault("_stallwatch_started_ns", time.monotonic_ns())
    _run_hidden_sitecustomize()
