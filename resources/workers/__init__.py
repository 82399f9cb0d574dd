"""Run a function in another process under limits, so that a parser's crash or hang costs one file.

The workers are plain subprocesses. multiprocessing and pebble run the caller's main module again, which breaks a script
with no main guard. loky has no limits for one call, and its workers outlive a killed parent.
"""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any

import psutil

from resources.errors import UnavailableError, UserError
from resources.process import CORES, PARALLEL, collect_garbage_rarely
from resources.workers.failures import classify

MAX_MEMORY = 4 << 30
IDLE_SECONDS = 60
# ONNX Runtime's threads spin while they wait, so workers that each took every core would starve one another.
_ONNX = {"ORT_INTRA_OP_NUM_THREADS": str(CORES // PARALLEL), "ORT_DISABLE_TELEMETRY": "1"}


class _Worker:
    def __init__(self) -> None:
        # The guard shell kills the worker's process group when its input closes, which happens even if we are killed.
        self.guard = subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0)
        self.pipe, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve({theirs.fileno()})"],
                env=os.environ | _ONNX | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # parsers chatter; their failures come back through the pipe
                pass_fds=[theirs.fileno()],
                process_group=self.guard.pid,
            )
        try:
            self.pipe.recv()
        except EOFError:
            self.stop()
            raise UnavailableError(f"A parser process could not start ({self._exit_reason()}).") from None

    def call(self, request: Any, seconds: float) -> tuple[Any, Exception | None]:
        deadline = time.monotonic() + seconds
        try:
            self.pipe.send(request)
            while not self.pipe.poll(min(seconds, 0.25)):
                if self.process.poll() is not None:
                    raise EOFError
                if time.monotonic() > deadline:
                    raise UserError(f"it took more than {seconds:g} s (the setting parse_seconds)")
                if psutil.Process(self.process.pid).memory_info().rss > MAX_MEMORY:
                    raise UserError(f"it needs more than {MAX_MEMORY / 2**30:g} GB of memory")
            return self.pipe.recv()
        except EOFError, OSError, psutil.NoSuchProcess:
            self.stop()
            raise UserError(f"it crashed the parser ({self._exit_reason()})") from None

    def stop(self) -> None:
        if self.guard.returncode is None:
            self.guard.communicate(b"\n")
        self.process.wait()
        self.pipe.close()

    def forget(self) -> None:
        """Close a forked child's copies of the pipes, so that it neither uses the worker nor keeps it alive."""
        assert self.guard.stdin
        self.guard.stdin.close()
        self.pipe.close()

    def _exit_reason(self) -> str | None:
        status = self.process.returncode
        return signal.strsignal(-status) if status < 0 else f"exit status {status}"


# Taking a worker out is one dictionary operation, so threads need no lock.
_idle: dict[_Worker, threading.Timer] = {}
_slots = threading.Semaphore(PARALLEL)


def run[Result](seconds: float, function: Callable[..., Result], *arguments: Any) -> Result:
    """`function(*arguments)`, run in a worker. A UserError says what is wrong with the input."""
    with _slots:
        worker = _take()
        try:
            result, failure = worker.call((function, arguments), seconds)
        except BaseException:
            worker.stop()
            raise
        _idle[worker] = timer = threading.Timer(IDLE_SECONDS, _retire, [worker])
        timer.daemon = True
        timer.start()
    if failure:
        raise failure
    return result


def in_order[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, for a function that waits on workers: a few items are in hand at once."""
    pending: deque[AsyncResult[Result]] = deque()
    with ThreadPool(PARALLEL) as threads:  # daemon threads, so Ctrl-C does not wait for a parse
        for item in items:
            pending.append(threads.apply_async(function, [item]))
            if len(pending) > 2 * PARALLEL:
                yield pending.popleft().get()
        while pending:
            yield pending.popleft().get()


@atexit.register
def stop_idle_workers() -> None:
    for worker in list(_idle):
        _retire(worker)


def _take() -> _Worker:
    while True:
        try:
            worker, timer = _idle.popitem()
        except KeyError:
            return _Worker()
        timer.cancel()
        if worker.process.poll() is None:
            return worker
        worker.stop()


def _retire(worker: _Worker) -> None:
    if timer := _idle.pop(worker, None):
        timer.cancel()
        worker.stop()


def _forget_workers() -> None:
    global _slots
    _slots = threading.Semaphore(PARALLEL)
    while _idle:
        _idle.popitem()[0].forget()


os.register_at_fork(after_in_child=_forget_workers)


def _serve(descriptor: int) -> None:
    collect_garbage_rarely()
    pipe = Connection(descriptor)
    pipe.send("ready")
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((function(*arguments), None))
        except Exception as error:
            pipe.send((None, classify(error, arguments)))
