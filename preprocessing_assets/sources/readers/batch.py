"""Send each file of a batch to its reader."""

import os
import unicodedata
from collections.abc import Collection, Iterator
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.pictures import MEDIA_SUFFIXES, add_picture_text, read_media
from preprocessing_assets.sources.readers.field_usage import FieldUsage
from preprocessing_assets.sources.readers.files import (
    DOCUMENT_SUFFIXES,
    batch_files,
    leads_out,
    other_parts_of_exports,
    source_folders,
)
from preprocessing_assets.sources.readers.paper_files import holds_papers
from preprocessing_assets.sources.readers.record_files import holds_records, read_drafts
from preprocessing_assets.sources.readers.record_reader import RecordReader
from preprocessing_assets.sources.records import Reject, Source
from resources.settings import Settings
from resources.workers import in_order

# Raise this when the same files would give other sources, so that a backfill maps them again.
READER_VERSION = "9"
_NO_TYPE = (
    "its source type cannot be told: put it in a folder named for one, such as twitter-*, news-* or documents, "
    "or use `eventalign ingest --type news`"
)


def read_batch(
    root: Path, settings: Settings, only: Collection[str] | None = None, usage: FieldUsage | None = None
) -> Iterator[Source | Reject]:
    """The batch's records by file and line, then its documents, then the pictures that no record names.

    With `only`, just those files are read, along with the records that name a picture among them. Lists of
    papers hold no sources, and are left to `paper_files`. `usage` is told of each record.
    """
    batch = _Batch(root, settings)
    with closing(batch.records):
        wanted = set(batch.files if only is None else only)
        named: set[str] = set()
        for file in filter(wanted.__contains__, batch.record_files):
            for item in batch.records.read(file, usage):
                if isinstance(item, Source) and item.media:
                    named.update(media.file for media in item.media)
                    add_picture_text(root, item, settings)
                yield item
        if others := [file for file in batch.others if file in wanted and file not in named]:
            pictures = set(others) & batch.pictures
            for source in batch.sources_naming(pictures, [file for file in batch.record_files if file not in wanted]):
                named.update(media.file for media in source.media)
                yield source
            yield from batch.read_others([file for file in others if file not in named and file not in batch.unread])


def read_records(root: Path, settings: Settings, only: Collection[str]) -> Iterator[Source]:
    """The sources in some files of records. Their pictures are not read."""
    batch = _Batch(root, settings)
    with closing(batch.records):
        for file in filter(only.__contains__, batch.record_files):
            yield from (item for item in batch.records.read(file) if isinstance(item, Source))


class _Batch:
    """The files of one batch, and the look-ups between them."""

    def __init__(self, root: Path, settings: Settings) -> None:
        self.root, self.settings = root, settings
        self.files = [file for file in batch_files(root) if file != "manifest.json"]
        self.unread = other_parts_of_exports(self.files)
        self.refused = {file: reason for file in self.files if (reason := _why_refused(root, file))}
        self.record_files = {
            file: folders[0]
            for file in self.files
            if file not in self.refused
            and (file not in self.unread or _suffix(file) == ".js")  # which holds posts, whatever its name
            and (folders := [folder for folder in source_folders(file) if holds_records(root, file, folder[0])])
        }
        lists = {file for file in self.files if holds_papers(file) and file not in self.refused}
        self.others = [file for file in self.files if file not in self.record_files and file not in lists]
        self.pictures = {file for file in self.others if _suffix(file) in MEDIA_SUFFIXES and file not in self.refused}
        self.records = RecordReader(self.record_files, partial(read_drafts, root), settings, self._find_media)

    def sources_naming(self, pictures: set[str], files: list[str]) -> Iterator[Source]:
        """The records in these files that name one of the pictures, which may arrive a revision after them."""
        for file in files if pictures else ():
            for item in self.records.read(file):
                if isinstance(item, Source) and any(media.file in pictures for media in item.media):
                    add_picture_text(self.root, item, self.settings)
                    yield item

    def read_others(self, files: list[str]) -> Iterator[Source | Reject]:
        from preprocessing_assets.sources.documents import read_documents

        documents, pictures = [], []
        for file in files:
            types, suffix = [source_type for source_type, _ in source_folders(file)], _suffix(file)
            if file in self.refused or not types:
                yield Reject(os.fsencode(file).decode(errors="replace"), None, self.refused.get(file, _NO_TYPE))
            elif file in self.pictures:
                pictures.append(file)
            elif suffix in (DOCUMENT_SUFFIXES if "document" in types else (".pdf", ".docx")):
                documents.append(file)
            else:
                advice = "; unpack it first" if suffix in (".zip", ".wacz", ".7z", ".rar", ".tar", ".tgz") else ""
                yield Reject(
                    file, None, f"unknown kind of file for a {types[0]} folder: {suffix or 'no extension'}{advice}"
                )
        yield from read_documents(self.root, documents, self.settings)
        yield from in_order(lambda file: read_media(self.root, file, self.settings), pictures)

    @cached_property
    def _pictures_by_folded_name(self) -> dict[str, str]:
        return {_fold_case(file): file for file in sorted(self.pictures)}

    def _find_media(self, path: str) -> str | None:
        return path if path in self.pictures else self._pictures_by_folded_name.get(_fold_case(path))


def _why_refused(root: Path, file: str) -> str | None:
    if leads_out(root, file):
        return "a link that leads out of the batch, or nowhere"
    if storable(file) != file:
        return "the file's name is not valid UTF-8"
    return None if (root / file).is_file() else "not a regular file"


def _suffix(file: str) -> str:
    return PurePosixPath(file).suffix.lower()


def _fold_case(path: str) -> str:
    """A name as Windows and macOS compare it."""
    return unicodedata.normalize("NFC", path).casefold()
