"""What was read and kept, by source type, batch and day, compared with what manifests declared."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import TypedDict, cast
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from eventalign.papers.coverage import VenueRow, by_venue
from preprocessing_assets.batches.manifest import MANIFEST, count_agrees
from preprocessing_assets.sources.readers.files import source_folders
from preprocessing_assets.sources.readers.formats.spreadsheets import DOUBTFUL, TOTALS
from preprocessing_assets.sources.readers.paper_files import holds_papers
from resources.home import Home
from resources.mysql.columns import iso
from resources.mysql.database import Query, Row
from resources.mysql.schema import T_Attempt, T_Batch, T_Delivery, T_File, T_Reject, T_Revision, T_Source

Source, Revision, Delivery = T_Source.c, T_Revision.c, T_Delivery.c
_LACKS = {"without_time": Source.published_at.is_(None), "without_text": Source.tweet_topic == ""}
_GAPS = [sa.func.count(sa.case((lacks, 1))) for lacks in _LACKS.values()]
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


class Coverage(TypedDict, total=False):
    source_type: list[TypeRow]
    batch: list[BatchRow]
    day: list[DayRow]
    venue: list[VenueRow]
    attempt: list[dict[str, object]]  # the rows of T_Attempt


def coverage(home: Home, tables: Collection[str] = tuple(Coverage.__annotations__)) -> Coverage:
    """The tables that are asked for. Those by source type and by batch come together."""
    found = Coverage()
    with home.db.read() as connection:
        if "source_type" in tables or "batch" in tables:
            found["source_type"], found["batch"] = _by_type_and_batch(connection)
        if "day" in tables:
            found["day"] = _by_day(connection, home.settings.timezone)
        if "venue" in tables:
            found["venue"] = by_venue(connection)
        if "attempt" in tables:
            found["attempt"] = [
                row._asdict() | {"started_at": iso(row.started_at), "ended_at": iso(row.ended_at)}
                for row in connection.execute(sa.select(T_Attempt).order_by(T_Attempt.c.id))
            ]
    return found


def _by_type_and_batch(connection: sa.Connection) -> tuple[list[TypeRow], list[BatchRow]]:
    by_type: Tallies = defaultdict(Counter)
    by_batch = _sources_by_batch(connection)
    files_of, batches_of = defaultdict(list), defaultdict(set)
    type_of: dict[tuple[int, str], str] = {}
    origin = Source["revision", "file", "source_type"]
    per_file: Query = sa.select(*origin, sa.func.count(), *_GAPS).group_by(*origin).order_by(*origin)
    for revision, name, source_type, sources, undated, textless in connection.execute(per_file):
        type_of.setdefault((revision, name), source_type)
        by_type[source_type].update(sources=sources, without_time=undated, without_text=textless)
    for file in _files(connection):
        files_of[file.batch].append(file)
        if file.changed and (file.records or file.rejects or "records" in file.declared):
            source_type = type_of.get((file.revision, file.file)) or _type_by_folder(file.file)
            source_type = "paper" if holds_papers(file.file) else source_type
            batches_of[source_type].add(file.batch)
            figures = {"read": file.records, "rejects": file.rejects}
            figures |= {"declared": file.declared["records"]} if "records" in file.declared else {}
            by_type[source_type].update(figures)
            by_batch[file.batch].update(figures)
    batches = connection.execute(sa.select(T_Batch).where(T_Batch.c.state != "removed"))
    verdicts = {row.batch: _verdict(row.state, files_of[row.batch]) for row in batches}
    tried = Counter(connection.scalars(sa.select(T_Attempt.c.batch)))
    types: list[TypeRow] = [
        {"source_type": name, **_figures(tally), "coverage": _weakest({verdicts[b] for b in batches_of[name]})}
        for name, tally in sorted(by_type.items())
    ]
    return types, [
        {"batch": name, **_figures(by_batch[name]), "attempts": tried[name], "coverage": verdict}
        for name, verdict in sorted(verdicts.items())
    ]


def _sources_by_batch(connection: sa.Connection) -> Tallies:
    """Only sources with a gap are joined to their deliveries, since joining all reads T_Source in random order."""
    tallies: Tallies = defaultdict(Counter)
    delivered = sa.select(Revision.batch).join(T_Delivery, Delivery.revision == Revision.revision)
    counted = delivered.add_columns(sa.func.count(Delivery.source_id.distinct())).group_by(Revision.batch)
    queries = {"sources": counted}
    for name, lacks in _LACKS.items():
        queries[name] = counted.where(Delivery.source_id.in_(sa.select(Source.source_id).where(lacks)))
    for name, query in queries.items():
        for batch, count in connection.execute(query):
            tallies[batch][name] = count
    return tallies


def _files(connection: sa.Connection) -> Sequence[Row]:
    """Every file of every revision, oldest first, with how many of its rejects are of each kind."""

    def ending(*reasons: str) -> sa.Function[int]:
        return sa.func.count(sa.case((sa.or_(*map(T_Reject.c.reason.endswith, reasons)), 1)))

    place = T_Reject.c["revision", "file"]
    counts = {"rejects": sa.func.count(), "doubtful": ending(*DOUBTFUL), "totals": ending(TOTALS)}
    rejects = sa.select(*place, *(count.label(name) for name, count in counts.items())).group_by(*place).subquery()
    same = (rejects.c.revision == T_File.c.revision) & (rejects.c.file == T_File.c.file)
    numbers = (sa.func.coalesce(rejects.c[name], 0).label(name) for name in counts)
    query = sa.select(T_File, Revision.batch, Revision.mode, *numbers).select_from(T_File)
    query = query.join(T_Revision, Revision.revision == T_File.c.revision).outerjoin(rejects, same)
    return connection.execute(query.order_by(T_File.c.id)).all()


def _type_by_folder(file: str) -> str:
    return next((source_type for source_type, _ in source_folders(file)), "other")


def _verdict(state: str, files: list[Row]) -> str:
    """Complete means that the latest revision is a snapshot, and that all that it declared is there and usable."""
    if state != "ingested" or not files:
        return "incomplete"
    last_read = {file.file: file for file in files if file.changed}
    latest = [last_read[f.file] for f in files if f.revision == files[-1].revision and f.file != MANIFEST]
    if any(file.fault or not _is_as_declared(file) for file in latest):
        return "incomplete"
    if files[-1].mode != "snapshot":
        return files[-1].mode or "undeclared"
    return "incomplete" if any(_lost_records(f) or (f.records and not f.declared) for f in latest) else "complete"


def _is_as_declared(file: Row) -> bool:
    return count_agrees(file.declared.get("records", file.records), file.records, file.doubtful)


def _lost_records(file: Row) -> bool:
    """A row of totals is no record. Nor are notes and titles, if the manifest's count leaves them out."""
    are_left_out = file.declared.get("records") == file.records - file.doubtful
    return bool(file.rejects > (file.doubtful if are_left_out else file.totals))


def _weakest(verdicts: set[str]) -> str:
    return min(verdicts, key=("incomplete", "undeclared", "increment", "complete").index, default="undeclared")


def _figures(tally: Counter[str]) -> Figures:
    return cast(Figures, {name: tally[name] for name in Figures.__annotations__} | {"declared": tally.get("declared")})


def _by_day(connection: sa.Connection, zone: ZoneInfo) -> list[DayRow]:
    """By the day of publication. Rejects and manifests have no day."""
    deliveries = sa.select(sa.func.count()).where(Delivery.source_id == Source.source_id).scalar_subquery()
    query = sa.select(Source.published_at, Source.source_type, deliveries, _LACKS["without_text"])
    alike = Counter(
        (published and published.astimezone(zone).date(), source_type, delivered, textless)
        for published, source_type, delivered, textless in connection.execute(query.execution_options(yield_per=5000))
    )
    days: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (day, source_type, delivered, textless), count in alike.items():
        tally = days[str(day or ""), source_type]
        tally.update(deliveries=delivered * count, sources=count, without_text=textless * count)
    return [
        cast(DayRow, {"day": day or None, "source_type": kind, **tally}) for (day, kind), tally in sorted(days.items())
    ]
