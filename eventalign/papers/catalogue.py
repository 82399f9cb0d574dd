"""Updating papers and submissions from the records that batches have delivered or withdrawn."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from eventalign.papers.matching import group_papers
from eventalign.papers.submissions import submissions_of
from resources.mysql.database import Database, Row, execute_in, insert, rows_in
from resources.mysql.paper_schema import (
    T_Paper,
    T_Paper_Change,
    T_Paper_Delivery,
    T_Paper_Link,
    T_Paper_Record,
    T_Submission,
)
from resources.mysql.schema import T_File, T_Revision
from resources.progress import progress

CHUNK = 5000
Record, Delivery, Link, Change = T_Paper_Record.c, T_Paper_Delivery.c, T_Paper_Link.c, T_Paper_Change.c
KEYS = ("identity", "arxiv_id", "doi", "title_key")
DELIVERED = (
    T_Paper_Record.join(T_Paper_Delivery, Delivery.record == Record.record)
    .join(T_File, T_File.c.id == Delivery.file_id)
    .join(T_Revision, T_Revision.c.revision == T_File.c.revision)
)
PROVENANCE = (T_Revision.c.batch, T_Revision.c.revision, T_File.c.file, Delivery.line)
_LISTINGS = sa.select(
    *Record["record", "venue", "year", "track", "decision", "submission"], Delivery.position, *PROVENANCE
)
_RECORDS = sa.select(
    *Record[(*KEYS, "record", "content", "authors", "year", "edited", "venue")],
    Link.paper_id,
    sa.select(sa.func.max(Delivery.file_id)).where(Delivery.record == Record.record).label("file_id"),  # its latest
).outerjoin(T_Paper_Link, Link.record == Record.record)


def update_catalogue(db: Database) -> int:
    """Take in what has changed, a short transaction at a time, and return how many records that was."""
    if not (waiting := db.scalar(sa.select(sa.func.count()).select_from(T_Paper_Change))):
        return 0
    return sum(map(len, progress(_drain(db), "Cataloguing", waiting)))


def _drain(db: Database) -> Iterator[list[Row]]:
    while True:
        with db.write() as connection:
            if not (changes := list(connection.execute(sa.select(T_Paper_Change).order_by(Change.id).limit(CHUNK)))):
                return
            related = _related(connection, {change.record for change in changes})
            _regroup(connection, related)
            if len(related) > 3 * CHUNK:  # a very common title: regroup its records once, not once for each chunk
                execute_in(connection, T_Paper_Change.delete(), Change.record, [record.record for record in related])
            connection.execute(T_Paper_Change.delete().where(Change.id <= changes[-1].id))
        yield changes


def _related(connection: sa.Connection, numbers: set[int]) -> list[Row]:
    """These records, and all that a chain of shared ids or titles leads to."""
    found: dict[int, Row] = {}
    asked: dict[str, set[object]] = {key: {None} for key in KEYS}
    while numbers:
        rows = rows_in(connection, _RECORDS, Record.record, sorted(numbers))
        found.update((row.record, row) for row in rows)
        numbers = set()
        for key in KEYS:
            values = {getattr(row, key) for row in rows} - asked[key]
            asked[key] |= values
            numbers.update(row[0] for row in rows_in(connection, sa.select(Record.record), Record[key], sorted(values)))
        numbers -= found.keys()
    return list(found.values())


def _regroup(connection: sa.Connection, records: list[Row]) -> None:
    before = {record.paper_id for record in records} - {None}
    for table in (T_Paper, T_Paper_Link, T_Submission):
        execute_in(connection, table.delete(), table.c.paper_id, before)
    execute_in(connection, T_Paper_Record.delete(), Record.record, [r.record for r in records if not r.file_id])
    papers = group_papers([record for record in records if record.file_id])
    paper_of = {record.record: paper_id for paper_id, group in papers.items() for record in group}
    insert(connection, T_Paper_Link, ({"record": record, "paper_id": paper} for record, paper in paper_of.items()))
    rows = (
        {"paper_id": paper_id, "record": best_first(group)[0].record, "year": first_year(group)}
        for paper_id, group in papers.items()
    )
    insert(connection, T_Paper, rows)
    listings = defaultdict(list)
    listed = [record.record for record in records if record.venue]
    for row in rows_in(connection, _LISTINGS.select_from(DELIVERED), Record.record, listed):
        listings[paper_of[row.record]].append(row)
    insert(connection, T_Submission, (row for paper, rows in listings.items() for row in submissions_of(paper, rows)))


def best_first(records: Iterable[Row]) -> list[Row]:
    """What the authors wrote comes before what a venue's list says, and a later version before an earlier."""
    return sorted(
        records, key=lambda r: (not r.venue, bool(r.authors), r.edited or "", r.file_id, r.record), reverse=True
    )


def first_year(records: list[Row]) -> int | None:
    return min((record.year for record in records if record.year), default=None)
