"""The commands that run until they are interrupted."""

from typing import TYPE_CHECKING

import click

from eventalign.cli.home import pass_home

if TYPE_CHECKING:
    from resources.home import Home

Port = click.IntRange(1, 65535)


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The explorer's. Beyond loopback it needs a token."
)
@click.option("--port", type=Port, default=8000, show_default=True, help="The explorer's.")
@click.option("--dagster-port", type=Port, default=3000, show_default=True, help="Dagster's UI, always on loopback.")
@pass_home
def serve(home: Home, host: str, port: int, dagster_port: int) -> None:
    """Run the explorer, and Dagster's UI, daemon and sensor, until interrupted."""
    from eventalign import serving

    serving.serve(home, host, port, dagster_port)


@click.command()
@click.option("--queue", default="dagster", hidden=True)
@pass_home
def worker(home: Home, queue: str) -> None:
    """Run the steps that EVENTALIGN_BROKER_URL hands out, one at a time, until interrupted."""
    from eventalign.orchestration.broker import require_shared_stores

    require_shared_stores(home)
    from eventalign.orchestration.worker import work

    work(home, queue)


COMMANDS = [serve, worker]
