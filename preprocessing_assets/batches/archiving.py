"""Copying a complete batch into the archive, as a new revision."""

import hashlib
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict
from uuid import uuid4

import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.manifest import MANIFEST, Declared, Manifest, read_manifest
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.staging import laid_out
from preprocessing_assets.sources.readers.files import batch_files, leads_out
from preprocessing_assets.sources.readers.formats.x_archive import private_parts
from resources.archive import Archive
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, insert
from resources.mysql.schema import T_Batch, T_File, T_Reject, T_Revision
from resources.stamps import stamp

_MISSING = f"{MANIFEST} lists this file, but it is not in the batch"
_REJECTED_FILES = sa.select(T_Reject.c.file).distinct()


class StillChangingError(Exception):
    """The batch changed after it was found complete."""


class FileRow(TypedDict):
    """A row of T_File, before it has a revision."""

    file: str
    size: int | None
    sha256: str | None
    declared: dict[str, Any]
    fault: str | None
    changed: bool


def back_up(db: Database, archive: Archive, batch: str) -> int:
    """Archive the batch if a change was accepted, and return how many of its files are new or changed."""
    row = batches.find(db, batch)
    if row.accepted == row.copied or row.state in ("watching", "removed"):
        return 0
    with laid_out(row) as origin:
        if origin:
            return _archive_changes(db, archive, row, origin)
    if row.copied:  # keep watching it: its earlier revisions are sound, and a failure could never be retried
        raise StillChangingError
    raise UserError(f"{row.origin} is gone, or its name is not UTF-8, so the batch could not be archived.")


def _archive_changes(db: Database, archive: Archive, row: Row, origin: Path) -> int:
    batch = row.batch
    rejected = {file for (file,) in db.all(_REJECTED_FILES.where(T_Reject.c.batch == batch, T_Reject.c.current))}
    try:
        _require_unchanged(origin, row.accepted)
        manifest = read_manifest(origin)
        files = _compare(db, batch, inspect_files(origin, manifest))
        changed = sum(file["changed"] for file in files)
        # Deleting a file that has rejects makes a revision too, which drops them.
        is_revised = changed or rejected - {file["file"] for file in files}
        folder = copy_to_archive(archive, batch, origin, files, row.accepted) if is_revised else None
    except FileNotFoundError:
        _require_unchanged(origin, row.accepted)
        raise
    with db.write() as connection:
        if folder:
            add_revision(connection, batch, folder, manifest, files)
        done = {"state": "copied", "reason": None, "copied": row.accepted, "changed_at": now()}
        connection.execute(T_Batch.update().where(T_Batch.c.batch == batch).values(done))
    return changed


def _compare(db: Database, batch: str, files: list[FileRow]) -> list[FileRow]:
    """Mark which files differ from the archive's. One that came as promised and was tidied away is not missing."""
    history = archived_files(db, batch)
    known = {file.file: file for file in history}
    rejected = {file for (file,) in db.all(_REJECTED_FILES.where(T_Reject.c.batch == batch))}
    kept = []
    for file in files:
        old = known.get(file["file"])
        if old and old.declared == file["declared"]:
            if file["fault"] == _MISSING and not old.fault:
                continue
            is_back = old.revision != history[-1].revision  # so any rejects that it had were dropped
            file["changed"] = old.sha256 != file["sha256"] or (is_back and old.file in rejected)
        kept.append(file)
    return kept


@contextmanager
def archive_as_new(
    db: Database,
    archive: Archive,
    batch: str,
    folder: Path,
    manifest: Manifest | None,
    files: list[FileRow],
) -> Iterator[sa.Connection]:
    """Archive a folder that will not last, as a batch that is ready for its run. It may replace a removed one.

    Yields the transaction that records the batch.
    """
    signature, is_first = scan(folder).signature, not archive.exists(batch)
    try:
        archived = copy_to_archive(archive, batch, folder, files, signature)
        with db.write() as connection:
            connection.execute(T_Batch.delete().filter_by(batch=batch, state="removed"))
            copied = {"state": "copied", "accepted": signature, "copied": signature, "round": uuid4().hex}
            connection.execute(T_Batch.insert().values(batch=batch, changed_at=now(), **copied))
            add_revision(connection, batch, archived, manifest, files)
            yield connection
    except Exception:
        if is_first:
            archive.remove(batch)
        raise


