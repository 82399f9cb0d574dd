"""Mapping a batch's archived revisions into T_Source and T_Reject."""

import hashlib
import io
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archived_files
from preprocessing_assets.batches.manifest import MANIFEST
from preprocessing_assets.sources.local_ids import LocalIds
from preprocessing_assets.sources.paper_records import PAPER_READER, STORED, files_of, store_papers
from preprocessing_assets.sources.readers import READER_VERSION, read_batch
from preprocessing_assets.sources.readers.paper_files import count_papers, holds_papers
from preprocessing_assets.sources.records import Reject, Source, unquoted
from preprocessing_assets.sources.versions import store_sources, withdraw
from resources.archive import Archive
from resources.errors import UserError
from resources.mysql.database import Database, Row, chunks, execute_in, insert
from resources.mysql.paper_schema import T_Paper_File
from resources.mysql.schema import T_Delivery, T_File, T_Reject, T_Revision
from resources.progress import progress
from resources.settings import Settings
from resources.stamps import stamp

MAPPING_VERSION = READER_VERSION + PAPER_READER


@dataclass
class Spool:
    """Rows that wait on disk. Reading can take long, and its result must go in whole or not at all."""

    file: IO[bytes]
    sizes: list[int] = field(default_factory=list)

    def add(self, rows: list[dict[str, Any]]) -> None:
        pickle.dump(rows, self.file)
        self.sizes.append(len(rows))

    def __iter__(self) -> Iterator[list[dict[str, Any]]]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in self.sizes)


def map_batch(db: Database, archive: Archive, settings: Settings, batch: str) -> None:
    """Map each revision that today's readers and settings have not mapped."""
    current = _mapping_stamp(db, settings)
    for revision in batches.revisions(db, batch):
        if revision.mapped != current:
            _map_revision(db, archive, settings, revision, current)
    archived = batches.find(db, batch).copied
    if archived and not db.all(batches.delivered(batch).limit(1)) and not db.all(files_of(batch)):
        for first in db.all(sa.select(T_Reject).where(T_Reject.c.batch == batch, T_Reject.c.current).limit(1)):
            raise UserError(f"It has no usable record. The first reject is {first.file}: {unquoted(first.reason)}")
        raise UserError("It has no usable record.")


def is_mapped(db: Database, batch: str) -> bool:
    revisions = batches.revisions(db, batch)
    return bool(revisions) and all(revision.mapped for revision in revisions)


def revert_sources(db: Database, archive: Archive, settings: Settings, batch: str) -> None:
    """Map again only the revisions that have given sources. In a failed batch, another may be past mapping."""
    giving = sa.exists().where(T_Delivery.c.revision == T_Revision.c.revision)
    query = sa.select(T_Revision).where(T_Revision.c.batch == batch, T_Revision.c.mapped.is_(None), giving)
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
    settings = settings
    zones, captions = (settings.timezone, settings.timezones), (bool(settings.caption_url), settings.caption_model)
    return stamp(MAPPING_VERSION, settings.fields, zones, captions, db.packet_limit)


