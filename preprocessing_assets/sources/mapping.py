"""Map a batch's archived revisions into T_Source and T_Reject."""

import hashlib
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files
from preprocessing_assets.batches.manifest import MANIFEST, count_agrees
from preprocessing_assets.sources.kept_ids import KeptIds
from preprocessing_assets.sources.local_ids import LocalIds
from preprocessing_assets.sources.paper_records import PAPER_READER, STORED, files_of, store_papers
from preprocessing_assets.sources.readers import READER_VERSION, read_batch, read_records
from preprocessing_assets.sources.readers.formats.spreadsheets import DOUBTFUL
from preprocessing_assets.sources.readers.paper_files import count_papers, holds_papers
from preprocessing_assets.sources.records import ID_LENGTH, Reject, Source, SourceContent, SourceRow, unquoted
from preprocessing_assets.sources.spool import Spool
from preprocessing_assets.sources.versions import store_sources, withdraw
from resources.archive import Archive
from resources.errors import UserError
from resources.mysql.database import Database, Row, chunks, execute_in, insert
from resources.mysql.paper_schema import T_Paper_File
from resources.mysql.schema import T_Delivery, T_File, T_Reject, T_Revision, T_Source
from resources.progress import progress
from resources.settings import Settings
from resources.stamps import stamp

CHUNK = 2000  # records that are stored together
MAPPING_VERSION = READER_VERSION + PAPER_READER
# The revisions that must be mapped again after a withdrawal.
REVERTING = T_Revision.c.mapped.is_(None) & sa.exists().where(T_Delivery.c.revision == T_Revision.c.revision)


@dataclass
class _Reading:
    """What a revision's files gave. Its sources wait here, so that one short transaction can store them all."""

    spool: Spool
    records: Counter[str] = field(default_factory=Counter)  # by file, rejects included
    doubtful: Counter[str] = field(default_factory=Counter)  # those of them that a manifest need not count
    rejects: list[Reject] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # file -> why none of it is used
    papers: Counter[str] = field(default_factory=Counter)  # new, updated and duplicates

    def add(self, items: list[SourceRow | Reject]) -> None:
        rejects = [item for item in items if isinstance(item, Reject)]
        rows = [item for item in items if not isinstance(item, Reject)]
        self.records.update([row["file"] for row in rows] + [reject.file for reject in rejects])
        self.doubtful.update(reject.file for reject in rejects if reject.reason.endswith(DOUBTFUL))
        self.rejects += rejects
        self.spool.add(rows)


def map_batch(
    db: Database, archive: Archive, settings: Settings, batch: str, before_storing: Callable[[str], None] | None = None
) -> None:
    """Map each revision that today's readers and settings have not mapped."""
    current = _mapping_stamp(db, settings)
    for revision in batches.revisions(db, batch):
        if not revision.mapped:
            _identify_outdated(db, archive, settings, current)
        if revision.mapped != current:
            _map_revision(db, archive, settings, revision, current, before_storing)
    archived = batches.find(db, batch).copied
    if archived and not _has_records(db, batch):
        for first in db.all(sa.select(T_Reject).where(T_Reject.c.batch == batch, T_Reject.c.current).limit(1)):
            raise UserError(f"It has no usable record. The first reject is {first.file}: {unquoted(first.reason)}")
        raise UserError("It has no usable record.")


def is_mapped(db: Database, batch: str) -> bool:
    """Whether all of the batch's revisions have been read, and gave something usable."""
    return all(revision.mapped for revision in batches.revisions(db, batch)) and _has_records(db, batch)


def _has_records(db: Database, batch: str) -> bool:
    return bool(db.all(batches.delivered(batch).limit(1)) or db.all(files_of(batch).limit(1)))


def revert_sources(db: Database, archive: Archive, settings: Settings, batch: str) -> None:
    """Map the batch again after a withdrawal. Skip revisions that gave no sources: they may fail to map."""
    query = sa.select(T_Revision).where(T_Revision.c.batch == batch, REVERTING)
    for revision in db.all(query.order_by(T_Revision.c.revision)):
        _map_revision(db, archive, settings, revision, _mapping_stamp(db, settings))


def unaccounted_revisions(db: Database, batch: str) -> list[int]:
    return [row.revision for row in db.all(unaccounted().where(T_Revision.c.batch == batch))]


def unaccounted() -> sa.Select[int]:
    """The revisions whose counts disagree with each other or with the rows that are stored."""

    def stored(table: sa.Table) -> sa.ScalarSelect[int]:
        return sa.select(sa.func.count()).where(table.c.revision == T_Revision.c.revision).scalar_subquery()

    def papers(count: sa.ColumnElement[int]) -> sa.ScalarSelect[int]:
        own = T_Paper_File.c.revision == T_Revision.c.revision
        return sa.select(sa.func.coalesce(sa.func.sum(count), 0)).where(own).scalar_subquery()

    counts = T_Revision.c
    usable = counts.new + counts.updated + counts.duplicates
    sound = sa.and_(
        counts.read == usable + counts.rejects,
        stored(T_Reject) == counts.rejects,
        stored(T_Delivery).between(counts.new - papers(T_Paper_File.c.new), usable - papers(STORED)),
    )
    return sa.select(counts.revision).where(~sound)


