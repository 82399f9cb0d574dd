"""The command that finds the events for a text."""

import sys
from typing import TYPE_CHECKING

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from resources.home import Home


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--time", help="When it was published, as 2024-03-05 or 2024-03-05T08:30+08:00. By default, undated.")
@click.option("--type", "source_type", help="Such as news or weibo. By default twitter or news, as the text looks.")
@json_option
@pass_home
def match(home: Home, words: tuple[str, ...], time: str | None, source_type: str | None, as_json: bool) -> None:
    """Show the events that a text would join, and store nothing. A TEXT of - is read from standard input."""
    from eventalign.match import match
    from preprocessing_assets.sources.readers.decoding import decode

    text = decode(sys.stdin.buffer.read()) if words == ("-",) else " ".join(words)
    found = match(home, text, time, source_type)
    if as_json:
        print_json(found)
    elif found:
        rows = ([m.event_id, m.score, m.role, m.size, m.start and m.start.date(), m.title] for m in found)
        print_table(["event", "score", "role", "sources", "start", "title"], rows)
    else:
        click.echo("It would join no event." + ("" if time else " If it is not recent, give its --time."))


COMMANDS = [match]
