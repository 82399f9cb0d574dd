"""Collections of uploaded documents. Each upload is a batch of its own, which lies only in the archive."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal
from uuid import uuid4

import sqlalchemy as sa

from eventalign.maintenance.withdrawal import PURGING, remove_batch
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archive_as_new, inspect_files
from preprocessing_assets.batches.failures import request_retry
from preprocessing_assets.batches.manifest import MANIFEST, Declared, Manifest
from preprocessing_assets.sources.pictures import file_source
from resources.errors import UserError
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Query, Row
from resources.mysql.schema import T_Attempt, T_Batch, T_Source
from resources.mysql.search_schema import T_Collection, T_Document, T_Split

SUFFIXES = (".pdf", ".docx", ".md", ".markdown", ".txt")
FOLDER = "documents"  # in an upload's batch
NAME_LENGTH = 100
STEM_BYTES = 200  # file systems take 255 in a name
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

Doc = T_Document.c
# Leave out documents whose batch is removed: their deletion was interrupted.
LIVE = T_Document.join(T_Batch, sa.and_(T_Batch.c.batch == Doc.batch, T_Batch.c.state != "removed"))
DOCUMENTS = sa.select(
    T_Document,
    *T_Batch.c["state", "reason"],
    *T_Split.c["passages", "embedded"],
    sa.exists().where(T_Attempt.c.batch == Doc.batch, T_Attempt.c.outcome == "running").label("running"),
).select_from(LIVE.outerjoin(T_Split, T_Split.c.source_id == Doc.source_id))

Status = Literal["pending", "processing", "ready", "failed"]


class NotFoundError(UserError):
    """There is no such collection or document."""


class TooLargeError(UserError):
    """An upload is over the limit."""


@dataclass(frozen=True)
class Collection:
    name: str
    documents: int
    created_at: datetime


@dataclass(frozen=True)
class Document:
    document_id: str
    collection: str
    filename: str
    size: int
    status: Status
    reason: str | None  # why it failed
    passages: int | None  # once it is ready
    source_id: str | None  # once it is ingested
    uploaded_at: datetime
    batch: str


def create_collection(home: Home, name: str) -> Collection:
    name = unicodedata.normalize("NFC", name.strip())
    if not name.strip(".") or len(name) > NAME_LENGTH or "/" in name or _UNPRINTABLE.search(name):
        raise UserError(f"A collection's name has 1 to {NAME_LENGTH} characters, on one line and with no slash.")
    with home.db.write() as connection:
        if connection.execute(_named(name)).first():
            raise UserError(f"There is already a collection named {name}.")
        connection.execute(T_Collection.insert().values(name=name, created_at=(created := now())))
    return Collection(name, 0, created)


def list_collections(home: Home) -> list[Collection]:
    count = sa.select(sa.func.count()).select_from(LIVE).where(Doc.collection == T_Collection.c.name)
    query = sa.select(T_Collection.c.name, count.scalar_subquery(), T_Collection.c.created_at)
    return [Collection(*row) for row in home.db.all(query.order_by(T_Collection.c.name))]


def find_collection(home: Home, name: str) -> str:
    """The collection's name as it is stored."""
    for row in home.db.all(_named(name)):
        return row.name
    raise NotFoundError(f"There is no collection named {_UNPRINTABLE.sub(' ', name)}.")


def delete_collection(home: Home, name: str) -> list[str]:
    """Returns the batches of its uploads."""
    with home.db.lock(f"collection {(name := find_collection(home, name))}"):
        uploads = [row.batch for row in home.db.all(sa.select(Doc.batch).where(Doc.collection == name))]
        delete_uploads(home, uploads)
        with home.db.write() as connection:
            connection.execute(T_Collection.delete().where(T_Collection.c.name == name))
    return uploads


def upload(home: Home, collection: str, filename: str, stream: IO[bytes]) -> Document:
    """Archive a file as a new batch, which the sensor then takes. The same upload twice is one document."""
    collection, filename = find_collection(home, collection), _plain_name(filename)
    file = f"{FOLDER}/{filename}"
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        size = _receive(stream, folder / file, home.settings.upload_mb)
        (received,) = inspect_files(folder, None)
        manifest = Manifest(files={file: Declared(size=size, sha256=received["sha256"], records=1)})
        (folder / MANIFEST).write_text(manifest.model_dump_json(exclude_none=True), encoding="utf-8")
        source_id = file_source("document", folder, file).source_id
        values = {"collection": collection, "filename": filename, "size": size, "source_id": source_id}
        with home.db.lock(f"collection {collection}"):
            find_collection(home, collection)  # it may have been deleted while the file arrived
            for row in home.db.all(DOCUMENTS.where(*(Doc[name] == value for name, value in values.items()))):
                return _document(row)
            return get_document(home, _archive(home, folder, manifest, values))


def list_documents(home: Home, collection: str, limit: int = 100, offset: int = 0) -> list[Document]:
    """Newest first."""
    query = DOCUMENTS.where(Doc.collection == find_collection(home, collection))
    query = query.order_by(Doc.uploaded_at.desc(), Doc.document_id).limit(limit).offset(offset)
    return [_document(row) for row in home.db.all(query)]


