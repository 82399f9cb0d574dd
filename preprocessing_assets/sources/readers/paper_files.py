"""Read files of paper records: JSON, JSON Lines or CSV, each plain, gzipped or in a zip."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.drafts.envelopes import REST
from preprocessing_assets.sources.platforms.paper import field_of, map_paper, papers_in
from preprocessing_assets.sources.readers.decoding import check_expansion, open_text
from preprocessing_assets.sources.readers.files import PAPER_FOLDER, batch_files, is_clutter, leads_out, source_folders
from preprocessing_assets.sources.readers.json_stream import json_values
from preprocessing_assets.sources.readers.tables import table_rows
from preprocessing_assets.sources.records import PaperRow, Reject
from resources.errors import UserError

_LIST = re.compile(r"\.(?:bcp|json|jsonl|ndjson|(csv|tsv))(?:\.gz)?$", re.I)

# The zip's member or "", the line, and the record or, as a string, the reason why it cannot be read.
type ListedRecord = tuple[str, int | None, Any]


def holds_papers(file: str) -> bool:
    if not (_LIST.search(file) or file.lower().endswith(".zip")):
        return False
    folders = source_folders(file)
    return {kind for kind, _ in folders} == {"document"} and any(PAPER_FOLDER.match(name) for _, name in folders)


def count_papers(root: Path, file: str) -> int:
    """Read to the end, where checksums are. Raises UserError if the file as a whole cannot be trusted."""
    if count := sum(1 for _ in _records(root / file)):
        return count
    raise UserError("the file has no records")


def read_papers(root: Path, file: str) -> Iterator[PaperRow | Reject]:
    """The file's paper records. Damage to the whole file raises UserError, at its end."""
    for member, line, record in _records(root / file):
        try:
            if isinstance(record, str):
                raise UserError(record)
            yield map_paper(record, line)
        except UserError as error:
            yield Reject(file, line, storable(f"in {member}: {error}" if member else str(error)))


def sample_papers(root: Path) -> Iterator[PaperRow | Reject]:
    """What the lists of a batch would give, for a dry run."""
    for file in batch_files(root):
        if holds_papers(file) and (root / file).is_file() and not leads_out(root, file):
            try:
                count_papers(root, file)
                yield from read_papers(root, file)
            except UserError as error:
                yield Reject(file, None, str(error))


def _records(path: Path) -> Iterator[ListedRecord]:
    if path.suffix.lower() != ".zip":
        yield from _list_records(path, "")
        return
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                m for m in archive.infolist() if not m.is_dir() and not any(map(is_clutter, m.filename.split("/")))
            ]
            check_expansion(sum(member.file_size for member in members), path.stat().st_size)
            if any(member.flag_bits & 1 for member in members):
                raise UserError("the zip needs a password")
            for name in dict.fromkeys(member.filename for member in members):
                if _LIST.search(name):
                    yield from _list_records(zipfile.Path(archive, name), name)
                else:
                    yield name, None, "only JSON, JSON Lines and CSV are read from a zip"
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError) as error:
        raise UserError(f"the zip is damaged or cut short ({error})") from None
    except NotImplementedError:
        raise UserError("the zip uses a compression method that cannot be read, such as Deflate64; unpack it") from None


def _list_records(path: Path | zipfile.Path, member: str) -> Iterator[ListedRecord]:
    with open_text(path) as stream:
        if (kind := _LIST.search(path.name)) and kind[1]:
            if not (rows := table_rows(stream, lambda name: name if field_of(name) else "", _is_header)):
                raise UserError(
                    "the table has no header that names a title column and another, such as authors or venue"
                )
            yield from ((member, line, row) for line, row in rows)
            return
        for line, value in json_values(stream):
            for item in value if isinstance(value, list) else [value]:
                for record in papers_in(item):
                    if not (isinstance(record, dict) and REST in record):  # what follows a very long list
                        yield member, line, record


def _is_header(names: set[str]) -> bool:
    fields = {found[1] for name in names if (found := field_of(name))}
    return "title" in fields and len(fields) > 1
