"""Collecting months of arXiv's papers into the receive folder, as batches with manifests."""

import hashlib
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import sqlalchemy as sa
from dateutil.relativedelta import relativedelta

from eventalign.exports import json_lines
from eventalign.papers import arxiv
from eventalign.papers.arxiv import Arxiv, Entry, arxiv_syntax, open_arxiv
from preprocessing_assets.batches.manifest import MANIFEST, Declared, Manifest
from resources.errors import UnavailableError, UserError
from resources.files import write_atomically
from resources.mysql.columns import now
from resources.mysql.database import Database, chunks, replace, rows_in
from resources.mysql.paper_schema import T_Arxiv_Checkpoint, T_Arxiv_Paper
from resources.settings import Settings
from resources.stamps import stamp

LOCK = "arxiv collect"
BATCH = 100  # papers
FAILURES = 3  # after this many papers fail in a row, check whether arXiv itself is down
# Moderators can hold a paper for weeks, and it then appears under the day of its submission.
MODERATION = timedelta(days=30)
DRAFT = ".arxiv-draft"  # the sensor passes over hidden folders
METADATA = "arxiv-metadata/papers.jsonl"


@dataclass
class Collected:
    """One batch. It has no name if none of its papers could be fetched."""

    batch: str | None = None
    papers: int = 0
    without_text: int = 0
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        tally = f"{self.papers} papers, {self.without_text} without full text, {len(self.failures)} not fetched"
        return f"{self.batch or 'No batch'}: {tally}"


def months(first: str, last: str) -> list[datetime]:
    """The starts of the months from one YYMM to another."""
    month, end = _month(first), _month(last)
    if month > end:
        raise UserError(f"The first month, {first}, comes after the last, {last}.")
    if month > now():
        raise UserError(f"The month {first} has not begun. Months are written YYMM, so January 2025 is 2501.")
    count = (end.year - month.year) * 12 + end.month - month.month + 1
    return [start for step in range(count) if (start := month + relativedelta(months=step)) <= now()]


def collect(
    db: Database, settings: Settings, first: str, last: str, query: str | None = None, limit: int | None = None
) -> Iterator[Collected]:
    """Write batches of the papers that no earlier collection wrote, `limit` at most."""
    wanted, spelled = months(first, last), query and arxiv_syntax(query)
    with db.lock(LOCK, wait=False) as free, open_arxiv(db, settings) as client:
        if not free:
            raise UserError("Another collection is running. Try again when it has finished.")
        for month in wanted:
            listing, end = stamp(settings.arxiv_url, spelled, month), month + relativedelta(months=1)
            checkpoint = sa.select(T_Arxiv_Checkpoint.c.since).where(T_Arxiv_Checkpoint.c.listing == listing)
            entries = _uncollected(db, client, spelled, db.scalar(checkpoint) or month, end)
            complete = True  # a paper that failed holds the checkpoint back, so that the next run finds it
            for group in chunks(islice(entries, limit), BATCH):
                collected = _write_batch(db, settings, client, month, group)
                if complete := complete and not collected.failures:
                    _save_checkpoint(db, listing, month, datetime.fromisoformat(group[-1].published))
                limit = limit and limit - len(group)
                yield collected
            if limit == 0:
                return


def _month(text: str) -> datetime:
    if not (found := re.fullmatch(r"(?:(19|20)?(\d\d))-?(0[1-9]|1[0-2])", text.strip(), re.A)):
        raise UserError(f"{text!r} is not a month. Months are written YYMM, so January 2025 is 2501.")
    year = int(found[1] + found[2]) if found[1] else 1986 + (int(found[2]) - 86) % 100
    return datetime(year, int(found[3]), 1, tzinfo=UTC)


