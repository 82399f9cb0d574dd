"""The process that runs Milvus Lite, for one folder after another, and the client that calls it.

Its owner writes a folder to its input and gets the address, then writes "close" and gets "closed".
A call is one connection on loopback, with JSON each way. Lite's own gRPC server would need pymilvus and pandas at both
ends, which take longer to import than a small batch takes to ingest.
"""

import json
import os
import secrets
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import orjson

from resources.files import file_lock
from resources.milvus.shards import MilvusError, Shards
from resources.process import collect_garbage_rarely

ADVICE = "If its folder is damaged, run `eventalign reindex`."
METHODS = {name for name in vars(Shards) if not name.startswith("_")}


def log_of(folder: Path) -> Path:
    return folder.with_name("milvus.log")


class LiteClient:
    """Has the methods of `Shards`. Any number of threads may share it."""

    def __init__(self, address: str) -> None:
        key, port = address.split(":")
        self._key, self._port = key.encode(), int(port)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def _call(self, method: str, *arguments: object) -> Any:
        request = orjson.dumps([method, arguments], option=orjson.OPT_SERIALIZE_NUMPY)
        try:
            with socket.create_connection(("127.0.0.1", self._port)) as connection, connection.makefile("rb") as reply:
                connection.sendall(self._key + request)
                connection.shutdown(socket.SHUT_WR)
                result, failure = orjson.loads(reply.read())
        except (OSError, orjson.JSONDecodeError) as error:
            raise MilvusError("its process has ended", ADVICE) from error
        if failure:
            raise MilvusError(failure, ADVICE)
        return result


class _Server:
    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._turn = Lock()  # Lite loses rows to concurrent writers, and misses rows while it writes them out
        self._key = b""  # a new one for each folder, so that only a home's users can reach its vectors
        self._shards: Any = None
        Thread(target=self._accept, daemon=True).start()

    def open(self, shards: Shards) -> str:
        self._shards, self._key = shards, secrets.token_hex().encode()
        return f"{self._key.decode()}:{self._listener.getsockname()[1]}"

    def close(self) -> bool:
        with self._turn:
            shards, self._shards, self._key = self._shards, None, b""
            return shards.close()

    def _accept(self) -> None:
        while True:
            try:
                Thread(target=self._answer, args=[self._listener.accept()[0]], daemon=True).start()
            except OSError, RuntimeError:  # out of files or threads. If this thread ended, callers would wait for ever
                time.sleep(0.1)

    def _answer(self, connection: socket.socket) -> None:
        with suppress(ConnectionError), connection, connection.makefile("rb") as request:
            if (key := self._key) and secrets.compare_digest(request.read(len(key)), key):
                method, arguments = orjson.loads(request.read())
                with self._turn:
                    reply = self._call(method, arguments) if key == self._key and method in METHODS else b""
                connection.sendall(reply)

    def _call(self, method: str, arguments: list[object]) -> bytes:
        try:
            return orjson.dumps([getattr(self._shards, method)(*arguments), None])
        except Exception as error:
            with suppress(OSError):  # the log's disk may be what failed
                traceback.print_exc()
            return orjson.dumps([None, str(error) or repr(error)])


class _WithoutExtras:
    """An import hook. PyArrow would import pandas, and Lite faiss, which takes 0.4 s. We use neither."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name in ("pandas", "faiss"):
            raise ModuleNotFoundError(name)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the owner stops the server
    collect_garbage_rarely()
    sys.meta_path.insert(0, _WithoutExtras())
    # In a thread, so that an owner who needs no server need not wait.
    loading = ThreadPoolExecutor(1).submit(import_module, "resources.milvus.embedded")
    server = _Server()
    while True:
        folder = Path(_next_request())
        with log_of(folder).open("w") as log:
            os.dup2(log.fileno(), sys.stderr.fileno())
        with file_lock(folder.with_name(f".{folder.name}.server")):  # a killed owner's server may not have ended yet
            print(server.open(loading.result().EmbeddedShards(folder)), flush=True)
            _next_request()
            if not server.close():
                os._exit(0)
        print("closed", flush=True)


def _next_request() -> str:
    if not (line := sys.stdin.readline()):  # the owner has ended. If a folder is open, its next start replays the log
        os._exit(0)
    return json.loads(line)


if __name__ == "__main__":
    main()
