"""Starting child processes that never outlive us."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from preprocessing_assets.steps import HOME_QUEUE

type Start = Callable[..., subprocess.Popen[Any]]


@contextmanager
def process_group() -> Iterator[Start]:
    """Yield a `Popen` whose processes, with all of their children, are killed when the block or this process ends."""
    # The guard's input ends when we do, however we end. It then kills its group.
    with subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0) as guard:
        yield partial(subprocess.Popen, stdin=subprocess.DEVNULL, process_group=guard.pid)


def command_line(command: str, *arguments: object) -> list[str]:
    """How to run an installed command, which need not be on PATH."""
    script = f"from importlib.metadata import entry_points; entry_points()[{command!r}].load()()"
    return [sys.executable, "-P", "-c", script, *map(str, arguments)]


HOME_WORKER = command_line("eventalign", "worker", "--queue", HOME_QUEUE)
