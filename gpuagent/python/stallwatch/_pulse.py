"""Tells the agent each second how the stepping thread is getting on, and on request where it is.

The agent decides what is a stall. This thread needs the interpreter's lock, so if the stuck thread holds that, the
agent sends SIGURG to this thread alone and faulthandler writes the stacks. No call of the trainer's is interrupted.

The trainer may take the lock for good before this thread has had a turn. So whoever starts the thread also prepares
the dump and sends the first beat.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import json
import os
import select
import signal
import socket
import sys
import threading
from time import monotonic_ns
from typing import TYPE_CHECKING, Any

from . import _collectives, _death, _process, _rank, _stacks
from ._sender import block_signals

if TYPE_CHECKING:
    from ._session import Session

_EVERY_MS = 1000
_SEND_FLAGS = socket.MSG_DONTWAIT | getattr(socket, "MSG_NOSIGNAL", 0)


class Pulse:
    """One process's connection. It stays open until the process is gone, which tells the agent when that was."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._path = os.environ.get("STALLWATCH_PULSE", "")
        self._socket: socket.socket | None = None
        self._dump: int | None = None
        self.forget()

    def forget(self) -> None:
        """For a forked child, which must not keep its parent's connection open."""
        if self._socket is not None:
            self._socket.close()
        self._socket = None
        self._started = False
        self._ended = False
        self._worker_of = 0
        self._dump_thread = 0
        self._unsent = b""
        self._sending = threading.RLock()  # A signal's handler may open a span.
        self._recorded: tuple[int, list[dict[str, Any]]] = (0, [])

    def start(self) -> None:
        if self._started or not self._path:
            return
        self._started = True
        with contextlib.suppress(OSError, RuntimeError):
            self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
            self._socket.setblocking(False)
            self._socket.connect(self._path)
            self._start_thread(self._socket)
            atexit.register(self.end)
            if _process.is_multiprocessing_child():
                from multiprocessing.util import Finalize

                Finalize(None, self.end, exitpriority=1)
            self.announce()

    def start_in_worker(self) -> None:
        """A loader's worker says who it is, and then speaks only when asked."""
        parent = sys.modules["multiprocessing"].parent_process()
        if parent is not None and _process.is_loader_worker():
            self._worker_of = parent.pid
            self.start()

    def announce(self) -> None:
        if self._socket is not None and not self._worker_of:
            with contextlib.suppress(Exception):
                self._send_beat({})

    def end(self) -> None:
        if self._socket is None or self._ended:
            return
        self._ended = True
        with contextlib.suppress(Exception):
            self._send_beat({"ended": True, "error": _death.last_error()})
        with self._sending:
            self._socket.detach()
            self._socket = None

    def _start_thread(self, connection: socket.socket) -> None:
        can_dump = False
        with contextlib.suppress(Exception):
            can_dump = self._prepare_dump()
        thread = threading.Thread(target=self._run, args=(connection, can_dump), name="stallwatch-pulse", daemon=True)
        thread.start()
        if can_dump:
            self._dump_thread = thread.native_id or 0

    def _prepare_dump(self) -> bool:
        """False if the script handles SIGURG. It is ignored by default, so it does no harm once our handler is gone."""
        if signal.getsignal(signal.SIGURG) != signal.SIG_DFL:
            return False
        inherited = self._dump
        self._dump = os.open(f"{self._path}.{os.getpid()}.stacks", os.O_CREAT | os.O_WRONLY | os.O_APPEND, 0o600)
        faulthandler.register(signal.SIGURG, self._dump, all_threads=True)
        if inherited is not None:
            os.close(inherited)
        return True

    def _run(self, connection: socket.socket, can_dump: bool) -> None:
        block_signals(but=[signal.SIGURG] if can_dump else [])
        with contextlib.suppress(OSError, ValueError):  # The agent has gone, or the process is ending.
            questions = select.poll()
            questions.register(connection, select.POLLIN)
            is_asked = False
            while not self._ended:
                with contextlib.suppress(LookupError, RuntimeError, AttributeError):  # Its state changed under us.
                    self._send_beat(self._whereabouts() if is_asked else {})
                is_asked = bool(questions.poll(None if self._worker_of else _EVERY_MS))
                if is_asked and not connection.recv(4096):
                    return

    def _send_beat(self, more: dict[str, Any]) -> None:
        """It never waits. While the agent does not read, all but the last message are left out.

        The beat is made under the lock: an older one that arrived last would stand for as long as the trainer is stuck.
        """
        with self._sending, contextlib.suppress(BlockingIOError):
            if not self._unsent or "ended" in more:
                line = json.dumps({**self._beat(), **more}).encode() + b"\n"
                self._unsent += line
            if self._socket is not None:
                self._unsent = self._unsent[self._socket.send(self._unsent, _SEND_FLAGS) :]

    def _beat(self) -> dict[str, Any]:
        session = self._session
        progress = session.progress
        rank = session.settled_rank() or _rank.current()
        is_launched = "LOCAL_RANK" in os.environ and not _process.is_multiprocessing_child()
        main = threading.main_thread()
        is_exiting = session.step_thread == main.ident and not main.is_alive()  # A logger may now upload for long.
        return {
            "pid": os.getpid(),
            "dump_thread": self._dump_thread,
            "step_thread": session.step_thread,
            "worker_of": self._worker_of,
            "rank": rank.number,
            "world_size": rank.world_size,
            "is_trainer": session.settled_rank() is not None or is_launched or _process.process_group() is not None,
            "steps": session.steps_ended,
            "doing": "exit" if is_exiting else progress.doing(),
            "done_before": list(progress.done_before),
            "progress_ns": progress.at,
            "pauses": [{"from_ns": a, "to_ns": b, "doing": doing} for a, b, doing in list(progress.pauses)],
            "now_ns": monotonic_ns(),
        }

    def _whereabouts(self) -> dict[str, Any]:
        paused_at = self._session.progress.at
        stack = _stacks.stack_of(self._session.step_thread)
        if not stack:
            return {}
        if self._recorded[0] != paused_at and _process.process_group() is not None:
            self._recorded = (paused_at, [])
            with contextlib.suppress(Exception):  # Its format is not a public one.
                self._recorded = (paused_at, _collectives.latest())
        if self._session.progress.at != paused_at:  # It has moved on.
            return {}
        return {
            "stack": {
                "where": str(_stacks.own_frame(stack)),
                "frames": _stacks.shown(stack),
                "waits_in": _stacks.waits_in(stack),
                "collectives": self._recorded[1],
            }
        }
