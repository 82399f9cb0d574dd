"""Taking the records or files that a collector posts as a new batch."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import sqlalchemy as sa

from eventalign.maintenance.withdrawal import PURGING
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archive_as_new, archived_files, inspect_files
from preprocessing_assets.batches.manifest import MANIFEST, read_manifest
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.staging import TYPES, folder_for, source_folder
from preprocessing_assets.sources.readers.files import is_clutter, source_folders
from resources.errors import UserError
from resources.home import Home
from resources.mysql.schema import T_Batch
from resources.stamps import stamp

NAME_BYTES = 200
_MAX_FOLDERS = 10
# What a bare body is saved as, by a word in its Content-Type. Any other is JSON.
_SUFFIXES = {
    "csv": "csv",
    "tab-separated": "tsv",
    "spreadsheet": "xlsx",
    "ms-excel": "xls",
    "parquet": "parquet",
    "warc": "warc",
    "pdf": "pdf",
    "wordprocessing": "docx",
    "rtf": "rtf",
    "html": "html",
    "xml": "xml",
}


def body_name(media_type: str) -> str:
    return f"records.{next((suffix for word, suffix in _SUFFIXES.items() if word in media_type.lower()), 'json')}"


def deliver(home: Home, files: Iterable[tuple[str, IO[bytes]]], source_type: str | None, name: str | None) -> str:
    """Archive the files for the sensor to take, and return the batch's name. The same files twice are one batch."""
    if name is not None and (not _is_plain(name) or name.startswith((".", batches.UPLOAD))):
        raise UserError(
            f"A batch's name has 1 to {NAME_BYTES} bytes, with no slash, and does not start with . or {batches.UPLOAD}."
        )
    with TemporaryDirectory() as temporary:
        (root := Path(temporary, "batch")).mkdir()
        for filename, content in files:
            _save(content, filename, root, source_type and source_folder(source_type))
        if reason := (found := scan(root)).waiting_for:
            raise UserError(f"The batch is not whole: {reason}.")
        if not found.size:
            raise UserError("The request is empty. Send records as its body, or files in the multipart field `file`.")
        manifest = read_manifest(root)
        rows = inspect_files(root, manifest)
        sums = {row["file"]: row["sha256"] for row in rows}
        batch = name or f"posted-{stamp(sums)[:16]}"
        with home.db.lock(f"posting {batch}"):
            old = next(iter(home.db.all(sa.select(T_Batch).where(T_Batch.c.batch == batch))), None)
            if old is None or (old.state == "removed" and old.reason != PURGING):
                with archive_as_new(home.db, home.archive, batch, root, manifest, rows):
                    pass
            elif sums != {file.file: file.sha256 for file in archived_files(home.db, batch)}:
                raise UserError(f"There is already a batch named {batch}, with other files.")
    batches.write_status(home.db, home.settings)
    return batch


def _save(content: IO[bytes], filename: str, root: Path, folder: str | None) -> None:
    """A file's name may have folders, as it would in a batch."""
    parts = re.split(r"[/\\]", filename)
    if len(parts) > _MAX_FOLDERS + 1 or not all(map(_is_plain, parts)):
        raise UserError(f"{filename[:100]!r} is not a file's name, or a path within the batch.")
    file = "/".join(parts)
    if any(map(is_clutter, parts)):
        return
    arrived = root.with_name("arriving") / parts[-1]
    arrived.parent.mkdir(exist_ok=True)
    with arrived.open("wb") as copy:
        shutil.copyfileobj(content, copy)
    if file != MANIFEST and (folder or not source_folders(file)):
        if not (folder := folder or folder_for(arrived)):
            raise UserError(f"The source type of {file} cannot be told. Add ?source_type= and one of {TYPES}.")
        file = f"{folder}/{file}"
    if (root / file).exists() or any(above.is_file() for above in (root / file).parents):
        raise UserError(f"Two files have the name {filename}.")
    (root / file).parent.mkdir(parents=True, exist_ok=True)
    arrived.rename(root / file)


def _is_plain(name: str) -> bool:
    is_one_name = name not in ("", ".", "..") and name == name.strip() and not re.search(r"[/\\\x00-\x1f]", name)
    return is_one_name and name == batches.printable(name) and len(name.encode()) <= NAME_BYTES
