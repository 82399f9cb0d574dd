"""Sharing a home's Milvus Lite: the first process that needs it serves it to the others on loopback."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import cast

from resources.errors import UnavailableError
from resources.files import file_lock
from resources.milvus.lite_server import LiteClient, log_of
from resources.milvus.shards import Shards

type Server = subprocess.Popen[bytes]

_idle: list[Server] = []  # those that serve no folder
os.register_at_fork(after_in_child=_idle.clear)


def prepare_lite(folder: Path) -> None:
    """Let a server do its imports while we do other work, unless another process seems to serve the folder."""
    *_, owner = _locks(folder)
    if not _idle and not (owner.exists() and owner.read_text()):
        _idle.append(_start_server())


@contextmanager
def reach_lite(folder: Path, *, own: bool = False) -> Iterator[Shards]:
    """Yield a client, which works until the block ends. With `own`, wait to be its owner."""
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
                address = owner.read_text()
                stack.push(attempt.pop_all())
                break
        yield cast(Shards, LiteClient(address))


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
    server = _take_server()
    try:
        if not (answer := _ask(server, str(folder.absolute()))):
            raise UnavailableError(
                f"Milvus Lite did not start; see {log_of(folder)}. `eventalign reindex` rebuilds it."
            )
        _hide_from_readers(address)
        address.write_text(answer)
    except BaseException:
        _end(server)
        raise
    try:
        yield
    finally:
        closed = False
        try:
            with file_lock(guests):  # the guests finish first
                closed = bool(_ask(server, "close"))
                address.write_text("")
        finally:
            _idle.append(server) if closed else _end(server)


def _hide_from_readers(address: Path) -> None:
    """The key in the address lets its holder change the vectors, so only those who may write the file may read it."""
    writers = address.stat().st_mode & 0o222
    with suppress(PermissionError):  # in a home that a group shares, only the user who made the file can do this
        address.chmod(writers | writers << 1)


def _start_server() -> Server:
    """The server is written in Python. In a process of its own, it works while we do."""
    command = [sys.executable, "-P", "-m", "resources.milvus.lite_server"]
    return subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


def _take_server() -> Server:
    """An idle one if there is any, since a new one must first do its imports."""
    with suppress(IndexError):  # popping is one operation, so threads need no lock
        while (server := _idle.pop()).poll() is not None:
            _end(server)
        return server
    return _start_server()


def _ask(server: Server, request: str) -> str:
    """The server's answer, which is empty if it has ended."""
    assert server.stdin and server.stdout
    with suppress(BrokenPipeError):
        server.stdin.write(f"{json.dumps(request)}\n".encode())
    return server.stdout.readline().decode().strip()


def _end(server: Server) -> None:
    server.communicate()  # it ends with its input


@atexit.register
def _end_idle_servers() -> None:
    while _idle:
        _end(_idle.pop())
