"""Commands that hand data to other programs."""

import sys
from typing import TYPE_CHECKING, Any, Literal

import click

from eventalign.cli.filters import filter_options, parse_filters
from eventalign.cli.home import pass_home
from eventalign.cli.output import print_json

if TYPE_CHECKING:
    from eventalign.exports import Format
    from resources.home import Home

TABLES = ["sources", "sources-with-events", "bindings", "events", "briefs", "stories", "entities", "rejects"]
FORMATS = ["jsonl", "csv", "parquet", "geojson"]


@click.command()
@click.argument("table", type=click.Choice(TABLES))
@click.option("--format", "form", type=click.Choice(FORMATS), default="jsonl", show_default=True)
@filter_options
@pass_home
def export(home: Home, /, table: str, form: Format, **options: Any) -> None:
    """Write a table, or the rows that pass the filters, to standard output."""
    from eventalign import exports

    if form == "parquet" and sys.stdout.isatty():
        raise click.ClickException(f"Parquet is binary. Add: > {table}.parquet")
    filters = parse_filters(home, **options) if any(value is not None for value in options.values()) else None
    sys.stdout.buffer.writelines(exports.export(home, table, form, filters))
    sys.stdout.buffer.flush()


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
