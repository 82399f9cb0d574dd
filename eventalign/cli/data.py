"""Commands that hand data to other programs."""

import sys
from typing import TYPE_CHECKING, Literal

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import print_json

if TYPE_CHECKING:
    from resources.home import Home


@click.command()
@click.argument("table", type=click.Choice(["sources", "bindings", "events", "entities", "rejects"]))
@click.option("--format", "form", type=click.Choice(["jsonl", "csv", "parquet"]), default="jsonl", show_default=True)
@pass_home
def export(home: Home, table: str, form: str) -> None:
    """Write a table to standard output."""
    from eventalign import exports

    if form == "parquet" and sys.stdout.isatty():
        raise click.ClickException(f"Parquet is binary. Add: > {table}.parquet")
    read, fields = exports.TABLES[table]
    rows, output = read(home.db), sys.stdout.buffer
    if form == "parquet":
        exports.write_parquet(rows, fields, output)
    else:
        output.writelines(exports.csv_lines(rows, fields) if form == "csv" else exports.json_lines(rows))
    output.flush()


@click.group()
def wash() -> None:
    """Take the sources of wash.json one at a time."""


@wash.command("next")
@pass_home
def wash_next(home: Home) -> None:
    """Print the current item, and write it to now_washjson/wash.json. After the last, print nothing."""
    from preprocessing_assets.wash.iterator import take_next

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


@pass_home
def _finish(home: Home, outcome: Literal["done", "skipped"]) -> None:
    from preprocessing_assets.wash.iterator import finish

    print_json(finish(home.db, home.settings, outcome))


COMMANDS = [export, wash]
