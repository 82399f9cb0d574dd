"""How our processes are set up."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

CORES = os.process_cpu_count() or 1
PARALLEL = min(CORES, 4)  # threads or worker processes that share one job
# A batch is millions of small objects with few cycles. Looking for them as often as usual takes a fifth of the time.
_RARELY = (2_000_000, 20, 20)


@cache
def collect_garbage_rarely() -> None:
    """Only for a process of our own, since it changes how the process ends.

    At exit objects are left to the system, since freeing the modules and the tokenizer takes over a second. So whatever
    must be written out is closed by a `with`, never by the collector.
    """
    gc.set_threshold(*_RARELY)
    atexit.register(_leave_objects_to_the_system)


def _leave_objects_to_the_system() -> None:
    if "triton" not in sys.modules:  # PyTorch's compiler would report them as leaks
        gc.freeze()


def keep_blas_to_one_thread() -> None:
    """Call this before NumPy is imported. BLAS's threads spin while they wait, which slows all other work."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def disable_telemetry() -> None:
    for library in ("HF_HUB", "DAGSTER", "ORT"):
        os.environ.setdefault(f"{library}_DISABLE_TELEMETRY", "1")


@contextmanager
def as_a_library() -> Iterator[None]:
    """Set up another program's process as ours are, and put back what that program would notice."""
    from threadpoolctl import threadpool_limits

    thresholds = gc.get_threshold()
    homes = {name: os.environ.get(name) for name in ("DAGSTER_HOME", "EVENTALIGN_HOME")}  # an ingest sets them
    disable_telemetry()
    gc.set_threshold(*_RARELY)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        gc.set_threshold(*thresholds)
        for name, value in homes.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
