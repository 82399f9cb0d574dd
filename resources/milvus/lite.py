"""Sharing a home's Milvus Lite: the first process that needs it serves it to the others on loopback."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from resources.errors import UnavailableError
from resources.files import file_lock
from resources.process import collect_garbage_rarely


@contextmanager
def reach_lite(folder: Path, *, own: bool = False) -> Iterator[str]:
    """Yield the server's URI, which holds until the block ends. With `own`, wait to be its owner."""
    gate, guests, owner = _locks(folder)
    with ExitStack() as stack:
        while True:
            # Under the gate, whoever holds the owner's lock has already published an address.
            with file_lock(gate), ExitStack() as attempt:
                visit = attempt.enter_context(ExitStack())
                visit.enter_context(file_lock(guests, shared=True))
                if attempt.enter_context(file_lock(owner, wait=False)):
                    visit.close()
                    attempt.enter_context(_serve(folder, owner, guests))
                elif own or not owner.read_text():  # an owner with no address is on its way out
                    attempt.close()
                    time.sleep(0.2)
                    continue
                uri = owner.read_text()
                stack.push(attempt.pop_all())
                break
        yield uri


def discard_lite(folder: Path) -> bool:
    """Delete the folder without opening it. False if a process is serving it."""
    gate, _, owner = _locks(folder)
    with file_lock(gate), file_lock(owner, wait=False) as unserved:
        if unserved and folder.exists():
            for entry in folder.iterdir():  # the folder itself may be a link or a mount
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        return unserved


def _locks(folder: Path) -> list[Path]:
    """The gate is held while joining, `guests` is shared by those who use the server, and its owner holds `owner`."""
    return [folder.with_name(f".{folder.name}.{name}") for name in ("gate", "guests", "owner")]


@contextmanager
def _serve(folder: Path, address: Path, guests: Path) -> Iterator[None]:
    """The server is written in Python. In a process of its own, it works while we do."""
    command = [sys.executable, "-P", "-m", __name__, str(folder)]
    with (
        folder.with_name("milvus.log").open("w+") as log,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True) as server,
    ):
        assert server.stdout
        if not (uri := server.stdout.readline().strip()):
            raise UnavailableError(f"Milvus Lite did not start; see {log.name}. `eventalign reindex` rebuilds it.")
        address.write_text(uri)
        try:
            yield
        finally:
            with file_lock(guests):  # the guests finish first
                server.communicate("close\n")
                address.write_text("")


def _run_server(folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the owner stops the server
    collect_garbage_rarely()
    from milvus_lite.adapter.grpc.server import start_server_in_thread

    _stop_writing_after_a_failure()
    with file_lock(folder.with_name(f".{folder.name}.server")):  # a killed owner's server may not have ended yet
        for collection in folder.glob("collections/*"):
            if not (collection / "schema.json").exists():  # its creation was cut short, and Lite would refuse its name
                shutil.rmtree(collection)
        server, engine, port = start_server_in_thread(str(folder), host="127.0.0.1", port=0)
        print(f"http://127.0.0.1:{port}", flush=True)
        if sys.stdin.readline():  # else the owner has died, and the next start replays the log
            server.stop(grace=None).wait()
            engine.close()
        os._exit(0)


def _stop_writing_after_a_failure() -> None:
    """After a failed write, as on a full disk, Lite's next one would discard or hide what only its log still has."""
    from milvus_lite.engine.collection import Collection
    from milvus_lite.storage.wal import WAL

    failures: list[OSError] = []

    def guarded(write: Callable[..., None]) -> Callable[..., None]:
        def attempt(*arguments: object) -> None:
            if failures:
                raise OSError(f"{failures[0]}, earlier on. If `eventalign serve` is running, restart it")
            try:
                write(*arguments)
            except OSError as error:
                failures.append(error)
                raise

        return attempt

    for owner, name in ((Collection, "_trigger_flush"), (WAL, "write_insert"), (WAL, "write_delete")):
        setattr(owner, name, guarded(getattr(owner, name)))


if __name__ == "__main__":
    _run_server(Path(sys.argv[1]))