def _mapping_stamp(db: Database, settings: Settings) -> str:
    zones, captions = (settings.timezone, settings.timezones), (bool(settings.caption_url), settings.caption_model)
    return stamp(MAPPING_VERSION, settings.fields, zones, captions, db.packet_limit)


def _map_revision(
    db: Database,
    archive: Archive,
    settings: Settings,
    revision: Row,
    mapped: str,
    before_storing: Callable[[str], None] | None = None,
) -> None:
    history = archived_files(db, revision.batch)
    files = [file for file in history if file.revision == revision.revision]
    changed = [file for file in files if file.changed and file.file != MANIFEST]
    if path := _first_damaged(archive, changed):
        raise UserError(f"{path} is missing from the archive, or damaged. Restore it from a backup.")
    with TemporaryFile() as overflow:
        reading = _Reading(Spool(overflow))
        with archive.checkout(revision.folder, (file.file for file in files if file.sha256)) as root:
            items = read_batch(root, settings, only={file.file for file in changed if not file.fault})
            # Make each row at once, so that the pictures taken out of documents do not pile up in memory.
            found = (_row(db, archive, revision, root, item) if isinstance(item, Source) else item for item in items)
            for chunk in progress(chunks(found, CHUNK), "Reading"):
                reading.add(chunk)
            if before_storing:
                before_storing(revision.batch)
            for file in changed:
                _finish_file(db, root, file, reading)
        rejects = [reject for reject in reading.rejects if reject.file not in reading.refused]
        rejects += [Reject(file, None, fault) for file, fault in reading.refused.items()]
        # A new picture has its record read again, even from a file that an earlier revision refused.
        unused = reading.refused.keys() | {file.file for file in files if file.fault}
        superseded = _superseded(history, revision.revision)
        gone = {file.file for file in history if file.revision < revision.revision} - {file.file for file in files}

        with db.write() as connection:
            rows = partial(reading.spool.chunks, without=unused)
            counts = store_revision(connection, settings, revision, rows, reading.spool.count) + reading.papers
            _store_rejects(connection, revision, [*gone, *(file.file for file in changed)], rejects, superseded)
            for file in changed:
                records = reading.records[file.file]
                connection.execute(T_File.update().where(T_File.c.id == file.id).values(records=records))
            counts["rejects"] = len(rejects)
            counts["read"] = sum(n for file, n in reading.records.items() if file not in unused) + len(reading.refused)
            values = {name: counts[name] for name in batches.COUNTS} | {"mapped": mapped, "aligned": False}
            connection.execute(T_Revision.update().where(T_Revision.c.revision == revision.revision).values(values))


def _first_damaged(archive: Archive, files: list[Row]) -> str | None:
    paths = ((f"{file.folder}/{file.file}", file.sha256) for file in files if not file.fault)
    return next((path for path, sha256 in paths if archive.sha256(path) != sha256), None)


def _identify_outdated(db: Database, archive: Archive, settings: Settings, current: str) -> None:
    """Note the ids that today's readers give the stored records that are known only by their content.

    Other readers or settings may find other content in a record. If it came again before a backfill, it would become a
    second source.
    """
    outdated = (T_Revision.c.mapped != current) & T_Revision.c.identified.is_distinct_from(current)
    for revision in db.all(sa.select(T_Revision).where(outdated).order_by(T_Revision.c.revision)):
        delivered = sa.select(T_Delivery.c.source_id).where(T_Delivery.c.revision == revision.revision)
        by_content = delivered.join(T_Source, T_Source.c.source_id == T_Delivery.c.source_id)
        by_content = by_content.where(sa.func.length(T_Source.c.original_id) == ID_LENGTH)
        marked = T_Revision.update().where(outdated).filter_by(revision=revision.revision).values(identified=current)
        with TemporaryFile() as overflow:
            spool = Spool(overflow)
            if db.all(by_content.limit(1)):
                for rows in chunks(_record_rows(db, archive, settings, revision), CHUNK):
                    spool.add(rows)
            with db.write() as connection:
                # No row is marked if a backfill or a removal has dealt with the revision meanwhile.
                if connection.execute(marked).rowcount and spool.count:
                    _note_ids(connection, revision, connection.scalars(delivered).all(), spool)


def _note_ids(connection: sa.Connection, revision: Row, delivered: Sequence[str], spool: Spool) -> None:
    kept_ids = KeptIds(connection, revision.revision, delivered, spool.chunks())
    for rows in spool.chunks():
        kept_ids.assign(rows)
    kept_ids.save()


