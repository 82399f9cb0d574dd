"""What was read and kept, by source type, batch and day, compared with what manifests declared."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TypedDict, cast

import sqlalchemy as sa

from eventalign.papers.coverage import VenueRow, by_venue
from preprocessing_assets.batches.manifest import MANIFEST
from preprocessing_assets.sources.readers.files import source_folders
from preprocessing_assets.sources.readers.paper_files import holds_papers
from resources.home import Home
from resources.mysql.columns import iso
from resources.mysql.database import Query, Row
from resources.mysql.schema import T_Attempt, T_Batch, T_Delivery, T_File, T_Reject, T_Revision, T_Source

Source, Revision = T_Source.c, T_Revision.c
Tallies = defaultdict[str, Counter[str]]


class Figures(TypedDict):
    declared: int | None  # None if no manifest declared a number
    read: int
    rejects: int
    sources: int
    without_time: int
    without_text: int


class TypeRow(Figures):
    source_type: str
    coverage: str


class BatchRow(Figures):
    batch: str
    attempts: int
    coverage: str


class DayRow(TypedDict):
    day: str | None
    source_type: str
    deliveries: int
    sources: int
    without_text: int


class Coverage(TypedDict):
    source_type: list[TypeRow]
    batch: list[BatchRow]
    day: list[DayRow]
    venue: list[VenueRow]
    attempt: list[dict[str, object]]  # the rows of T_Attempt


def coverage(home: Home) -> Coverage:
    by_type: Tallies = defaultdict(Counter)
    by_batch: Tallies = defaultdict(Counter)
    files_of, batches_of = defaultdict(list), defaultdict(set)
    with home.db.read() as connection:
        for file in _files(connection):
            files_of[file.batch].append(file)
            if file.changed and (file.records or file.rejects or "records" in file.declared):
                source_type = file.source_type or next((kind for kind, _ in source_folders(file.file)), "other")
                source_type = "paper" if holds_papers(file.file) else source_type
                batches_of[source_type].add(file.batch)
                figures = {"read": file.records, "rejects": file.rejects or 0}
                figures |= {"declared": file.declared["records"]} if "records" in file.declared else {}
                by_type[source_type].update(figures)
                by_batch[file.batch].update(figures)
        delivered = sa.select(Revision.batch, T_Delivery.c.source_id).distinct()
        pairs = delivered.join(T_Delivery, T_Delivery.c.revision == Revision.revision).subquery()
        of_batch = _sources(pairs.c.batch).join_from(pairs, T_Source, Source.source_id == pairs.c.source_id)
        for tallies, query in ((by_type, _sources(Source.source_type)), (by_batch, of_batch)):
            for name, sources, undated, textless in connection.execute(query):
                tallies[name].update(sources=sources, without_time=undated, without_text=textless)
        batches = connection.execute(sa.select(T_Batch).where(T_Batch.c.state != "removed"))
        verdicts = {row.batch: _verdict(row.state, files_of[row.batch]) for row in batches}
        attempts = connection.execute(sa.select(T_Attempt).order_by(T_Attempt.c.id)).all()
        days, venues = _by_day(home, connection), by_venue(connection)
    tried = Counter(attempt.batch for attempt in attempts)
    return {
        "source_type": [
            {"source_type": name, **_figures(tally), "coverage": _weakest({verdicts[b] for b in batches_of[name]})}
            for name, tally in sorted(by_type.items())
        ],
        "batch": [
            {"batch": name, **_figures(by_batch[name]), "attempts": tried[name], "coverage": verdict}
            for name, verdict in sorted(verdicts.items())
        ],
        "day": days,
        "venue": venues,
        "attempt": [
            row._asdict() | {"started_at": iso(row.started_at), "ended_at": iso(row.ended_at)} for row in attempts
        ],
    }


def _files(connection: sa.Connection) -> Sequence[Row]:
    """Every file of every revision, oldest first, with its number of rejects and the type of its sources."""
    query = sa.select(T_File, Revision.batch, Revision.mode).join(T_Revision, Revision.revision == T_File.c.revision)
    for table, figure in (
        (T_Reject, sa.func.count().label("rejects")),
        (T_Source, sa.func.min(Source.source_type).label("source_type")),
    ):
        per_file = sa.select(*table.c["revision", "file"], figure).group_by(*table.c["revision", "file"]).subquery()
        same = (per_file.c.revision == T_File.c.revision) & (per_file.c.file == T_File.c.file)
        query = query.add_columns(per_file.c[figure.name]).outerjoin(per_file, same)
    return connection.execute(query.order_by(T_File.c.id)).all()


def _sources(group: sa.ColumnElement[str]) -> Query:
    lacking = Source.published_at.is_(None), Source.tweet_topic == ""
    return sa.select(group, sa.func.count(), *(sa.func.count(sa.case((lack, 1))) for lack in lacking)).group_by(group)


def _verdict(state: str, files: list[Row]) -> str:
    """Complete means that the latest revision is a snapshot, and that all that it declared is there and usable."""
    if state != "ingested" or not files:
        return "incomplete"
    last_read = {file.file: file for file in files if file.changed}
    latest = [last_read[f.file] for f in files if f.revision == files[-1].revision and f.file != MANIFEST]
    if any(file.fault or file.declared.get("records", file.records) != file.records for file in latest):
        return "incomplete"
    if files[-1].mode != "snapshot":
        return files[-1].mode or "undeclared"
    return "incomplete" if any(f.rejects or (f.records and not f.declared) for f in latest) else "complete"


def _weakest(verdicts: set[str]) -> str:
    return min(verdicts, key=("incomplete", "undeclared", "increment", "complete").index, default="undeclared")


def _figures(tally: Counter[str]) -> Figures:
    return cast(Figures, {name: tally[name] for name in Figures.__annotations__} | {"declared": tally.get("declared")})


def _by_day(home: Home, connection: sa.Connection) -> list[DayRow]:
    """By the day of publication in the home's zone. Rejects and manifests have no day."""
    deliveries = sa.select(sa.func.count()).where(T_Delivery.c.source_id == Source.source_id).scalar_subquery()
    query = sa.select(Source.published_at, Source.source_type, deliveries, Source.tweet_topic == "")
    days: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for published, source_type, delivered, textless in connection.execute(query.execution_options(yield_per=5000)):
        day = published.astimezone(home.settings.timezone).date().isoformat() if published else ""
        days[day, source_type].update(deliveries=delivered, sources=1, without_text=int(textless))
    return [
        cast(DayRow, {"day": day or None, "source_type": kind, **tally}) for (day, kind), tally in sorted(days.items())
    ]
