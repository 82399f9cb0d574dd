"""Running the explorer in this process, which owns Milvus Lite, and Dagster in others."""

import os
import signal
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import click
import uvicorn
from starlette.types import Receive, Scope, Send

from eventalign.orchestration.instance import open_instance
from eventalign.orchestration.processes import HOME_WORKER, process_group
from eventalign.orchestration.services import Services
from eventalign.search.background import keep_indexed
from eventalign.search.via_serve import http_url, offering_search
from eventalign.web.app import create_app
from eventalign.web.guard import is_loopback
from eventalign.web.sessions import needs_token
from preprocessing_assets import batches
from preprocessing_assets.sensor import end_stopped_runs
from resources.errors import UserError
from resources.files import file_lock
from resources.home import Home

GRACE_SECONDS = 5
QUIET_SECONDS = 1  # after a request, the next one is likely


class Explorer(uvicorn.Server):
    """The explorer's server, which ends when Dagster does."""

    def __init__(self, home: Home, dagster: Services, dagster_url: str) -> None:
        self.app, self.dagster, self.last_request = create_app(home, dagster_url), dagster, 0.0
        config = uvicorn.Config(
            self.answer, interface="asgi3", ws="none", log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS
        )
        super().__init__(config)

    async def answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.app(scope, receive, send)
        self.last_request = time.monotonic()

    def in_use(self) -> bool:
        return bool(self.server_state.tasks) or time.monotonic() - self.last_request < QUIET_SECONDS

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or not self.dagster.tend()


def serve(home: Home, host: str, port: int, dagster_port: int) -> None:
    """Run until Ctrl-C or SIGTERM."""
    folder = home.settings.home
    if not is_loopback(host) and not needs_token(home.settings):
        raise UserError(
            f"Other machines could reach {host}, so it needs a token. Set EVENTALIGN_WRITE_TOKEN, "
            "EVENTALIGN_READ_TOKEN or both, each to 16 or more random characters."
        )
    if port == dagster_port:
        raise UserError("The explorer and Dagster need a port each.")
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn shuts down first, and then raises the signal again
        signal.signal(number, signal.default_int_handler)
    indexer = None
    with suppress(KeyboardInterrupt), file_lock(folder / ".serve.lock", wait=False) as alone:
        if not alone:
            raise UserError(f"`eventalign serve` is already running on {folder}.")
        with (
            _listen("127.0.0.1", dagster_port, "--dagster-port") as ui_listener,
            _listen(host, port, "--host or --port") as listener,
            _dagster(home, ui_listener) as dagster,
            offering_search(home, listener),
        ):
            dagster_url = f"http://127.0.0.1:{dagster_port}"
            explorer, stop = Explorer(home, dagster, dagster_url), Event()
            indexer = Thread(target=keep_indexed, args=(home, explorer.in_use, stop), daemon=True)
            indexer.start()
            try:
                click.echo(f"Explorer: {http_url(host, port)}")
                click.echo(f"Dagster:  {dagster_url}")
                click.echo(f"Drop batches into {home.settings.receive_dir}. Ctrl-C stops.")
                explorer.run([listener])
            finally:
                stop.set()
                indexer.join(2 * GRACE_SECONDS)
        raise UserError(f"Dagster stopped. Its log is {folder / 'dagster.log'}.")
    if indexer and indexer.is_alive():  # its slice can be done again, but Python's own exit would crash the model
        home.vectors.close()
        os._exit(0)


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {option}.") from None


@contextmanager
def _dagster(home: Home, ui_listener: socket.socket) -> Iterator[Services]:
    click.echo("Starting. If another command is using this home's vectors, it finishes first.", err=True)
    home.vectors.reach(own=True)
    log_path = home.settings.home / "dagster.log"
    with open_instance(home) as instance, log_path.open("ab") as log:  # appending lets a purge empty it
        end_stopped_runs(instance, home.db)
        log.truncate(0)
        try:
            # TMPDIR may be too long for a socket's path.
            with TemporaryDirectory(dir="/tmp") as folder, process_group() as start:
                logged = partial(start, stdout=log, stderr=log)
                if home.settings.broker_url:
                    logged(HOME_WORKER)
                yield Services(logged, Path(folder), ui_listener)
        except KeyboardInterrupt:  # a stop that was asked for is not held against the batches under way
            batches.start_afresh(home.db, end_stopped_runs(instance, home.db))
            raise
