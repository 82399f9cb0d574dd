"""Dagster's UI and daemon in one process, which `serve` starts with the port as its argument.

Dagster's own commands would take five processes, and its web server answers any site's page.
"""

import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread

import dagster as dg
import uvicorn
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster._core.workspace.load_target import WorkspaceFileTarget
from dagster._daemon.controller import (
    DagsterDaemonController,
    create_daemon_grpc_server_registry,
    create_daemons_from_instance,
)
from dagster._utils.log import configure_loggers
from dagster_webserver.app import create_app_from_workspace_process_context

from eventalign.web.guard import OwnSiteOnly

# Dagster's own policy limits scripts, but lets its pages fetch from anywhere.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def main(port: int) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    configure_loggers(formatter="colored", log_level="WARNING")
    target = WorkspaceFileTarget([str(Path(__file__).with_name("workspace.yaml"))])
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        instance = stack.enter_context(dg.DagsterInstance.get())
        registry = stack.enter_context(create_daemon_grpc_server_registry(instance, "WARNING"))
        workspace = stack.enter_context(
            WorkspaceProcessContext(instance, target, dg.__version__, grpc_server_registry=registry)
        )
        app = OwnSiteOnly(create_app_from_workspace_process_context(workspace), POLICY)
        server = uvicorn.Server(uvicorn.Config(app, "127.0.0.1", port, log_level="warning"))
        Thread(target=server.run, daemon=True).start()
        daemons = [stack.enter_context(daemon) for daemon in create_daemons_from_instance(instance)]
        stack.enter_context(DagsterDaemonController(workspace, daemons, registry)).check_daemon_loop()


if __name__ == "__main__":
    main(int(sys.argv[1]))
