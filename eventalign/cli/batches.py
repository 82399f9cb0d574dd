"""Commands that take batches in, and say how they fare."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from eventalign.cli.events import print_events
from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table
from eventalign.cli.watches import send_due_alerts

if TYPE_CHECKING:
    from eventalign.orchestration.runs import Outcome
    from resources.home import Home

dry_run_option = click.option("--dry-run", is_flag=True, help="Show counts, rows and fields, and write nothing.")


@click.command()
@pass_home
def demo(home: Home) -> None:
    """Run the bundled sample through everything, and show its events."""
    from eventalign.orchestration import runs

    _report(home, runs.ingest(home, [Path(__file__).parent.with_name("sample")]))
    click.echo()
    print_events(home, limit=15)
    click.echo("\nThe sample is invented, and its one broken line is on purpose. Look around with `eventalign serve`.")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--type", "source_type", help="The source type, such as news or twitter, where no folder's name gives it."
)
@dry_run_option
def ingest(paths: tuple[Path, ...], source_type: str | None, dry_run: bool) -> None:
    """Take each file or folder as a finished batch, through to its bindings."""
    from preprocessing_assets.batches.staging import place, record_origins, staged
    from resources.settings import load_settings

    settings = load_settings()
    given = [Path(os.path.normpath(path.absolute())) for path in paths]
    for path in given:
        if settings.home.resolve().is_relative_to(path.resolve()):
            raise click.ClickException(f"{path} holds the home itself, so it cannot be a batch.")
        if not (path.is_dir() or path.is_file()):
            raise click.ClickException(f"{path} is not a regular file. Save it as one first.")
    placements = [place(path, source_type) for path in given]
    for item in placements:
        if item.folder not in (None, item.path.name) and not source_type:
            click.echo(one_line(f"{item.path.name} is read as {item.folder}. --type gives another type."), err=True)
    with staged(placements) as folders:
        if dry_run:
            from eventalign.cli.batch_output import print_dry_run

            print_dry_run(folders, settings)
            return
        from eventalign.orchestration.runs import open_ingest
        from resources.home import open_home

        with open_home(settings) as home, open_ingest(home, folders) as this_round:
            try:
                _report(home, this_round.ingest(folders))
            finally:
                record_origins(home.db, placements, folders)


@click.command()
@dry_run_option
def run(dry_run: bool) -> None:
    """Scan the receive folder, process what is stable, and return."""
    from preprocessing_assets.batches import is_batch, status
    from resources.settings import load_settings

    settings = load_settings()
    if dry_run:
        from eventalign.cli.batch_output import print_dry_run

        return print_dry_run(sorted(filter(is_batch, settings.receive_dir.glob("*"))), settings)
    from eventalign.orchestration.runs import open_round
    from resources.home import open_home

    with open_home(settings) as home, open_round(home) as this_round:
        click.echo(f"Scanning {settings.receive_dir}, {settings.scan_seconds:g} s between scans.", err=True)
        try:
            _report(home, this_round.receive())
        finally:
            for name, entry in status(home.db, home.settings).items():
                if entry["state"] in ("watching", "ignored"):
                    click.echo(f"{name}: {entry['state']}: {entry['reason'] or 'it is still changing'}")


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if a batch has failed or is stuck.")
@json_option
@pass_home
def status(home: Home, check: bool, as_json: bool) -> None:
    """List the batches, with their states and counts."""
    from eventalign.status import batch_statuses
    from preprocessing_assets.batches import COUNTS

    entries = batch_statuses(home)
    if as_json:
        print_json(entries)
    elif entries:
        rows = ([name, e.state, *(getattr(e, count) for count in COUNTS), e.note] for name, e in entries.items())
        print_table(["batch", "state", *COUNTS, "note"], rows)
    else:
        click.echo(f"No batches yet. Drop one into {home.settings.receive_dir}, or try `eventalign demo`.")
    if check and any(entry.state == "failed" or entry.stuck for entry in entries.values()):
        raise SystemExit(1)


@click.command()
@click.argument("names", nargs=-1, metavar="[BATCH]...")
@pass_home
def retry(home: Home, names: tuple[str, ...]) -> None:
    """Take failed batches again, as their files are now (default: all but the dismissed)."""
    from eventalign.orchestration.runs import open_round

    with open_round(home, "retry", names) as this_round:
        if not _report(home, this_round.retry(names)):
            click.echo("No batch has failed.")


@click.command()
@click.argument("batch")
@pass_home
def dismiss(home: Home, batch: str) -> None:
    """Stop counting a batch as failed, and delete nothing."""
    from preprocessing_assets.batches import failures, write_status

    failures.dismiss(home.db, batch)
    write_status(home.db, home.settings)
    click.echo(one_line(f"{batch}: dismissed. A retry, or a change of its files, takes it up again."))


@click.command()
@click.argument("names", nargs=-1, metavar="BATCH...")
@click.option("--all", "everything", is_flag=True, help="Every ingested batch.")
@click.option("--realign", is_flag=True, help="Align unchanged sources again too. People's corrections stay.")
def backfill(names: tuple[str, ...], everything: bool, realign: bool) -> None:
    """Recompute batches from the archive, where code, settings or models have changed."""
    from eventalign.orchestration.runs import open_round
    from preprocessing_assets.batches import in_state
    from resources.home import open_home

    if bool(names) == everything:
        raise click.UsageError("Name the batches, or give --all.")
    with open_home() as home, open_round(home, "backfill", names) as this_round:
        archived = [row.batch for row in in_state(home.db, "ingested", "watching") if row.copied]
        _report(home, this_round.backfill(names or archived, realign=realign))


@click.command()
@click.argument("batch")
@click.option("--purge", is_flag=True, help="Erase it from the archive, the indexes and the histories too.")
@pass_home
def remove(home: Home, batch: str, purge: bool) -> None:
    """Withdraw a batch, and repair the events that it touched."""
    from eventalign.maintenance import removal
    from eventalign.maintenance.backups import list_backups

    purged = removal.remove(home, batch, purge=purge)
    click.echo(f"{batch}: removed. Its files are {'gone from' if purged else 'still in'} the archive.")
    if purged and list_backups(home.settings.backup_dir):
        click.echo(f"The backups in {home.settings.backup_dir} are not changed. Delete those that hold it.")


def _report(home: Home, outcomes: Iterable[Outcome]) -> int:
    """Print each outcome as it comes, and return how many there were. It exits with 1 if a batch failed."""
    from eventalign.cli.batch_output import print_outcome

    failures = []
    for outcome in outcomes:
        print_outcome(home, outcome.batch, outcome.failure, outcome.revisions)
        failures.append(outcome.failure)
    send_due_alerts(home)
    if any(failures):
        raise SystemExit(1)
    return len(failures)


COMMANDS = [demo, ingest, run, status, retry, dismiss, backfill, remove]
