"""The processes of Dagster that `serve` keeps: its code server, its daemon and its UI."""

import socket
import subprocess
import sys
from pathlib import Path
from select import select

from eventalign.orchestration.processes import Start, command_line

QUIET = ("--log-level", "warning")


class Services:
    """Starts each process when it is due. `folder` must be one that only this user can enter."""

    def __init__(self, start: Start, folder: Path, ui_listener: socket.socket) -> None:
        self._start, self._ui_listener = start, ui_listener
        self._socket, self._workspace = folder / "code", folder / "workspace.yaml"
        self._workspace.write_text(f"load_from: [grpc_server: {{socket: '{self._socket}', location_name: eventalign}}]")
        self._code = start(
            command_line("dagster", "api", "grpc", "-s", self._socket, "-m", "eventalign.definitions", *QUIET)
        )
        self._daemon: subprocess.Popen[bytes] | None = None
        self._ui: subprocess.Popen[bytes] | None = None

    def tend(self) -> bool:
        """Start what has become due, and return whether all that were started still run."""
        if not self._daemon and self._socket.exists():  # the code server has loaded the definitions
            self._daemon = self._start(command_line("dagster-daemon", "run", "--workspace", self._workspace, *QUIET))
        # The UI holds 190 MB and polls the code server, so it starts only for its first visitor.
        if self._daemon and not self._ui and select([self._ui_listener], [], [], 0)[0]:
            port = self._ui_listener.getsockname()[1]
            arguments = ["--workspace", str(self._workspace), "--port", str(port), *QUIET]
            command = [sys.executable, "-P", "-m", "eventalign.orchestration.dagster_ui", *arguments]
            self._ui = self._start(command, stdin=self._ui_listener)
        return all(process.poll() is None for process in (self._code, self._daemon, self._ui) if process)
