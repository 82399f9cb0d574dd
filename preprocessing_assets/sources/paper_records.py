"""Store the paper records that a revision delivers, in short transactions so that a killed run can resume."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import sqlalchemy as sa

from preprocessing_assets.sources.readers.paper_files import read_papers
from preprocessing_assets.sources.records import PaperRow, Reject
from resources.mysql.database import Database, Row, chunks, insert, rows_in
from resources.mysql.paper_schema import T_Paper_Change, T_Paper_Delivery, T_Paper_File, T_Paper_Record
from resources.mysql.schema import T_Revision
from resources.progress import progress

# Raise this when the same files would give other records, so that a backfill reads them again.
PAPER_READER = "2"
CHUNK = 5000
OUTCOMES = ("new", "updated", "duplicates")
File, Record = T_Paper_File.c, T_Paper_Record.c
STORED = File.new + File.updated + File.duplicates


def files_of(batch: str) -> sa.Select[int]:
    """The ids of the batch's files that gave paper records."""
    revisions = sa.select(T_Revision.c.revision).where(T_Revision.c.batch == batch)
    return sa.select(File.file_id).where(File.revision.in_(revisions), STORED > 0)


def store_papers(db: Database, root: Path, file: Row, total: int) -> tuple[Counter[str], list[Reject]]:
    """Store the records of a file that passed its checks, from where the last attempt stopped."""
    own = File.file_id == file.id
    with db.write() as connection:
        if connection.scalar(sa.select(File.reader).where(own)) != PAPER_READER:
            withdraw_papers(connection, own)
            insert(connection, T_Paper_File, [{"file_id": file.id, "revision": file.revision, "reader": PAPER_READER}])
    position = db.scalar(sa.select(STORED).where(own))
    rejects: list[Reject] = []

    def usable() -> Iterator[PaperRow]:
        for item in read_papers(root, file.file):
            if isinstance(item, Reject):
                rejects.append(item)
            elif excess := db.too_large(item):
                rejects.append(Reject(file.file, item["line"], excess))
            else:
                yield item

    for rows in progress(chunks(islice(usable(), position, None), CHUNK), "Storing papers", total - position):
        with db.write() as connection:
            counts = _store(connection, file.id, position, rows)
            connection.execute(T_Paper_File.update().where(own).values({n: File[n] + counts[n] for n in OUTCOMES}))
        position += len(rows)
    return Counter(db.all(sa.select(*File[OUTCOMES]).where(own))[0]._asdict()), rejects


def withdraw_papers(connection: sa.Connection, files: sa.ColumnElement[bool]) -> None:
    """Take back what these files delivered. The catalogue then drops the records that nobody delivers any more."""
    for file_id in connection.scalars(sa.select(File.file_id).where(files)).all():
        own = T_Paper_Delivery.c.file_id == file_id
        records = sa.select(T_Paper_Delivery.c.record).where(own)
        connection.execute(T_Paper_Change.insert().from_select(["record"], records))
        connection.execute(T_Paper_Delivery.delete().where(own))
        connection.execute(T_Paper_File.delete().where(File.file_id == file_id))


def _store(connection: sa.Connection, file_id: int, position: int, rows: list[PaperRow]) -> Counter[str]:
    identities = sorted({row["identity"] for row in rows})
    delivered = sa.exists().where(T_Paper_Delivery.c.record == Record.record).label("delivered")
    numbers, versions = {}, defaultdict(set)
    for old in rows_in(
        connection, sa.select(*Record["identity", "content", "record"], delivered), Record.identity, identities
    ):
        numbers[old.content] = old.record
        if old.delivered:
            versions[old.identity].add(old.content)
    counts: Counter[str] = Counter()
    changed = []
    for row in rows:
        known = versions[row["identity"]]
        outcome = "duplicates" if row["content"] in known else "updated" if known else "new"
        counts[outcome] += 1
        known.add(row["content"])
        # The catalogue must also hear of a duplicate that makes an old version the latest again, or that a venue
        # lists: each listing is part of a submission's history.
        if outcome != "duplicates" or len(known) > 1 or row["venue"]:
            changed.append(row["content"])

    last = connection.scalar(sa.select(sa.func.max(Record.record))) or 0
    insert(connection, T_Paper_Record, {row["content"]: row for row in rows if row["content"] not in numbers}.values())
    numbers.update(connection.execute(sa.select(Record.content, Record.record).where(Record.record > last)).all())
    deliveries = (
        {"file_id": file_id, "position": at, "line": row["line"], "record": numbers[row["content"]]}
        for at, row in enumerate(rows, position)
    )
    insert(connection, T_Paper_Delivery, deliveries)
    insert(connection, T_Paper_Change, ({"record": numbers[content]} for content in changed))
    return counts
