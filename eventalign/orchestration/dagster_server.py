"""Dagster's code server, daemon and UI, which `serve` starts as a child with the UI's port as its argument."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from eventalign.orchestration.processes import command_line
from eventalign.web.guard import OwnSiteOnly

# Dagster's own policy limits scripts, but lets its pages fetch from anywhere.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"
DEFINITIONS = "eventalign.definitions"
QUIET = ("--log-level", "warning")


def main(port: str) -> None:
    """Run until SIGTERM, or until one of the three ends."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The daemon and the UI share one code server. Its socket lies in a folder that only this user can enter.
    with TemporaryDirectory(dir="/tmp") as folder:  # TMPDIR may be too long for a socket's path
        socket, workspace = Path(folder, "code"), Path(folder, "workspace.yaml")
        workspace.write_text(f"load_from: [grpc_server: {{socket: '{socket}', location_name: eventalign}}]")
        code = subprocess.Popen(command_line("dagster", "api", "grpc", "-s", socket, "-m", DEFINITIONS, *QUIET))
        from dagster_webserver.cli import cli as webserver  # it is slow to import, and so is the code

        while not socket.exists() and code.poll() is None:
            time.sleep(0.05)
        daemon = subprocess.Popen(command_line("dagster-daemon", "run", "--workspace", workspace, *QUIET))
        for child in (code, daemon):
            Thread(target=_end_with, args=[child], daemon=True).start()
        _guard_the_ui()
        try:
            webserver(["--workspace", str(workspace), "--host", "127.0.0.1", "--port", port, *QUIET])
        finally:
            daemon.terminate()


def _end_with(child: subprocess.Popen[bytes]) -> None:
    child.wait()
    os.kill(os.getpid(), signal.SIGTERM)


def _guard_the_ui() -> None:
    """Dagster's web server obeys any site's page, and takes no middleware. So uvicorn is made to add the guard."""
    run = uvicorn.run

    def run_guarded(app: ASGIApp, **options: Any) -> None:
        run(OwnSiteOnly(app, POLICY), **options)

    vars(uvicorn)["run"] = run_guarded


if __name__ == "__main__":
    main(sys.argv[1])
