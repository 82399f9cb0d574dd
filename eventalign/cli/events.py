"""Commands that list events, show one's brief, and set its title."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal

import click

from eventalign.cli.filters import filter_options, parse_filters
from eventalign.cli.home import author, pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table

if TYPE_CHECKING:
    from alignment_assets.briefs.model import Brief, Citation
    from resources.home import Home

LANGUAGE = click.Choice(["en", "zh"])


@click.command()
@click.argument("event_id", required=False)
@click.option("--limit", type=click.IntRange(1, 10**9), default=20, show_default=True)
@click.option("--order", type=click.Choice(["size", "recent", "growth"]), default="size", show_default=True)
@filter_options
@json_option
@pass_home
def events(home: Home, /, event_id: str | None, limit: int, as_json: bool, **filters: Any) -> None:
    """List events, or show one with its brief. A merged id leads to its successor."""
    if event_id:
        _print_event(home, event_id, as_json)
    else:
        print_events(home, limit, as_json, **filters)


def print_events(home: Home, limit: int, as_json: bool = False, order: str = "size", **filters: Any) -> None:
    from alignment_assets.events.exports import event_items
    from eventalign.event_filters import ordered

    query = ordered(home, parse_filters(home, order=order, **filters), limit).limit(limit)
    with home.db.read() as connection:
        items = event_items(connection, connection.execute(query).all())
    if as_json:
        print_json(items)
    else:
        lines = ([e["event_id"], e["size"], (e["start"] or "")[:10], e["place"], e["title"]] for e in items)
        print_table(["event", "sources", "start", "place", "title"], lines)


def _print_event(home: Home, event_id: str, as_json: bool) -> None:
    from alignment_assets.briefs.storage.exports import brief_fields
    from alignment_assets.briefs.storage.filling import fill_headings
    from alignment_assets.briefs.storage.reading import read_brief
    from alignment_assets.events.exports import event_items, resolve_event

    fill_headings(home.db)
    with home.db.read() as connection:
        event = resolve_event(connection, event_id)
        (item,), brief = event_items(connection, [event]), read_brief(connection, event)
    if as_json:
        print_json({**item, **brief_fields(event, brief)})
    else:
        fields = (f"{name}: {', '.join(v) if isinstance(v, list) else v}" for name, v in item.items() if v is not None)
        click.echo("\n".join(map(one_line, [*fields, *_brief_lines(brief)])))


def _brief_lines(brief: Brief) -> Iterator[str]:
    for name, sentences in (("summary_en", brief.summary_en), ("summary_zh", brief.summary_zh)):
        if sentences:
            yield from ("", f"{name}:", *(f"  {one.text} [{one.source.source_id}]" for one in sentences))
    for toll in brief.tolls:
        yield from ("", f"{toll.harm}:" + " the sources disagree" * toll.disputed)
        for figure in toll.figures:
            number = f"{figure.bound} {figure.value:,}".removeprefix("exactly ") + " (current)" * figure.current
            others = f" and {len(figure.sources) - 1} more" * (len(figure.sources) > 1)
            yield f"  {number}: {_source(figure.sources[0])}{others}"
    coverage = brief.coverage
    yield from ("", f"sources: {coverage.sources}, copies: {coverage.copies}{_first(coverage.first)}")
    for kind in ("languages", "platforms", "outlets"):
        shares = getattr(coverage, kind)
        yield from [f"{kind}:"] * bool(shares)
        yield from (f"  {one.name}: {one.sources}, copies: {one.copies}{_first(one.first)}" for one in shares[:10])


def _first(source: Citation | None) -> str:
    return f", first: {_source(source)}" if source else ""


def _source(source: Citation) -> str:
    from resources.mysql.columns import iso

    return f"{iso(source.published_at) or 'undated'} {source.outlet or source.source_type} [{source.source_id}]"


@click.command()
@click.argument("event_id", metavar="EVENT")
@click.argument("text", required=False)
@click.option("--language", type=LANGUAGE, help="Default: that of the text, or with --clear both.")
@click.option("--clear", is_flag=True, help="Go back to the title that the sources give.")
@pass_home
def title(home: Home, event_id: str, text: str | None, language: Literal["en", "zh"] | None, clear: bool) -> None:
    """Set an event's title. It lasts through merges and realignment."""
    from alignment_assets.briefs.storage.set_titles import clear_title, set_title

    if clear == (text is not None):
        raise click.UsageError("Give either a title or --clear.")
    if text is None:
        click.echo(f"{clear_title(home.db, event_id, language)} has its sources' title.")
    else:
        event_id = set_title(home.db, event_id, text, language, author())
        click.echo(f"Done. `eventalign title {event_id} --clear` takes it back.")


@click.command()
@click.argument("subject", metavar="EVENT_OR_STORY")
@click.option("--format", "form", type=click.Choice(["markdown", "html"]), default="markdown", show_default=True)
@click.option("--language", type=LANGUAGE, default="en", show_default=True)
@pass_home
def report(home: Home, subject: str, form: Literal["markdown", "html"], language: Literal["en", "zh"]) -> None:
    """Write an event or a story, with its sources, to standard output."""
    from eventalign.reports import event_report, story_report

    write = story_report if subject.startswith("s") else event_report
    sys.stdout.buffer.write(write(home, subject, form, language).encode())


COMMANDS = [events, title, report]
