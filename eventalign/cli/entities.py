"""Commands that show, correct and import entities."""

from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from eventalign.cli.home import author, pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table

if TYPE_CHECKING:
    from resources.home import Home


@click.group()
def entities() -> None:
    """Show, merge, part and import people, organisations and places. Give each by a name, a QID or a key."""


@entities.command()
@click.argument("name")
@json_option
@pass_home
def show(home: Home, name: str, as_json: bool) -> None:
    """Show what a name stands for, and the names that were joined to it."""
    from alignment_assets.entities.corrections import describe_entities

    found = describe_entities(home.db, name)
    if as_json:
        print_json(found)
    else:
        rows = ([*itemgetter(*_FIELDS)(entity), ", ".join(entity["joined"])] for entity in found)
        print_table([*_FIELDS, "joined"], rows)


@entities.command()
@click.argument("name")
@click.argument("into")
@pass_home
def merge(home: Home, name: str, into: str) -> None:
    """Merge the entity NAME into the entity INTO, also in later batches."""
    from alignment_assets.entities.corrections import merge_entities

    _print_correction(merge_entities(home.db, name, into, author()))


@entities.command()
@click.argument("name")
@pass_home
def part(home: Home, name: str) -> None:
    """Part a name from the entity that it was joined to, and keep it apart."""
    from alignment_assets.entities.corrections import part_name

    _print_correction(part_name(home.db, name, author()))


@entities.command()
@click.argument("number", type=click.IntRange(1), required=False)
@pass_home
def undo(home: Home, number: int | None) -> None:
    """Take back a merge or a parting, by default the last."""
    from alignment_assets.entities.corrections import undo_correction

    click.echo(f"Took back correction {undo_correction(home.db, number)}.")


@entities.command()
@pass_home
def corrections(home: Home) -> None:
    """List the merges and partings that are in force."""
    from alignment_assets.entities.corrections import list_corrections
    from resources.mysql.columns import iso

    rows = (
        [
            row.id,
            iso(row.at),
            row.author,
            f"{row.own_name} {'merged into' if row.same_as else 'parted from'} {row.name}",
        ]
        for row in list_corrections(home.db)
    )
    print_table(["number", "time", "author", "correction"], rows)


@entities.command("import")
@click.argument("dump", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--min-articles",
    type=click.IntRange(0),
    default=1,
    show_default=True,
    help="Skip items with fewer Wikipedia articles: a name in the news seldom means one of those.",
)
@pass_home
def import_(home: Home, dump: Path, min_articles: int) -> None:
    """Import people and organisations from a Wikidata JSON dump or extract, plain or as .gz or .bz2."""
    from alignment_assets.entities.dump import import_dump

    outcome = import_dump(home.db, dump, min_articles)
    click.echo(f"Imported {outcome.imported:,} people and organisations, and skipped {outcome.others:,} other items.")
    if outcome.obscure:
        click.echo(f"Skipped {outcome.obscure:,} with too few articles. `--min-articles 0` imports them.")
    if outcome.unreadable:
        problems = "\n".join(one_line(f"{dump}: {problem}") for problem in outcome.problems)
        raise click.ClickException(f"{outcome.unreadable:,} of the file's parts could not be read.\n{problems}")


_FIELDS = ("key", "name_en", "name_zh", "kind", "qid", "sources")


def _print_correction(number: int) -> None:
    click.echo(f"Done. `eventalign entities undo {number}` takes it back.")


COMMANDS = [entities]
