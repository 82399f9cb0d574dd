"""Commands for watches and their alerts."""

from typing import TYPE_CHECKING, Any

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table

if TYPE_CHECKING:
    from resources.home import Home

_ID = click.IntRange(1, 2**62)


@click.group()
def watches() -> None:
    """Save queries, and be alerted when an event matches one."""


@watches.command()
@click.argument("query", nargs=-1)
@click.option("--name", default="", help="What its alerts are listed under.")
@click.option("--place", help="Where it happened: a name, QID or key. A country includes its towns.")
@click.option("--entity", help="A name, QID or entity key.")
@click.option("--language", type=click.Choice(["en", "zh"]), help="Only events that have a source in it.")
@click.option("--min-size", type=click.IntRange(1, 10**9), default=1, help="The fewest sources of an event.")
@click.option("--notify", "targets", multiple=True, metavar="TARGET", help="A name in the setting alert_targets.")
@pass_home
def add(home: Home, /, query: tuple[str, ...], **fields: Any) -> None:
    """Watch for events from now on. Put a query that has "phrases" or -words in single quotes."""
    from pydantic import ValidationError

    from eventalign.watches.saved import NewWatch, create_watch

    try:
        new = NewWatch(query=" ".join(query), **fields)
    except ValidationError as invalid:
        raise click.UsageError(f"{invalid.errors()[0]['loc'][0]}: {invalid.errors()[0]['msg']}.") from None
    watch = create_watch(home, new)
    click.echo(one_line(f"Watch {watch.watch_id}: {watch.name}"))
    for word, others in watch.translations.items():
        click.echo(f"  {word}: {', '.join(others) or 'no translation was found. Give one with OR.'}")


@watches.command("list")
@json_option
@pass_home
def list_(home: Home, as_json: bool) -> None:
    """Show the watches."""
    from eventalign.watches.saved import list_watches

    found = list_watches(home.db)
    if as_json:
        print_json([watch.model_dump() for watch in found])
    elif found:
        rows = (
            [w.watch_id, w.name, w.query, w.place, w.entity, w.language, w.min_size, ", ".join(w.targets)]
            for w in found
        )
        print_table(["id", "name", "query", "place", "entity", "language", "size", "notify"], rows)
    else:
        click.echo("No watches yet. Make one with `eventalign watches add WORDS`.")


@watches.command()
@click.argument("watch_id", metavar="ID", type=_ID)
@pass_home
def remove(home: Home, watch_id: int) -> None:
    """Delete a watch and its alerts."""
    from eventalign.watches.saved import delete_watch

    delete_watch(home.db, watch_id)
    click.echo("Removed.")


@click.group()
def alerts() -> None:
    """See what watches have found, and send it to their targets."""


@alerts.command("list")
@click.option("--watch", type=_ID, metavar="ID", help="Only this watch's.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True)
@json_option
@pass_home
def list_alerts(home: Home, watch: int | None, limit: int, as_json: bool) -> None:
    """Show the newest alerts."""
    from eventalign.watches.alerts import alerts_of, read_alerts

    with home.db.read() as connection:
        found = read_alerts(connection, connection.execute(alerts_of(watch).limit(limit)).all())
    if as_json:
        print_json([alert.model_dump() for alert in found])
    elif found:
        rows = (
            [
                f"{alert.at.astimezone(home.settings.timezone):%Y-%m-%d %H:%M}",
                alert.watch[:30],
                ", ".join(alert.in_words()),
                *((alert.event.event_id, alert.event.title[:80]) if alert.event else ("", "(removed)")),
                " ".join(f"{sent.target}: {sent.problem}" for sent in alert.notifications if sent.problem),
            ]
            for alert in found
        )
        print_table(["time", "watch", "why", "event", "title", "not sent"], rows)
    else:
        click.echo("No alerts yet.")


@alerts.command()
@pass_home
def send(home: Home) -> None:
    """Send all unsent alerts now, also those that were given up. It exits with 1 if a target fails."""
    from eventalign.watches.notifying import send_alerts

    if not (problems := send_alerts(home.db, home.settings, everything=True)):
        click.echo("No alert waits to be sent.")
    _print_sent(problems)
    if any(problems.values()):
        raise SystemExit(1)


@alerts.command()
@click.argument("target")
@pass_home
def test(home: Home, target: str) -> None:
    """Send a trial message to a target of the setting alert_targets."""
    from eventalign.watches import notifying

    if problem := notifying.send(home.settings, target, "eventalign", "Alerts will arrive here."):
        raise click.ClickException(one_line(f"{target}: {problem}"))
    click.echo("Sent.")


def send_due_alerts(home: Home) -> None:
    """For a command that has ingested batches. A failure does not fail it."""
    from eventalign.watches.notifying import send_alerts

    _print_sent(send_alerts(home.db, home.settings))


def _print_sent(problems: dict[str, str | None]) -> None:
    for target, problem in problems.items():
        click.echo(one_line(f"Alerts for {target}: {problem or 'sent.'}"), err=bool(problem))


COMMANDS = [watches, alerts]
