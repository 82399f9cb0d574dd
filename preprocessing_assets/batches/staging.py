"""Laying out a single file, or a folder with no source folders, as a batch.

The files are put under a source folder, so the archive records their type as it does for any other batch.
"""

import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from preprocessing_assets.batches import printable
from preprocessing_assets.batches.manifest import MANIFEST, read_manifest
from preprocessing_assets.sources.pictures import MEDIA_SUFFIXES
from preprocessing_assets.sources.readers.files import (
    DOCUMENT_SUFFIXES,
    batch_files,
    leads_out,
    other_parts_of_exports,
    source_folders,
)
from preprocessing_assets.sources.readers.formats.x_archive import COMPANIONS
from preprocessing_assets.sources.readers.paper_files import holds_papers
from preprocessing_assets.sources.readers.record_files import format_of, holds_records
from resources.errors import UserError
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Batch
from resources.source_types import SourceType

TYPES = ", ".join([*(name for name in get_args(SourceType) if name != "media"), "papers"])


@dataclass(frozen=True)
class Placement:
    path: Path
    folder: str | None  # the source folder to put it in; None for a folder that is a batch as it is


def source_folder(name: str) -> str:
    """A type as the user gave it. It may go on like a folder's name, as news-wire does, which `fields` can match."""
    if "/" in name or not name.isprintable() or len(name.encode()) > 200 or not _type_of(name):
        raise UserError(f"{name[:50]!r} is not a source type. The types are {TYPES}.")
    return name


def place(path: Path, stated: str | None) -> Placement:
    """Where a file or folder belongs. Raises UserError for a file whose type cannot be told."""
    own = path.name if path.is_dir() else path.parent.name
    if stated:  # the name of its own folder scopes ids and selects `fields`, so that stays if it agrees
        return Placement(path, own if _type_of(own) == stated else source_folder(stated))
    if path.is_dir():
        return Placement(path, _folder_for_files(path))
    if folder := folder_for(path, [own, path.parent.parent.name]):
        return Placement(path, folder)
    raise UserError(
        f"The source type of {path.name} cannot be told. If it holds news, type: "
        f"eventalign ingest --type news {shlex.quote(str(path))}\nThe types are {TYPES}."
    )


def folder_for(file: Path, above: Sequence[str] = ()) -> str | None:
    """The source folder for a lone file, told by the folders above it, else its format, else its name."""

    def first_to_read(names: Sequence[str]) -> str | None:
        for name in names:
            kind = _type_of(name)
            if kind and (holds_records(file.parent, file.name, kind) or holds_papers(f"{name}/{file.name}")):
                return name
        return None

    if folder := first_to_read(above) or _usual_type(file.parent, file.name):
        return folder
    if file.suffix.lower() in DOCUMENT_SUFFIXES | MEDIA_SUFFIXES:
        return "documents"
    return first_to_read([_type_of(file.name) or ""])


def _folder_for_files(root: Path) -> str | None:
    """The source folder for a folder that has none: its own name, else the type that all its files have."""
    every = [file for file in batch_files(root) if file != MANIFEST and not leads_out(root, file)]
    files = sorted({file for file in every if (root / file).is_file()} - other_parts_of_exports(every))
    texts = [file for file in files if Path(file).suffix.lower() not in MEDIA_SUFFIXES]
    if not files or any(map(source_folders, texts or files)):
        return None
    if _type_of(root.name):
        return root.name
    types = {folder_for(root / file) for file in texts}
    of_records = types - {"documents"}
    return of_records.pop() if len(of_records) == 1 else None if of_records else "documents"


def _usual_type(root: Path, file: str) -> SourceType | None:
    found = format_of(root, file)
    return found.usual_type if found else None


def _type_of(folder: str) -> SourceType | None:
    return next((kind for kind, _ in source_folders(f"{folder}/")), None)


@contextmanager
def staged(placements: Sequence[Placement]) -> Iterator[list[Path]]:
    """Each as a batch's folder, named after the file or folder."""
    with TemporaryDirectory(prefix="eventalign-") as temporary:
        yield [
            _lay_out(item.path, Path(temporary, str(number), item.path.name), item.folder) if item.folder else item.path
            for number, item in enumerate(placements)
        ]


def record_origins(db: Database, placements: Sequence[Placement], folders: Sequence[Path]) -> None:
    """Point the batches of staged folders at the user's own files, so that a retry finds them once they are mended."""
    with db.write() as connection:
        for item, folder in zip(placements, folders, strict=True):
            origin = {"origin": printable(str(item.path)), "source_folder": item.folder}
            connection.execute(T_Batch.update().filter_by(origin=printable(str(folder))).values(origin))


@contextmanager
def laid_out(batch: Row) -> Iterator[Path | None]:
    """The folder that a batch's next revision is copied from, or None if its files are gone."""
    path = Path(batch.origin) if batch.origin else None
    if path and (path.is_dir() or (batch.source_folder and path.is_file())):
        with staged([Placement(path, batch.source_folder)]) as (folder,):
            yield folder
    else:
        yield None


def _lay_out(path: Path, batch: Path, folder: str) -> Path:
    (batch / folder).mkdir(parents=True)
    if not path.is_dir():
        _link(path, batch / folder / path.name)
        for name in COMPANIONS if path.suffix == ".js" and path.name not in COMPANIONS else ():
            if path.with_name(name).is_file():
                _link(path.with_name(name), batch / folder / name)
        return batch
    for file in batch_files(path):
        (target := batch / folder / file).parent.mkdir(parents=True, exist_ok=True)
        if leads_out(path, file) or not (path / file).is_file():
            target.symlink_to(path / file)  # it is rejected, as in any batch
        elif file != MANIFEST:
            _link(path / file, target)
    if manifest := read_manifest(path):
        manifest.files = {f"{folder}/{file}": declared for file, declared in manifest.files.items()}
        (batch / MANIFEST).write_text(manifest.model_dump_json(exclude_none=True), encoding="utf-8")
        shutil.copystat(path / MANIFEST, batch / MANIFEST)
    return batch


def _link(file: Path, target: Path) -> None:
    """Either way the file keeps its time, by which an unchanged batch is known."""
    try:
        os.link(file.resolve(), target)
    except OSError:  # it is on another disk, or another user's
        shutil.copy2(file, target)