def get_document(home: Home, document_id: str) -> Document:
    document_id = _UNPRINTABLE.sub(" ", document_id)
    for row in home.db.all(DOCUMENTS.where(Doc.document_id == document_id)):
        return _document(row)
    raise NotFoundError(f"There is no document {document_id}.")


def delete_document(home: Home, document_id: str) -> str:
    """Returns its batch. Its source stays for as long as another upload or batch delivers the same file."""
    document_id = _UNPRINTABLE.sub(" ", document_id)
    # Not through get_document, which no longer knows one whose deletion was interrupted.
    batch = batches.UPLOAD + document_id
    if not is_upload(home, batch) and not home.db.all(sa.select(T_Batch).filter_by(batch=batch, reason=PURGING)):
        raise NotFoundError(f"There is no document {document_id}.")
    delete_uploads(home, [batch])
    return batch


def delete_uploads(home: Home, uploads: list[str]) -> None:
    for batch in uploads:
        remove_batch(home, batch, purge=True)
        with home.db.write() as connection:
            for table in (T_Attempt, T_Document):
                connection.execute(table.delete().where(table.c.batch == batch))


def retry_document(home: Home, document_id: str) -> Document:
    document = get_document(home, document_id)
    if document.status != "failed":
        raise UserError(f"{document.filename} has not failed: it is {document.status}.")
    with home.db.write() as connection:  # the indexer then takes it again
        connection.execute(T_Document.update().where(Doc.batch == document.batch).values(failure=None))
    if batches.find(home.db, document.batch).state == "failed":
        request_retry(home.db, document.batch, uuid4().hex)
        batches.write_status(home.db, home.settings)
    return get_document(home, document_id)


def is_upload(home: Home, batch: str) -> bool:
    return bool(home.db.all(sa.select(Doc.batch).where(Doc.batch == batch)))


def filename_in(home: Home, collection: str | None) -> sa.Label[str]:
    """A column for queries of T_Source: the name under which this collection has the source, or null."""
    if not collection:
        return sa.cast(sa.null(), sa.String(1)).label("filename")
    uploads = sa.select(sa.func.min(Doc.filename)).where(Doc.collection == find_collection(home, collection))
    return uploads.where(Doc.source_id == T_Source.c.source_id).scalar_subquery().label("filename")


def title_as(filename: str | None, title: str | None, file: str) -> str | None:
    """A source's title under one of its names. A document that states none is titled after the file that brought it."""
    return Path(filename).stem if filename and title == Path(file).stem else title


def _named(name: str) -> Query:
    stored = unicodedata.normalize("NFC", _UNPRINTABLE.sub("/", name.strip()))
    return sa.select(T_Collection.c.name).where(T_Collection.c.name == stored)


def _plain_name(filename: str) -> str:
    """The last part of what a client sent, without the marks of hidden and temporary files."""
    last = re.split(r"[/\\]", _UNPRINTABLE.sub("", filename))[-1].strip()
    stem, dot, extension = unicodedata.normalize("NFC", last).rpartition(".")
    if (dot + extension).lower() not in SUFFIXES:
        raise UserError(f"{last[:100] or 'This file'} cannot be uploaded: its name must end in {', '.join(SUFFIXES)}.")
    return f"{stem.lstrip('.~ ').encode()[:STEM_BYTES].decode(errors='ignore') or 'document'}.{extension}"


def _receive(stream: IO[bytes], path: Path, megabytes: int) -> int:
    path.parent.mkdir()
    size = 0
    with path.open("wb") as file:
        while block := stream.read(2**20):
            if (size := size + len(block)) > megabytes * 2**20:
                raise TooLargeError(f"{path.name} is larger than {megabytes} MB, the setting upload_mb.")
            file.write(block)
    if not size:
        raise UserError(f"{path.name} is empty.")
    return size


def _archive(home: Home, folder: Path, manifest: Manifest, values: dict[str, object]) -> str:
    document_id = uuid4().hex[:24]
    batch = batches.UPLOAD + document_id
    with archive_as_new(home.db, home.archive, batch, folder, manifest, inspect_files(folder, manifest)) as connection:
        connection.execute(
            T_Document.insert().values(document_id=document_id, batch=batch, uploaded_at=now(), **values)
        )
    batches.write_status(home.db, home.settings)
    return document_id


def _document(row: Row) -> Document:
    ingested = row.state == "ingested"
    status: Status = "processing" if ingested or row.running else "pending"
    if ingested and row.embedded:
        status = "ready"
    elif row.state == "failed" or (ingested and row.failure):
        status = "failed"
    return Document(
        row.document_id,
        row.collection,
        row.filename,
        row.size,
        status,
        (row.reason or row.failure) if status == "failed" else None,
        row.passages if status == "ready" else None,
        row.source_id if ingested else None,
        row.uploaded_at,
        row.batch,
    )
