"""Commands that show and correct stories."""

from typing import TYPE_CHECKING

import click

from eventalign.cli.home import author, pass_home
from eventalign.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from resources.home import Home


@click.group()
def stories() -> None:
    """Show and correct stories: events that follow from one another."""


@stories.command("list")
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True)
@json_option
@pass_home
def list_stories(home: Home, limit: int, as_json: bool) -> None:
    """List the stories with the most events."""
    import sqlalchemy as sa

    from alignment_assets.stories.exports import STORY_IDS, story_items

    with home.db.read() as connection:
        longest = STORY_IDS.order_by(sa.func.count().desc(), "story_id").limit(limit)
        items = story_items(connection, connection.scalars(longest).all())
    if as_json:
        print_json(items)
    else:
        lines = ([s["story_id"], len(s["event_ids"]), s["size"], (s["start"] or "")[:10], s["title"]] for s in items)
        print_table(["story", "events", "sources", "start", "title"], lines)


@stories.command()
@click.argument("story_id", metavar="STORY")
@json_option
@pass_home
def show(home: Home, story_id: str, as_json: bool) -> None:
    """Show a story's events, oldest first. A merged id leads to its successor."""
    from alignment_assets.events.exports import event_items
    from alignment_assets.stories.exports import story_events

    with home.db.read() as connection:
        items = event_items(connection, story_events(connection, story_id))
    if as_json:
        print_json(items)
    else:
        lines = ([(e["start"] or "")[:10], e["event_id"], e["size"], e["title"]] for e in items)
        print_table(["start", "event", "sources", "title"], lines)


@stories.command()
@click.argument("story_id", metavar="STORY")
@click.argument("event_id", metavar="EVENT")
@pass_home
def add(home: Home, story_id: str, event_id: str) -> None:
    """Add an event to a story. For STORY you may give another event, also one that stands alone."""
    from alignment_assets.stories.corrections import add_event

    number, story_id = add_event(home.db, home.text_model, story_id, event_id, author())
    click.echo(f"Done: now in {story_id}. `eventalign stories undo {number}` takes it back.")


@stories.command()
@click.argument("event_id", metavar="EVENT")
@pass_home
def remove(home: Home, event_id: str) -> None:
    """Take an event out of its story."""
    from alignment_assets.stories.corrections import remove_event

    number, story_id = remove_event(home.db, home.text_model, event_id, author())
    click.echo(f"Done: no longer in {story_id}. `eventalign stories undo {number}` takes it back.")


@stories.command()
@click.argument("correction", type=click.IntRange(1, 2**62), required=False)
@pass_home
def undo(home: Home, correction: int | None) -> None:
    """Undo an add or remove (default: the last)."""
    from alignment_assets.stories import corrections

    click.echo(f"Correction {corrections.undo(home.db, home.text_model, correction)} is undone.")


COMMANDS = [stories]
