"""Threads. They use all cores for NumPy and SciPy, which let other threads run while they compute."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Lock

from resources.process import PARALLEL


def load_once[Key, Loaded](load: Callable[[Key], Loaded]) -> Callable[[Key], Loaded]:
    """Like `functools.cache`, but a second thread waits for the first one's result rather than load its own."""
    cached, lock = cache(load), Lock()

    def locked(key: Key) -> Loaded:
        with lock:
            return cached(key)

    return locked


def in_thread[**Arguments, Result](
    function: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Future[Result]:
    """Start the call in a thread of its own."""
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(function, *arguments, **options)
    finally:
        thread.shutdown(wait=False)


def for_each_block(function: Callable[[slice], object], rows: int, size: int) -> None:
    """Call the function for each block of `size` rows, in no set order."""
    blocks = [slice(start, start + size) for start in range(0, rows, size)]

    def work(share: int) -> None:
        for block in blocks[share::PARALLEL]:
            function(block)

    others = [in_thread(work, share) for share in range(1, min(PARALLEL, len(blocks)))]
    work(0)
    for other in others:
        other.result()