def _uncollected(db: Database, client: Arxiv, query: str | None, since: datetime, end: datetime) -> Iterator[Entry]:
    start, seen = 0, set[str]()
    while True:
        period = f"submittedDate:[{since:%Y%m%d%H%M} TO {end - timedelta(minutes=1):%Y%m%d%H%M}]"
        entries, total = client.page(
            f"({query}) AND {period}" if query else period, start, arxiv.PAGE, "submittedDate", midway=bool(seen)
        )
        by_name = {entry.versioned_id: entry for entry in entries}
        with db.read() as connection:
            column = T_Arxiv_Paper.c.versioned_id
            seen.update(name for (name,) in rows_in(connection, sa.select(column), column, by_name))
        yield from (entry for name, entry in by_name.items() if name not in seen)
        seen.update(by_name)
        start += len(entries)
        if start >= total:
            return
        if start + arxiv.PAGE > arxiv.WINDOW:  # begin a new list where this one has got to
            reached = datetime.fromisoformat(entries[-1].published).replace(second=0)
            if reached <= since:
                raise UnavailableError("arXiv's list is not in the order of submission.")
            since, start = reached, 0


def _write_batch(db: Database, settings: Settings, client: Arxiv, month: datetime, entries: list[Entry]) -> Collected:
    """The batch appears whole, by one rename. Until then its downloads wait in the draft, also for a later run."""
    draft, collected = settings.receive_dir / DRAFT, Collected()
    (draft / "documents").mkdir(parents=True, exist_ok=True)
    fetched, records, files, streak = [], [], {}, 0
    for entry in entries:
        try:
            path = _download(client, draft / "documents", entry.versioned_id)
        except UnavailableError as error:
            collected.failures.append(f"{entry.versioned_id}: {error}")
            if (streak := streak + 1) % FAILURES == 0:  # stop if arXiv itself is down, and not just these papers
                client.page(f"id:{entry.arxiv_id}", 0, 1, "relevance")
            continue
        streak, record = 0, asdict(entry)
        if path:
            files[f"documents/{path.name}"] = declared = _declare(path, 1)
            record["full_text_sha256"] = declared.sha256
        fetched.append(entry.versioned_id)
        records.append(record)
    if fetched:
        collected.papers, collected.without_text = len(fetched), len(fetched) - len(files)
        collected.batch = f"arxiv-{month:%y%m}-{stamp(records)[:8]}"
        _publish(draft, collected.batch, records, files)
        with db.write() as connection:
            rows = [{"versioned_id": name, "batch": collected.batch} for name in fetched]
            replace(connection, T_Arxiv_Paper.c.versioned_id, rows)
    return collected


def _download(client: Arxiv, folder: Path, name: str) -> Path | None:
    stem = name.replace("/", "_")
    for path in (folder / f"{stem}.html", folder / f"{stem}.pdf"):
        if path.exists():
            return path
    if not (found := client.full_text(name)):
        return None
    suffix, content = found
    write_atomically(path := folder / f"{stem}{suffix}", [content])
    return path


def _publish(draft: Path, batch: str, records: Sequence[Mapping[str, object]], files: dict[str, Declared]) -> None:
    write_atomically(draft / METADATA, json_lines(records))
    manifest = Manifest(files=files | {METADATA: _declare(draft / METADATA, len(records))}, mode="increment")
    write_atomically(draft / MANIFEST, [manifest.model_dump_json(indent=2).encode()])
    for path in list(draft.rglob("*")):  # lock files, and what a run for other papers left
        if path.is_file() and path.relative_to(draft).as_posix() not in (MANIFEST, *manifest.files):
            path.unlink()
    if draft.with_name(batch).exists():  # the last run died between writing it and noting that
        shutil.rmtree(draft)
    else:
        draft.rename(draft.with_name(batch))


def _declare(path: Path, records: int) -> Declared:
    with path.open("rb") as file:
        return Declared(
            size=path.stat().st_size, sha256=hashlib.file_digest(file, "sha256").hexdigest(), records=records
        )


def _save_checkpoint(db: Database, listing: str, month: datetime, reached: datetime) -> None:
    since = max(month, min(reached, now() - MODERATION))
    with db.write() as connection:
        replace(connection, T_Arxiv_Checkpoint.c.listing, [{"listing": listing, "since": since}])
