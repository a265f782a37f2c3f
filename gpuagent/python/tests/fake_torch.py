"""Stands in for torch, with two GPUs that run queued work on their own threads. Import it before stallwatch."""

import contextlib
import os
import queue
import sys
import threading
import time
import types

calls = []
violations = []
state = types.SimpleNamespace(initialized=False, capturing=False, current=0, broken=False, pid=None)


def _forked_after_start():
    return state.pid not in (None, os.getpid())


class _NeedsCudaToBeFreed:
    """As a real event or pinned buffer does, it aborts a forked child that frees it."""

    made_by = None

    def __del__(self, getpid=os.getpid, abort=os.abort):  # The module's globals may be gone at exit.
        if self.made_by not in (None, getpid()):
            abort()


class Device:
    type = "cuda"

    def __init__(self, index, name):
        self.index, self.name, self.reserved = index, name, 0
        self.work = queue.Queue()
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self):
        while True:
            self.work.get()()
            self.work.task_done()

    def launch(self, seconds=0.0):
        state.initialized, state.pid, self.reserved = True, os.getpid(), 1 << 20
        self.work.put(lambda: time.sleep(seconds))

    def synchronize(self):
        """As the device's current stream."""
        _touch("synchronize", self)
        self.work.join()

    def hold(self):
        """Keep the device busy until the returned function is called."""
        self.launch()
        gate = threading.Event()
        self.work.put(gate.wait)
        return gate.set


gpus = [Device(0, "NVIDIA H100 80GB HBM3"), Device(1, "NVIDIA A100-SXM4-80GB")]


def _touch(call, device):
    if _forked_after_start():
        os.abort()
    calls.append((call, device.index))
    if state.capturing or not device.reserved or threading.current_thread() is not threading.main_thread():
        violations.append(call)
    if state.broken:
        raise RuntimeError("CUDA error: an illegal memory access was encountered")


@contextlib.contextmanager
def capture():
    state.capturing = True
    yield
    state.capturing = False


class Event(_NeedsCudaToBeFreed):
    def __init__(self, enable_timing=False):
        self.timing, self.device, self.reached = enable_timing, None, None

    def record(self, device):
        _touch("record", device)
        assert self.device in (None, device)
        self.device, self.reached, self.made_by = device, None, os.getpid()
        # The device's clock has an origin of its own.
        device.work.put(lambda: setattr(self, "reached", time.monotonic() - 12345))

    def query(self):
        _touch("query", self.device)
        return self.reached is not None

    def elapsed_time(self, other):
        _touch("elapsed_time", self.device)
        assert (self.timing, other.timing, other.device) == (True, True, self.device)
        return (other.reached - self.reached) * 1000


class Tensor(_NeedsCudaToBeFreed):
    def __init__(self, value, device):
        self.value, self.device = value, device

    def detach(self):
        return self

    def numel(self):
        return 1

    def to(self, place, non_blocking):
        _touch("copy", self.device)
        assert (place, non_blocking) == ("cpu", True)
        copy = Tensor(-1.0, None)
        copy.made_by = os.getpid()
        self.device.work.put(lambda: setattr(copy, "value", self.value))
        return copy

    def __float__(self):
        if self.device is not None:
            self.device.synchronize()
        return self.value


def synchronize(index):
    calls.append(("synchronize every stream", index))
    gpus[index].synchronize()


def _current_device():
    if not state.initialized:
        violations.append("current_device")
    return state.current


torch = sys.modules["torch"] = types.ModuleType("torch")
torch.cuda = types.SimpleNamespace(
    Event=Event,
    current_device=_current_device,
    current_stream=lambda device: device if isinstance(device, Device) else gpus[device],
    device_count=lambda: len(gpus),
    empty_cache=lambda: calls.append(("empty_cache", None)),
    get_device_name=lambda index: gpus[index].name,
    is_current_stream_capturing=lambda: state.capturing,
    is_initialized=lambda: state.initialized and not _forked_after_start(),
    max_memory_reserved=lambda index: gpus[index].reserved,
    memory_reserved=lambda index: gpus[index].reserved,
    synchronize=synchronize,
)
