"""A bounded buffer of records, and the thread that writes it to the agent."""

from __future__ import annotations

import contextlib
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from . import _wire

# Phases and metrics may fill the buffer to DETAIL_LIMIT. The rest is kept for the spans and events that goodput needs.
DETAIL_LIMIT = 200_000
LIMIT = 250_000

_INTERVAL_S = 0.1
_EXIT_WAIT_S = 3.0
# The trainer cannot have the interpreter lock while a batch is encoded, so batches are short.
_BATCH = 500


def block_signals(but: Iterable[int] = ()) -> None:
    """For a thread of ours: a signal that it took would not interrupt the trainer's sleep or read."""
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals().difference(but))


class Closing:
    """A flag to sleep on. threading.Event would do, but each of its waits costs the trainer several times as much."""

    def __init__(self) -> None:
        self.is_set = False
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        if not self.is_set:
            self.is_set = True
            self._lock.release()

    def wait(self, seconds: float) -> bool:
        """For one thread only. True once the flag is set."""
        return self.is_set or self._lock.acquire(timeout=seconds)


class Sender:
    """Holds records from its creation, and sends them once started."""

    def __init__(self, path: str) -> None:
        self.buffer: deque[_wire.Record] = deque()
        self.dropped = 0
        self.between_sends: Callable[[], None] = lambda: None  # The sending thread calls it.
        self._path = path
        self._rank: int | None = None
        self._taking = threading.Lock()
        self._reported_drops = 0
        self._unsent = b""
        self._socket: socket.socket | None = None
        self._thread: threading.Thread | None = None
        self._closing = Closing()

    def put(self, record: _wire.Record, limit: int) -> None:
        if len(self.buffer) < limit:
            self.buffer.append(record)
        else:
            self.dropped += 1

    def start(self, rank: Callable[[], int | None]) -> None:
        """Nothing is sent for as long as rank gives None."""
        self._thread = threading.Thread(target=self._run, args=(rank,), name="stallwatch", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Send what is left, or leave it in a file for an agent that does not read."""
        self._closing.set()
        if self._thread is not None and self._thread.is_alive():
            self._thread.join(_EXIT_WAIT_S)
            if self._thread.is_alive() and self._rank is not None:
                with contextlib.suppress(OSError):
                    self._leave_rest(_wire.Encoder(self._rank))

    def _leave_rest(self, encoder: _wire.Encoder) -> None:
        """The thread may yet wake and use its own encoder, so the rest goes under another source."""
        with open(f"{self._path}.{os.getpid()}.rest", "wb") as rest:
            rest.write(self._unsent)
            while batch := self._take():
                rest.write(encoder.encode(batch))

    def disconnect(self) -> None:
        """Close this process's end of the socket. It takes no lock, so a forked child may call it."""
        if self._socket is not None:
            with contextlib.suppress(OSError):
                self._socket.close()
            self._socket = None

    def _run(self, rank: Callable[[], int | None]) -> None:
        block_signals()
        while True:
            last = self._closing.is_set
            number = rank()
            if number is not None:
                self._rank = number
                self._send_until_closed(_wire.Encoder(number))
            if last or number is not None:
                return
            self._closing.wait(_INTERVAL_S)

    def _send_until_closed(self, encoder: _wire.Encoder) -> None:
        while True:
            last = self._closing.is_set
            try:
                self._send_buffer(encoder)
            except OSError:
                self.disconnect()
            if last:
                self.disconnect()
                return
            self.between_sends()
            self._closing.wait(_INTERVAL_S)

    def _send_buffer(self, encoder: _wire.Encoder) -> None:
        if self._socket is None:
            self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
            self._socket.settimeout(None)
            self._socket.connect(self._path)
        while self._unsent or self.buffer or self.dropped != self._reported_drops:
            # A batch that failed halfway is sent again whole; the server stores each seq once.
            self._unsent = self._unsent or encoder.encode(self._take())
            self._socket.sendall(self._unsent, getattr(socket, "MSG_NOSIGNAL", 0))
            self._unsent = b""

    def _take(self) -> list[_wire.Record]:
        take = self.buffer.popleft
        with self._taking:
            batch = [take() for _ in range(min(len(self.buffer), _BATCH))]
            dropped = self.dropped - self._reported_drops
            self._reported_drops += dropped
        if dropped:
            fields = _wire.value_field(dropped) + _wire.attrs_field({"where": "buffer"})
            batch.append(("metric", "dropped_records", time.monotonic_ns(), None, fields))
        return batch
