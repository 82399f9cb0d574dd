"""The process that runs Milvus Lite, for one folder after another.

Its owner writes a folder to its input and gets the address, then writes "close" and gets "closed".
"""

import json
import os
import shutil
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from resources.files import file_lock
from resources.process import collect_garbage_rarely

_failures: list[OSError] = []


def log_of(folder: Path) -> Path:
    return folder.with_name("milvus.log")


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the owner stops the server
    collect_garbage_rarely()
    loading = ThreadPoolExecutor(1).submit(_load)  # in a thread, so that an owner who needs no server need not wait
    while not _failures:
        folder = Path(_next_request())
        with log_of(folder).open("w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        _serve(folder, loading.result())
    os._exit(0)


def _serve(folder: Path, start: Callable[..., Any]) -> None:
    with file_lock(folder.with_name(f".{folder.name}.server")):  # a killed owner's server may not have ended yet
        for collection in folder.glob("collections/*"):
            if not (collection / "schema.json").exists():  # its creation was cut short, and Lite would refuse its name
                shutil.rmtree(collection)
        server, engine, port = start(str(folder), host="127.0.0.1", port=0)
        print(f"http://127.0.0.1:{port}", flush=True)
        _next_request()
        server.stop(grace=None).wait()
        engine.close()
    if not _failures:
        print("closed", flush=True)


def _next_request() -> str:
    if not (line := sys.stdin.readline()):  # the owner has ended. If a folder is open, its next start replays the log
        os._exit(0)
    return json.loads(line)


def _load() -> Callable[..., Any]:
    """Import Lite, and return the function that starts it."""
    from milvus_lite.adapter.grpc.server import start_server_in_thread
    from milvus_lite.engine.collection import Collection
    from milvus_lite.storage.wal import WAL

    for owner, name in ((Collection, "_trigger_flush"), (WAL, "write_insert"), (WAL, "write_delete")):
        setattr(owner, name, _unless_one_has_failed(getattr(owner, name)))
    return start_server_in_thread


def _unless_one_has_failed(write: Callable[..., None]) -> Callable[..., None]:
    """After a failed write, as on a full disk, Lite's next one would discard or hide what only its log still has."""

    def attempt(*arguments: object) -> None:
        if _failures:
            raise OSError(f"{_failures[0]}, earlier on. If `eventalign serve` is running, restart it")
        try:
            write(*arguments)
        except OSError as error:
            _failures.append(error)
            raise

    return attempt


if __name__ == "__main__":
    main()
