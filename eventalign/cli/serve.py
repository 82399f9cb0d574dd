"""The command that runs everything until it is interrupted."""

import click

Port = click.IntRange(1, 65535)


@click.command()
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="The explorer's. Beyond loopback it needs a token."
)
@click.option("--port", type=Port, default=8000, show_default=True, help="The explorer's.")
@click.option("--dagster-port", type=Port, default=3000, show_default=True, help="Dagster's UI, always on loopback.")
def serve(host: str, port: int, dagster_port: int) -> None:
    """Run the explorer, and Dagster's UI, daemon and sensor, until interrupted."""
    from eventalign import serving
    from resources.home import open_home

    with open_home() as home:
        serving.serve(home, host, port, dagster_port)


COMMANDS = [serve]
