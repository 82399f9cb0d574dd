"""Commands that explain and correct bindings."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eventalign.cli.home import author, pass_home
from eventalign.cli.output import json_option, one_line, print_json

if TYPE_CHECKING:
    from resources.home import Home


@click.command()
@click.argument("source_id")
@json_option
@pass_home
def explain(home: Home, source_id: str, as_json: bool) -> None:
    """Show why a source is where it is, and the runner-up. Its original id will do, if only one source has it."""
    from alignment_assets.events.evidence import explain_source

    with home.db.read() as connection:
        found = explain_source(connection, source_id)
    if as_json:
        print_json(found)
        return
    lines = [f"{found['source_id']}: {found['headline']}", f"{found['role'] or 'unbound'}: {found['reason']}"]
    if found["duplicate_of"]:
        lines.append(f"a copy of {found['duplicate_of']}")
    for label, side in (("event", found["event"]), ("runner-up", found["runner_up"])):
        if side:
            lines += ["", f"{label} {side['event_id']}, score {side['score']}: {side['title']}"]
            lines += [f"  shared {name}: {', '.join(values)}" for name, values in side["shared"].items() if values]
            lines += [f"  days from its other sources: {side['days_apart']}"] * (side["days_apart"] is not None)
    lines += [
        "",
        *(f"{change['at']}  {change['to_event'] or 'unbound'}  {change['cause']}" for change in found["history"]),
    ]
    click.echo("\n".join(map(one_line, lines)))


@click.command()
@click.argument("event_ids", nargs=-1, required=True, metavar="EVENT OTHER...")
@pass_home
def merge(home: Home, event_ids: tuple[str, ...]) -> None:
    """Merge events into the first."""
    from alignment_assets.events import corrections

    _print_correction(*corrections.merge(home.db, home.text_model, event_ids, author()))


@click.command()
@click.argument("event_id", metavar="EVENT")
@click.argument("source_ids", nargs=-1, required=True, metavar="SOURCE...")
@pass_home
def split(home: Home, event_id: str, source_ids: tuple[str, ...]) -> None:
    """Split sources off an event, into a new one. Their replies go with them."""
    from alignment_assets.events import corrections

    _print_correction(*corrections.split(home.db, home.text_model, event_id, source_ids, author()))


@click.command()
@click.argument("source_id", metavar="SOURCE")
@click.argument("event_id", metavar="EVENT")
@pass_home
def move(home: Home, source_id: str, event_id: str) -> None:
    """Move a source to an event, or with `none` out of all events. Its replies go with it."""
    from alignment_assets.events import corrections

    target = None if event_id == "none" else event_id
    _print_correction(*corrections.move(home.db, home.text_model, [source_id], target, author()))


@click.command()
@click.argument("correction", type=click.IntRange(1, 2**62), required=False)
@pass_home
def undo(home: Home, correction: int | None) -> None:
    """Undo a merge, split or move (default: the last)."""
    from alignment_assets.events import corrections

    undone = corrections.undo(home.db, home.text_model, home.settings, correction, author())
    click.echo(f"Correction {undone} is undone.")


@click.command()
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def aliases(table: Path) -> None:
    """Load a table of alias, qid, name and kind, in place of the last one."""
    from alignment_assets.fingerprint.aliases.files import read_aliases
    from alignment_assets.fingerprint.aliases.learned import replace_user_aliases
    from resources.home import open_home

    found = read_aliases(table)
    with open_home() as home:
        replace_user_aliases(home.db, found)
    click.echo(f"Loaded {len(found):,} aliases. `eventalign backfill --all` applies them to earlier batches.")


def _print_correction(correction: int, event_id: str | None) -> None:
    click.echo(f"Done: now in {event_id or 'no event'}. `eventalign undo {correction}` takes it back.")


COMMANDS = [explain, merge, split, move, undo, aliases]
