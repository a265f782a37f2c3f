"""Runs at the start of every Python process under gpuagent.

It notes when the process began, arranges for automatic timing to attach when PyTorch is imported, and runs the
sitecustomize that it hides. Launchers and workers run it too, so it imports next to nothing.
"""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any


class _ImportWatcher:
    """A finder that loads nothing itself, and calls back once a module has been imported."""

    def __init__(self) -> None:
        # This one imports PyTorch itself, so by the time that its callback is known, it is too late to start watching.
        self._waiting: dict[str, Callable[[Any], None]] = {"safetensors.torch": lambda _: None}
        self._importing: set[str] = set()
        self._searching = False

    def when_imported(self, name: str, callback: "Callable[[Any], None]") -> None:
        self._waiting[name] = callback
        if name in sys.modules and name not in self._importing:
            self._imported(sys.modules[name])

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in self._waiting or self._searching:
            return None
        self._searching = True
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            self._searching = False
        loader: Any = getattr(spec, "loader", None)
        if hasattr(loader, "exec_module") and hasattr(loader, "__dict__"):
            execute = loader.exec_module

            def exec_module(module: "Any") -> None:
                self._importing.add(module.__name__)
                try:
                    execute(module)
                finally:
                    self._importing.discard(module.__name__)
                self._imported(module)

            loader.exec_module = exec_module
        return spec

    def _imported(self, module: "Any") -> None:
        callback = self._waiting.pop(module.__name__, None)
        try:
            if callback is not None:
                callback(module)
        except Exception as error:
            print(f"stallwatch: cannot time {module.__name__} automatically: {error!r}", file=sys.stderr)


def _watch_for_torch() -> None:
    def attach(_: "Any") -> None:
        from stallwatch import _hooks

        _hooks.attach(watcher.when_imported)

    watcher = _ImportWatcher()
    sys.meta_path.insert(0, watcher)
    watcher.when_imported("torch", attach)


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
    # One agent inside another puts two copies of this file on the path.
    if not hasattr(sys, "_stallwatch_started_ns") and sys.version_info >= (3, 9):
        vars(sys)["_stallwatch_started_ns"] = time.monotonic_ns()
        wanted = os.environ.get("STALLWATCH_AUTO", "").lower() not in ("0", "false", "no", "off")
        if wanted and os.environ.get("STALLWATCH_SOCKET"):
            _watch_for_torch()
    _run_hidden_sitecustomize()