def _map_revision(db: Database, archive: Archive, settings: Settings, revision: Row, mapped: str) -> None:
    history = archived_files(db, revision.batch)
    files = [file for file in history if file.revision == revision.revision]
    changed = [file for file in files if file.changed and file.file != MANIFEST]
    for file in changed:
        if not file.fault and archive.sha256(path := f"{file.folder}/{file.file}") != file.sha256:
            raise UserError(f"{path} is missing from the archive, or damaged. Restore it from a backup.")
    with TemporaryFile() as temporary:
        spool = Spool(temporary)
        with archive.checkout(revision.folder, (file.file for file in files if file.sha256)) as root:
            read, rejects = _read(db, archive, settings, revision, root, changed, spool)
            papers, untrusted = _take_papers(db, root, changed, read, rejects)
        refused = _miscounted(changed, read) | untrusted | {file.file: file.fault for file in changed if file.fault}
        rejects = [reject for reject in rejects if reject.file not in refused]
        rejects += [Reject(file, None, fault) for file, fault in refused.items()]
        # A new picture has its record read again, even from a file that was refused earlier.
        barred = refused.keys() | {file.file for file in files if file.fault}
        usable = ([row for row in rows if row["file"] not in barred] for rows in spool)
        superseded = {file.file for file in history if file.revision > revision.revision and file.changed}

        with db.write() as connection:
            own = T_Delivery.c.revision == revision.revision
            before = list(connection.scalars(sa.select(T_Delivery.c.source_id).where(own)))
            washed = bool(connection.scalar(sa.select(T_Delivery.c.washed).where(own).limit(1)))
            connection.execute(T_Delivery.delete().where(own))
            counts = Counter(rejects=len(rejects)) + papers
            local_ids = LocalIds(connection, revision, settings, before)
            for rows in progress(usable, "Storing", sum(spool.sizes)):
                local_ids.assign(rows)
                counts += store_sources(connection, revision.revision, rows, washed=washed)
            local_ids.link_parents()
            withdraw(connection, before)
            _store_rejects(connection, revision, [file.file for file in changed], rejects, superseded)
            for file in changed:
                connection.execute(T_File.update().where(T_File.c.id == file.id).values(records=read[file.file]))
            counts["read"] = sum(count for file, count in read.items() if file not in barred) + len(refused)
            values = {name: counts[name] for name in batches.COUNTS} | {"mapped": mapped, "aligned": False}
            connection.execute(T_Revision.update().where(T_Revision.c.revision == revision.revision).values(values))


def _read(
    db: Database, archive: Archive, settings: Settings, revision: Row, root: Path, files: Sequence[Row], spool: Spool
) -> tuple[Counter[str], list[Reject]]:
    """Spool the files' sources, and return each file's number of records, and the rejects."""
    read: Counter[str] = Counter()
    rejects: list[Reject] = []
    items = read_batch(root, settings, only={file.file for file in files if not file.fault})
    # Rows are made at once, so that pictures taken out of documents do not pile up in memory.
    rows = (_row(db, archive, revision, root, item) if isinstance(item, Source) else item for item in items)
    for chunk in progress(chunks(rows, 2000), "Reading"):
        read.update(item.file if isinstance(item, Reject) else item["file"] for item in chunk)
        rejects += [item for item in chunk if isinstance(item, Reject)]
        spool.add([item for item in chunk if isinstance(item, dict)])
    return read, rejects


def _take_papers(
    db: Database, root: Path, files: Sequence[Row], read: Counter[str], rejects: list[Reject]
) -> tuple[Counter[str], dict[str, str]]:
    """Store the lists of papers that prove whole, adding to `read` and `rejects`. Return counts and damaged files."""
    counts: Counter[str] = Counter()
    damaged = {}
    for file in files:
        if file.fault or not holds_papers(file.file):
            continue
        try:
            read[file.file] = count_papers(root, file.file)
        except UserError as error:
            damaged[file.file] = str(error)
        if file.file not in damaged and not _miscounted([file], read):
            stored, unusable = store_papers(db, root, file, read[file.file])
            counts += stored
            rejects += unusable
    return counts, damaged


def _miscounted(files: Sequence[Row], read: Counter[str]) -> dict[str, str]:
    return {
        file.file: f"it has {read[file.file]} records, but {MANIFEST} declares {declared}"
        for file in files
        if read[file.file] and (declared := file.declared.get("records")) not in (None, read[file.file])
    }


def _row(db: Database, archive: Archive, revision: Row, root: Path, source: Source) -> dict[str, Any] | Reject:
    """A T_Source row, with the edit time and the archive's paths of its media besides."""
    paths, digests = [], []
    for media in source.media:
        with io.BytesIO(media.data) if media.data else (root / media.file).open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        paths.append(f"{revision.batch}/extracted/{digests[-1]}" if media.data else f"{revision.folder}/{media.file}")
        if media.data and archive.sha256(paths[-1]) != digests[-1]:
            archive.put(paths[-1], io.BytesIO(media.data))
    warnings = source.details.pop("warnings", None)
    content = {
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
        "warning": "; ".join(warnings) if warnings else None,
    }
    if excess := db.too_large(content):
        return Reject(source.file, source.line, excess)
    return content | {
        "content": stamp(content, digests),
        "source_id": source.source_id,
        "source_type": source.source_type,
        "original_id": source.original_id,
        "batch": revision.batch,
        "revision": revision.revision,
        "file": source.file,
        "line": source.line,
        "edited_at": source.edited_at,
        "media": paths,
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
