"""A folder of checkpoints that survives a kill at any moment."""

from __future__ import annotations

import contextlib
import operator
import os
import pickle
import re
import socket
import sys
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from . import _timers
from ._notice import say, say_once
from ._session import session

_CHECKPOINT = re.compile(r"ckpt_([0-9]+)\.pt")
_PARTIAL = re.compile(r"\.ckpt_[0-9]+\.(?P<host>.*)\.(?P<pid>[0-9]{1,9})\.[0-9a-f]{8}\.tmp")
_ABANDONED_AFTER_S = 3600


class _DamagedError(Exception):
    pass


class Checkpoints:
    """Keeps the last keep_last checkpoints in folder, as plain torch.save files named ckpt_<step>.pt.

    A state may hold tensors, NumPy arrays and plain Python values. Other objects load only with weights_only=False,
    which lets a file run any code.
    """

    def __init__(self, folder: str | os.PathLike[str], keep_last: int = 2, *, weights_only: bool = True) -> None:
        if keep_last < 1:
            raise ValueError(f"keep_last must be at least 1, not {keep_last!r}")
        self.folder = Path(folder)
        self.keep_last = keep_last
        self._weights_only = weights_only
        self._damaged: set[Path] = set()

    def save(self, step: int, state: Any) -> Path:
        """Write the state after `step` steps, whole or not at all, and only then delete older checkpoints."""
        step = operator.index(step)
        if step < 0:
            raise ValueError(f"step must not be negative, not {step}")
        path = self.folder / f"ckpt_{step}.pt"
        with _timers.span("checkpoint"):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._remove_abandoned()
            self._write(step, state, path)
            self._rotate(step, path)
        _timers.event("checkpoint_saved", step=step, path=str(path))
        return path

    def load_latest(self) -> tuple[int, Any] | None:
        """The highest intact checkpoint as (step, state), with its tensors on the CPU; None if there is none.

        Damaged files are named on standard error and left in place. Counted steps go on from the step returned.
        """
        skipped: list[str] = []
        for step, path in reversed(self._list()):
            try:
                with _timers.span("training_preparation"):
                    state = self._read(path)
            except _DamagedError as error:
                say(f"passing over {path}, which is damaged: {error}")
                skipped.append(str(path))
                self._damaged.add(path)
                continue
            if skipped:
                say(f"resuming from {path}")
            session.continue_from(step)
            _timers.event("resumed", step=step, path=str(path), skipped=skipped)
            return step, state
        if skipped:
            say(f"{self.folder} holds no intact checkpoint")
            _timers.event("checkpoints_damaged", skipped=skipped)
        if session.last_step is None:
            session.continue_from(0)
        return None

    def _list(self) -> list[tuple[int, Path]]:
        if not self.folder.exists():
            return []
        matches = ((_CHECKPOINT.fullmatch(path.name), path) for path in self.folder.iterdir())
        return sorted((int(match[1]), path) for match, path in matches if match and not path.is_dir())

    def _write(self, step: int, state: Any, path: Path) -> None:
        import torch

        partial = self.folder / f".ckpt_{step}.{socket.gethostname()}.{os.getpid()}.{os.urandom(4).hex()}.tmp"
        handled = sys.exc_info()[1]  # A caller may be saving because of another error.
        try:
            with partial.open("xb") as file, _checksums_on(torch.serialization):
                torch.save(state, file)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except BaseException as error:
            partial.unlink(missing_ok=True)
            # PyTorch hides a failed write behind the error that closing its archive then gives.
            cause: BaseException | None = error
            while isinstance(cause, RuntimeError):
                cause = cause.__context__
            if isinstance(cause, OSError) and cause.errno is not None and cause is not handled:
                raise OSError(cause.errno, cause.strerror, str(path)) from error
            raise
        with contextlib.suppress(OSError):  # Some network file systems cannot sync a folder.
            folder = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        refused = _refused_globals(torch.serialization, path) if self._weights_only else ""
        if refused:
            say_once(f"checkpoints in {self.folder} will load only with weights_only=False", f"they hold {refused}")

    def _rotate(self, step: int, written: Path) -> None:
        """Delete all but the last keep_last. Later steps are another run's, or damaged, and are left alone."""
        others = [(number, path) for number, path in self._list() if path != written]
        if others and others[-1][0] > step:
            say_once(f"{self.folder} holds a later checkpoint", f"a resume will try {others[-1][1].name} first")
        older = [path for number, path in reversed(others) if number <= step]
        self._damaged.discard(written)
        older.sort(key=lambda path: path in self._damaged)  # An intact file is worth more than a newer, damaged one.
        for path in older[self.keep_last - 1 :]:
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                say_once("an old checkpoint could not be deleted", error)

    def _remove_abandoned(self) -> None:
        """Delete what killed saves left, but not what another rank is writing."""
        for path in self.folder.iterdir():
            match = _PARTIAL.fullmatch(path.name)
            if match:
                with contextlib.suppress(OSError):
                    dead = match["host"] == socket.gethostname() and not _is_running(int(match["pid"]))
                    if dead or time.time() - path.stat().st_mtime > _ABANDONED_AFTER_S:
                        path.unlink()

    def _read(self, path: Path) -> Any:
        import torch

        try:
            file = path.open("rb")
        except FileNotFoundError as error:
            raise _DamagedError("it is gone") from error
        with file, _arrays_allowed(torch.serialization):
            _verify(file)
            try:
                return torch.load(file, map_location="cpu", weights_only=self._weights_only)
            except pickle.UnpicklingError as error:
                # To pass over an intact file would throw its progress away.
                raise RuntimeError(
                    f"{path} is intact, but holds objects that safe loading refuses. "
                    "If you trust the file, use Checkpoints(..., weights_only=False)."
                ) from error
            except RuntimeError as error:
                if "PytorchStreamReader" not in str(error) and "inline_container" not in str(error):
                    raise
                raise _DamagedError(error) from error


