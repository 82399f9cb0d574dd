"""Commands that audit, repair, back up, restore and migrate a home."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from eventalign.cli.home import pass_home
from eventalign.cli.output import json_option, one_line, print_json, print_table
from resources.errors import UserError

if TYPE_CHECKING:
    from eventalign.maintenance.audit import Audit
    from eventalign.maintenance.table_copy import Count
    from resources.home import Home

COVERAGE_TABLES = ("source_type", "batch", "day", "venue", "attempt")


@click.command()
@json_option
def audit(as_json: bool) -> None:
    """Check that the archive, SQL and Milvus agree. Exit with 1 on damage, and 2 if the check could not finish."""
    from eventalign.maintenance import audit as auditing
    from eventalign.maintenance.reports import save_report
    from resources.home import open_home

    try:
        with open_home() as home:
            found = auditing.audit(home)
            path = save_report(home, "audit", found.report())
    except (UserError, OSError) as error:  # such as a bad setting: uncaught, it would exit with 1, like damage
        found, path = auditing.Audit(error=str(error)), None
    if as_json:
        print_json(found.report())
    else:
        _print_audit(found)
    if path:
        click.echo(f"Report: {path}", err=True)
    raise SystemExit({"passed": 0, "failed": 1, "error": 2}[found.status])


@click.command()
@click.option("--apply", is_flag=True, help="Carry the plan out, and audit again.")
@click.pass_context
def repair(context: click.Context, apply: bool) -> None:
    """Print a plan that mends what the audit finds."""
    from eventalign.maintenance.repair import plan
    from resources.home import open_home

    with open_home() as home:
        steps = plan(home)
        for number, step in enumerate(steps, 1):
            click.echo(one_line(f"{number}. {'' if step.action else 'By hand: '}{step.description}"))
            if apply and step.action:
                step.action()
    if not steps:
        click.echo("There is nothing to repair.")
    elif apply:
        context.invoke(audit)
    else:
        click.echo("Nothing was changed. `eventalign repair --apply` carries this out.")


@click.command()
@click.option(
    "--by",
    "tables",
    type=click.Choice(COVERAGE_TABLES),
    multiple=True,
    help="Only this table. The default is source_type and batch, or all of them with --json.",
)
@json_option
@pass_home
def coverage(home: Home, tables: tuple[str, ...], as_json: bool) -> None:
    """Set what was read against what manifests declared."""
    from eventalign.maintenance.coverage import coverage as measure

    tables = tables or (COVERAGE_TABLES if as_json else COVERAGE_TABLES[:2])
    found: Mapping[str, Any] = measure(home, tables)
    if as_json:
        print_json({name: found[name] for name in tables})
        return
    for rows in filter(None, map(found.get, tables)):
        print_table(list(rows[0]), (list(row.values()) for row in rows))
        click.echo()
    if not any(found.values()):
        click.echo("No batches yet." if "batch" in found else "There is nothing to count.")


@click.command()
@click.option("--to", "url", prompt="Database URL", hide_input=True, metavar="URL", help="Asked for, if left out.")
@pass_home
def migrate(home: Home, url: str) -> None:
    """Move from SQLite to an empty MySQL or PostgreSQL database."""
    from eventalign.maintenance import migration
    from eventalign.maintenance.reports import save_report

    report = migration.migrate(home, url.strip())
    if report["free_bytes"] is None:
        click.echo("The server's free space could not be seen from here.", err=True)
    click.echo(
        f"{_rows(report['tables'])} were copied to {report['to']} and verified. Set EVENTALIGN_DATABASE_URL to it."
    )
    if path := save_report(home, "migrate", report):
        click.echo(f"Report: {path}", err=True)


@click.command()
@click.option(
    "--to", "folder", type=click.Path(file_okay=False, path_type=Path), help="Default: the backup_dir setting."
)
@click.option("--keep", type=click.IntRange(1), help="How many backups to keep. Default: the backups_kept setting.")
@pass_home
def backup(home: Home, folder: Path | None, keep: int | None) -> None:
    """Back up the database, the settings and the archive. The pipeline may keep running."""
    from eventalign.maintenance.backups import make_backup

    path, contents = make_backup(home, folder, keep)
    click.echo(path)
    click.echo(f"{_rows(contents.tables)} and {len(contents.files):,} files were backed up and verified.", err=True)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def restore(context: click.Context, folder: Path) -> None:
    """Restore a backup, or the newest in a folder of backups, onto an empty home. Then audit it."""
    from eventalign.maintenance.backups.restore import restore as restore_backup
    from resources.settings import home_path

    path, contents = restore_backup(folder, home_path())
    click.echo(f"{_rows(contents.tables)} were restored from {path}.")
    if contents.left_out:
        click.echo(f"These settings are not in a backup, so set them as you need: {', '.join(contents.left_out)}.")
    context.invoke(audit)


@click.command()
@pass_home
def reindex(home: Home) -> None:
    """Rebuild Milvus, for the models and the server that the settings name. Events keep their ids."""
    from eventalign.maintenance.reindex import reindex as rebuild

    counts = rebuild(home)
    click.echo(f"Milvus is rebuilt: {', '.join(f'{count:,} {space}' for space, count in counts.items())}.")


def _rows(tables: Mapping[str, Count]) -> str:
    return f"{sum(table['rows'] for table in tables.values()):,} rows"


def _print_audit(found: Audit) -> None:
    counts = "".join(f", {count:,} {name}" for name, count in found.counts.items())
    click.echo(f"{found.status}: {len(found.checks)} checks{counts}")
    for name, examples in found.damage.items():
        click.echo(one_line(f"  {name}: {len(examples):,} against it: {', '.join(examples[:3])}"))
    if unfinished := [f"{count:,} {name}" for name, count in found.unfinished.items() if count]:
        click.echo(f"Under way or interrupted, which is no damage: {', '.join(unfinished)}.")
    if found.error:
        click.echo(one_line(f"Error: {found.error}"), err=True)
    elif found.damage:
        click.echo("`eventalign repair` shows what can be done.")


COMMANDS = [audit, repair, coverage, migrate, backup, restore, reindex]
