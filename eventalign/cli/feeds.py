"""Commands that list RSS and Atom feeds, and poll them."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table
from eventalign.cli.watches import send_due_alerts

if TYPE_CHECKING:
    from resources.home import Home

_NONE_YET = "No feeds yet. Add one with `eventalign feeds add URL`."


@click.group()
def feeds() -> None:
    """Follow RSS and Atom feeds. `serve` polls those that are listed."""


@feeds.command()
@click.argument("names", nargs=-1, required=True, metavar="URL_OR_OPML_FILE...")
@click.option("--full-text/--no-full-text", default=None, help="Fetch each item's page too, for its whole text.")
@pass_home
def add(home: Home, names: tuple[str, ...], full_text: bool | None) -> None:
    """List feeds by their addresses, or all those of an OPML file. Nothing is fetched yet."""
    from eventalign.feeds.addresses import address
    from eventalign.feeds.listing import add_feeds
    from eventalign.feeds.opml import read_opml

    urls, problems = [], []
    for name in names:
        if "://" in name:
            urls.append(address(name))
        elif Path(name).exists():
            found = read_opml(Path(name))
            urls += found.urls
            problems += found.problems
        else:
            raise click.ClickException(f"There is no file {name}. An address starts with https:// or http://.")
    new = add_feeds(home.db, home.settings, urls, full_text)
    click.echo(f"{new} added, {len(set(urls)) - new} listed already. `eventalign feeds poll` or `serve` fetches them.")
    if problems:
        raise click.ClickException("\n".join(map(one_line, problems)))


@feeds.command("list")
@json_option
@pass_home
def list_(home: Home, as_json: bool) -> None:
    """Show the feeds, and how each one fares."""
    from eventalign.feeds.listing import feed_statuses

    statuses = feed_statuses(home.db, home.settings)
    if as_json:
        print_json(statuses)
    elif statuses:
        rows = (
            [s.feed_id, s.state, s.delivered, "page" if s.full_text else "feed", s.url, s.problem] for s in statuses
        )
        print_table(["id", "state", "items", "text", "address", "note"], rows)
    else:
        click.echo(_NONE_YET)


@feeds.command()
@click.argument("names", nargs=-1, required=True, metavar="URL_OR_ID...")
@pass_home
def remove(home: Home, names: tuple[str, ...]) -> None:
    """Stop polling feeds. What they delivered stays."""
    from eventalign.feeds.listing import remove_feeds

    remove_feeds(home.db, home.settings, names)
    click.echo("Removed.")


@feeds.command()
@pass_home
def poll(home: Home) -> None:
    """Poll every feed now, and take what is new through to its bindings. It exits with 1 if a feed fails."""
    from eventalign.feeds import delivery
    from eventalign.feeds.listing import feed_statuses
    from preprocessing_assets.batches import ready

    delivery.poll(home.db, home.archive, home.settings)
    statuses = feed_statuses(home.db, home.settings)
    for status in statuses:
        if status.problem:
            click.echo(one_line(f"{status.url}: {status.problem}"), err=True)
    failed = any(status.state == "failing" for status in statuses)
    # This includes what an interrupted poll left.
    if waiting := [row.batch for row in ready(home.db) if row.batch.startswith(delivery.PREFIX)]:
        from eventalign.cli.batch_output import print_outcome
        from eventalign.orchestration.runs import backfill

        for outcome in backfill(home, waiting):
            print_outcome(home, outcome.batch, outcome.failure, outcome.revisions)
            failed |= bool(outcome.failure)
    else:
        click.echo("There is nothing new." if statuses else _NONE_YET)
    send_due_alerts(home)
    if failed:
        raise SystemExit(1)


COMMANDS = [feeds]