def is_archived(db: Database, batch: str) -> bool:
    """Whether the archive has the batch as it was last found complete. A change still being watched is left out."""
    row = batches.find(db, batch)
    return bool(row.copied) and (row.copied == row.accepted or row.state == "watching")


def add_revision(
    connection: sa.Connection, batch: str, folder: str, manifest: Manifest | None, files: list[FileRow]
) -> None:
    values = {"batch": batch, "folder": folder, "copied_at": now(), "mode": manifest and manifest.mode}
    revision = connection.execute(T_Revision.insert().values(values).return_defaults()).inserted_primary_key
    insert(connection, T_File, ({**file, "revision": revision and revision[0]} for file in files))


def archived_files(db: Database, batch: str) -> list[Row]:
    """The files of all of a batch's revisions, oldest first, each with its revision's folder."""
    query = sa.select(T_File, T_Revision.c.folder).join(T_Revision, T_Revision.c.revision == T_File.c.revision)
    return list(db.all(query.where(T_Revision.c.batch == batch).order_by(T_File.c.id)))


def damaged_files(db: Database, archive: Archive, batch: str) -> list[str]:
    """The batch's archived files that are missing or differ from their checksums."""
    paths = {f"{file.folder}/{file.file}": file.sha256 for file in archived_files(db, batch) if file.sha256}
    return [path for path, sha256 in paths.items() if archive.sha256(path) != sha256]


def inspect_files(origin: Path, manifest: Manifest | None) -> list[FileRow]:
    """A T_File row for each file that is there or was promised, but for private ones that must not be copied."""
    promised = manifest.files if manifest else {}
    files = []
    present = set(batch_files(origin))
    for name in sorted({*present, *promised} - private_parts(origin, sorted(present))):
        declared, path = promised.get(name, Declared()), origin / name
        size = sha256 = fault = None
        if name not in present:
            fault = _MISSING
        elif name != batches.printable(name):
            fault = "its name is not UTF-8; rename it"
        elif leads_out(origin, name):
            fault = "this link leads out of the batch"
        elif not path.is_file():
            fault = "it is not a regular file"
        else:
            with path.open("rb") as file:
                size, sha256 = path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()
            if declared.size not in (None, size) or declared.sha256 not in (None, sha256):
                fault = f"its size or SHA-256 differs from {MANIFEST}"
        promise, shown = declared.model_dump(exclude_none=True), batches.printable(name)
        files.append(FileRow(file=shown, size=size, sha256=sha256, declared=promise, fault=fault, changed=True))
    return files


def copy_to_archive(archive: Archive, batch: str, origin: Path, files: list[FileRow], signature: str) -> str:
    """A revision's folder is named after its content, so no copy ever replaces a different one."""
    sums = {file["file"]: file["sha256"] for file in files if file["sha256"]}
    folder = f"{batch}/{stamp(sums)[:16]}"
    if any(archive.sha256(f"{folder}/{name}") != sha256 for name, sha256 in sums.items()):
        with archive.publishing(folder) as draft:
            for name in sums:
                with (origin / name).open("rb") as content:
                    archive.put(f"{draft}/{name}", content)
            _require_unchanged(origin, signature)
    write_listing(archive, folder, sums)
    return folder


def write_listing(archive: Archive, folder: str, sums: dict[str, str]) -> None:
    """Checksums beside a revision's folder, for `sha256sum -c`."""
    listing = "".join(f"{sha256}  {name}\n" for name, sha256 in sums.items())
    archive.put(f"{folder}.sha256", io.BytesIO(listing.encode()))


def _require_unchanged(origin: Path, signature: str) -> None:
    try:
        if scan(origin).signature != signature:
            raise StillChangingError
    except FileNotFoundError:
        raise StillChangingError from None