def _verify(file: IO[bytes]) -> None:
    """Check the archive's checksums. torch.load does not, and would return a damaged tensor without a word."""
    try:
        with zipfile.ZipFile(file) as archive:
            bad_entry = archive.testzip()
    except MemoryError:
        raise
    except Exception as error:
        raise _DamagedError(f"it is cut short or no checkpoint ({error})") from error
    if bad_entry is not None:
        raise _DamagedError(f"{bad_entry} fails its checksum")
    file.seek(0)


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@contextlib.contextmanager
def _checksums_on(serialization: Any) -> Iterator[None]:
    turned_off = hasattr(serialization, "get_crc32_options") and not serialization.get_crc32_options()
    if turned_off:
        serialization.set_crc32_options(True)
    try:
        yield
    finally:
        if turned_off:
            serialization.set_crc32_options(False)


def _arrays_allowed(serialization: Any) -> Any:
    """Let safe loading rebuild NumPy's numeric arrays and scalars, as in its random state."""
    try:
        import numpy

        # Pickle names private functions of NumPy's, which move between releases.
        rebuild_array = numpy.zeros(1).__reduce__()[0]
        rebuild_scalar = numpy.float64(0).__reduce__()[0]
        numeric_dtypes = {type(numpy.dtype(code)) for code in "?bBhHiIlLqQefdFD"}
        wanted = {rebuild_array, rebuild_scalar, numpy.ndarray, numpy.dtype, *numeric_dtypes}
        # Leaving the context removes these, so the ones that the user has allowed are left out.
        return serialization.safe_globals(list(wanted.difference(serialization.get_safe_globals())))
    except (ImportError, AttributeError):
        return contextlib.nullcontext()


def _refused_globals(serialization: Any, path: Path) -> str:
    try:
        with _arrays_allowed(serialization):
            return ", ".join(sorted(serialization.get_unsafe_globals_in_checkpoint(path)))
    except Exception:  # Only advice is lost.
        return ""
