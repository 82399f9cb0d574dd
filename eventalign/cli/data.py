"""Commands that hand data to other programs."""

import sys
from typing import Literal

import click

from eventalign.cli.output import print_json


@click.command()
@click.argument("table", type=click.Choice(["sources", "bindings", "events", "entities", "rejects"]))
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "parquet"]), default="jsonl", show_default=True)
def export(table: str, form: str) -> None:
    """Write a table to standard output."""
    from eventalign import exports
    from resources.home import open_home

    if form == "parquet" and sys.stdout.isatty():
        raise click.ClickException(f"Parquet is binary. Add: > {table}.parquet")
    read, fields = exports.TABLES[table]
    output = sys.stdout.buffer
    with open_home() as home:
        if form == "parquet":
            exports.write_parquet(read(home.db), fields, output)
        else:
            output.writelines(
                exports.csv_lines(read(home.db), fields) if form == "csv" else exports.json_lines(read(home.db))
            )
        output.flush()


@click.group()
def wash() -> None:
    """Take the sources of wash.json one at a time."""


@wash.command("next")
def wash_next() -> None:
    """Print the current item, and write it to now_washjson/wash.json. After the last, print nothing."""
    from preprocessing_assets.wash.rounds import take_next
    from resources.home import open_home

    with open_home() as home:
        if item := take_next(home.db, home.settings):
            print_json(item)
        else:
            click.echo("batch_done: every item has been taken.", err=True)


@wash.command("done")
def wash_done() -> None:
    """Finish the current item, and advance."""
    _finish("done")


@wash.command("skip")
def wash_skip() -> None:
    """Record the current item as skipped, and advance."""
    _finish("skipped")


def _finish(outcome: Literal["done", "skipped"]) -> None:
    from preprocessing_assets.wash.rounds import finish
    from resources.home import open_home

    with open_home() as home:
        print_json(finish(home.db, home.settings, outcome))


COMMANDS = [export, wash]
