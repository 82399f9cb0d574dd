"""Dagster's UI behind the explorer's guard. It takes dagster-webserver's arguments, and a listening socket as stdin."""

import socket
import sys

import uvicorn
from dagster_webserver.cli import cli as webserver
from starlette.types import ASGIApp

from eventalign.web.guard import OwnSiteOnly

# Dagster's own policy limits scripts, but lets its pages fetch from anywhere.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def _run_guarded(app: ASGIApp, log_level: str, **_: object) -> None:
    config = uvicorn.Config(OwnSiteOnly(app, POLICY), log_level=log_level)
    uvicorn.Server(config).run([socket.socket(fileno=sys.stdin.fileno())])


if __name__ == "__main__":
    # Dagster's web server obeys any site's page, and takes neither middleware nor a socket. So it is given our `run`.
    vars(uvicorn)["run"] = _run_guarded
    webserver()