def _record_rows(db: Database, archive: Archive, settings: Settings, revision: Row) -> Iterator[SourceRow]:
    """A revision's records, without documents or pictures. A damaged copy gives none, and is left to the audit."""
    files = [file for file in archived_files(db, revision.batch) if file.revision == revision.revision]
    changed = [file for file in files if file.changed and not file.fault]
    if not _first_damaged(archive, changed):
        with archive.checkout(revision.folder, (file.file for file in files if file.sha256)) as root:
            for source in read_records(root, settings, {file.file for file in changed}):
                yield source_row(source, revision)


def _superseded(history: list[Row], revision: int) -> set[str]:
    """The files that a later revision changed or lacks."""
    later = [file for file in history if file.revision > revision]
    revisions = len({file.revision for file in later})
    unchanged = Counter(file.file for file in later if not file.changed)
    return {file.file for file in history if unchanged[file.file] < revisions}


def _finish_file(db: Database, root: Path, file: Row, reading: _Reading) -> None:
    """Refuse a file that is damaged or differs from the manifest. Else, if it lists papers, store them."""
    name, fault = file.file, file.fault
    if not fault and holds_papers(name):
        try:
            reading.records[name] = count_papers(root, name)
        except UserError as error:
            fault = str(error)
    count = reading.records[name]
    declared = file.declared.get("records")
    if not fault and count and declared is not None and not count_agrees(declared, count, reading.doubtful[name]):
        fault = f"it has {count} records, but {MANIFEST} declares {declared}"
    if fault:
        reading.refused[name] = fault
    elif holds_papers(name):
        stored, rejects = store_papers(db, root, file, count)
        reading.papers += stored
        reading.rejects += rejects


def store_revision(
    connection: sa.Connection,
    settings: Settings,
    revision: Row,
    read: Callable[[], Iterator[list[SourceRow]]],
    total: int,
) -> Counter[str]:
    """Replace what the revision delivered before. `read` gives its rows in chunks, and may be called twice."""
    own = T_Delivery.c.revision == revision.revision
    before = list(connection.scalars(sa.select(T_Delivery.c.source_id).where(own)))
    washed = bool(connection.scalar(sa.select(T_Delivery.c.washed).where(own).limit(1)))
    connection.execute(T_Delivery.delete().where(own))
    counts: Counter[str] = Counter()
    kept_ids = KeptIds(connection, revision.revision, before, read())
    local_ids = LocalIds(connection, revision, settings, before)
    for rows in progress(read(), "Storing", total):
        kept_ids.assign(rows)
        local_ids.assign(rows)
        counts += store_sources(connection, revision.revision, rows, washed=washed)
    kept_ids.save()
    local_ids.link_parents()
    withdraw(connection, before)
    return counts


def _row(db: Database, archive: Archive, revision: Row, root: Path, source: Source) -> SourceRow | Reject:
    """The source as it is stored. Pictures taken out of a document go to the archive on the way."""
    paths, digests = [], []
    for media in source.media:
        with io.BytesIO(media.data) if media.data else (root / media.file).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        paths.append(f"{revision.batch}/extracted/{digests[-1]}" if media.data else f"{revision.folder}/{media.file}")
        if media.data and archive.sha256(paths[-1]) != digests[-1]:
            archive.put(paths[-1], io.BytesIO(media.data))
    row = source_row(source, revision, paths, digests)
    return Reject(source.file, source.line, excess) if (excess := db.too_large(row)) else row


def source_row(source: Source, revision: Row, paths: Sequence[str] = (), digests: Sequence[str] = ()) -> SourceRow:
    """`paths` and `digests` are those of its media in the archive."""
    content: SourceContent = {
        "title": source.title,
        "tweet_topic": source.tweet_topic,
        "own_length": source.own_length,
        "published_at": source.published_at,
        "url": source.url,
        "author": source.author,
        "parent_source_id": source.parent_source_id,
        "relation": source.relation,
        "links": source.links,
        "details": source.details,
        "warning": "; ".join(source.warnings) or None,
    }
    return {
        **content,
        "content": stamp(content, digests),
        "source_id": source.source_id,
        "former_id": source.former_id,
        "source_type": source.source_type,
        "original_id": source.original_id,
        "batch": revision.batch,
        "revision": revision.revision,
        "file": source.file,
        "line": source.line,
        "edited_at": source.edited_at,
        "media": list(paths),
    }


def _store_rejects(
    connection: sa.Connection, revision: Row, files: list[str], rejects: list[Reject], superseded: set[str]
) -> None:
    of_batch = T_Reject.c.batch == revision.batch
    connection.execute(T_Reject.delete().where(of_batch, T_Reject.c.revision == revision.revision))
    earlier = T_Reject.update().where(of_batch, T_Reject.c.revision < revision.revision)
    execute_in(connection, earlier.values(current=False), T_Reject.c.file, files)
    place = {"batch": revision.batch, "revision": revision.revision}
    insert(connection, T_Reject, (asdict(r) | place | {"current": r.file not in superseded} for r in rejects))
