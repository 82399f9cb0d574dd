"""Printing the outcome of an ingest, or of a dry run."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click
import sqlalchemy as sa

from eventalign.cli.output import one_line, print_table
from preprocessing_assets import batches
from preprocessing_assets.sources.records import Reject
from resources.home import Home
from resources.mysql.columns import iso
from resources.mysql.schema import T_Reject, T_Source
from resources.settings import Settings

if TYPE_CHECKING:
    from preprocessing_assets.sources.readers.field_usage import FieldUsage

SHOWN = 5


def print_outcome(home: Home, batch: str, failure: str | None, revisions: Sequence[int]) -> None:
    rows = [revision for revision in batches.revisions(home.db, batch) if revision.revision in revisions]
    # A retry finishes the revision that failed too, whose rejects the mended files have replaced.
    rejects = sa.select(*T_Reject.c["file", "line", "reason"]).where(
        T_Reject.c.revision.in_(revisions), T_Reject.c.current
    )
    figures = {name: sum(getattr(row, name) for row in rows) for name in batches.USABLE}
    figures["rejects"] = home.db.scalar(rejects.with_only_columns(sa.func.count()))
    counts = ", ".join(f"{count:,} {name}" for name, count in ({"read": sum(figures.values())} | figures).items())
    summary = f"failed. {failure}" if failure else f"ingested: {counts}" if rows else "up to date"
    click.echo(one_line(f"{batch}: {summary}"), err=bool(failure))
    warnings = sa.select(*T_Source.c["file", "line", "warning"]).where(T_Source.c.warning.is_not(None))
    warnings = warnings.where(T_Source.c.batch == batch, T_Source.c.revision.in_(revisions))
    for label, query, table in (("rejected", rejects, "rejects"), ("kept", warnings, "sources")):
        found = home.db.all(query.limit(SHOWN + 1))
        for row in found[:SHOWN]:
            _print_problem(label, *row)
        if len(found) > SHOWN:
            click.echo(f"  and more: `eventalign export {table}` has them all")


def print_dry_run(folders: Sequence[Path], settings: Settings) -> None:
    from preprocessing_assets.sources.readers import read_batch
    from preprocessing_assets.sources.readers.field_usage import FieldUsage
    from preprocessing_assets.sources.readers.paper_files import sample_papers

    for folder in folders:
        counts: Counter[str] = Counter()
        samples, problems, usage = [], [], FieldUsage()
        for item in chain(read_batch(folder, settings, usage=usage), sample_papers(folder)):
            kind = "rejects" if isinstance(item, Reject) else "paper" if isinstance(item, dict) else item.source_type
            counts[kind] += 1
            if isinstance(item, dict):
                if counts[kind] <= 2:
                    name = item["arxiv_id"] or item["doi"] or item["submission"]
                    samples.append([kind, name, item["year"], next(iter(item["authors"]), None), item["title"][:70]])
                continue
            if isinstance(item, Reject):
                problems.append(("rejected", item.file, item.line, item.reason))
                continue
            problems += [("kept", item.file, item.line, warning) for warning in item.warnings]
            if counts[kind] <= 2:
                samples.append(
                    [kind, item.original_id[:30], iso(item.published_at), item.author, item.tweet_topic[:70]]
                )
            del problems[4 * SHOWN :]
        tally = "".join(f", {count:,} {kind}" for kind, count in counts.items())
        click.echo(one_line(f"{batches.printable(folder.name)}: {counts.total():,} read{tally}"))
        for problem in problems[: 4 * SHOWN]:
            _print_problem(*problem)
        if samples:
            print_table(["type", "id", "published", "author", "text"], samples)
        _print_usage(usage)
    click.echo("This was a dry run: nothing was written.")


def _print_usage(usage: FieldUsage) -> None:
    rows = []
    for folder, counts in usage.counts.items():
        for role in ("text", "time", "id", "unused"):
            found = [(path, count) for (own, path), count in counts.most_common() if own == role]
            rows += [
                [folder, role, path[:60], count, usage.examples[folder, role, path][:50]]
                for path, count in found[: 2 * SHOWN]
            ]
    if rows:
        click.echo()
        print_table(["folder", "gives", "field", "records", "example"], rows)
    if any(row[1] == "unused" for row in rows):
        click.echo(
            "An unused field has a long text that its source lacks. To read it, map it under `fields` in config.yaml."
        )


def _print_problem(label: str, file: str, line: int | None, reason: str) -> None:
    click.echo(one_line(f"  {label}: {batches.printable(file)}{f', line {line}' if line else ''}: {reason}"))
