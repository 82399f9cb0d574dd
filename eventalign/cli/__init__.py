"""The command line's entry point. Commands import what they need only when they run, which keeps --help quick."""

import sys

import click

from eventalign.cli import (
    alignment,
    batches,
    data,
    entities,
    events,
    feeds,
    maintenance,
    match,
    papers,
    search,
    serve,
    stories,
    training,
    watches,
)
from resources.errors import describe
from resources.process import collect_garbage_rarely, disable_telemetry, keep_blas_to_one_thread


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="eventalign")
def cli() -> None:
    """Bind tweets, posts, news, pages and documents to the events that they tell of.

    All state lives in EVENTALIGN_HOME (default: ./eventalign-home).
    """


for module in (
    batches,
    feeds,
    data,
    events,
    alignment,
    entities,
    stories,
    training,
    search,
    match,
    watches,
    papers,
    serve,
    maintenance,
):
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    disable_telemetry()
    collect_garbage_rarely()
    keep_blas_to_one_thread()
    try:
        cli()
    except Exception as error:
        if not (known := describe(error)):
            raise
        sys.exit(f"Error: {known[0]}")
