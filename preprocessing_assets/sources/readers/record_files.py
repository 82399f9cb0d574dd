"""Choose the reader for a file of records, and turn what it gives into drafts."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.platforms.dispatch import map_value
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.formats import (
    clippings,
    feeds,
    pages,
    spreadsheets,
    telegram_export,
    x_archive,
)
from preprocessing_assets.sources.readers.formats.entries import Entries
from preprocessing_assets.sources.readers.formats.json_records import read_json
from preprocessing_assets.sources.readers.formats.parquet import read_parquet
from preprocessing_assets.sources.readers.parents import holds_comments, place_comment
from resources.errors import UserError
from resources.source_types import SOCIAL, SourceType

_ANY = frozenset(get_args(SourceType)) - {"document", "media"}
_PAGES = _ANY - SOCIAL

type PlacedDraft = tuple[int | None, Draft, str | None]  # with its line, and the source that it is nested in
type Drafts = Iterator[PlacedDraft]


@dataclass(frozen=True, slots=True)
class Format:
    name: re.Pattern[str]  # of its files
    read: Callable[[Path, Origin], Entries]
    types: Collection[str] = _ANY  # the source types that may have it
    usual_type: SourceType | None = None  # of such a file in no named folder
    has_content: Callable[[Path], bool] | None = None  # where the name is not enough


def _named(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{pattern})(?:\.gz|\.bz2)?$", re.I)


# Also records.jsonl.1 from log rotation, a bare records.gz, and wikiextractor's wiki_00.
_JSON = _named(r"\.(?:bcp|json|jsonl|jsonlines|jl|ndjson)(?:\.\d+)?|/wiki_\d+|/[^./]+\.gz$")
_XML = r"\.xml|\.txt|/[^./]+"
# A file gets the first that fits.
FORMATS = (
    Format(_JSON, telegram_export.read_telegram_export, {"telegram"}, "telegram", telegram_export.is_telegram_export),
    Format(_named(_XML), pages.read_extracted_wiki, {"wiki"}, "wiki", pages.is_extracted_wiki),
    Format(_JSON, read_json),
    Format(_named(r"\.js"), x_archive.read_x_archive, {"twitter"}, "twitter", x_archive.has_posts),
    Format(_named(r"\.(?:[ctp]sv|tab|xls[xmb]?|ods)"), spreadsheets.read_spreadsheet),
    Format(_named(r"\.parquet$|\.parq$|\.pq$"), read_parquet),
    Format(_named(rf"\.rss|\.atom|\.rdf|{_XML}"), feeds.read_feed, _ANY, "news", feeds.is_feed),
    Format(_named(r"\.rss|\.atom|\.xml"), feeds.read_feed),
    Format(_named(r"\.w?arc|\.wet"), pages.read_warc, _PAGES, "website"),
    Format(_named(r"\.docx?|\.txt|\.html?"), clippings.read_download, _PAGES, "news", clippings.is_download),
    Format(_named(r"\.rtf"), clippings.read_download, _PAGES, "news"),
    Format(_named(r"\.txt"), spreadsheets.read_spreadsheet, _ANY, None, spreadsheets.is_table),
    Format(_named(r"\.[sx]?html?"), pages.read_html, _PAGES),
    Format(pages.WIKITEXT, pages.read_wikitext, {"wiki"}, "wiki"),
)


def holds_records(root: Path, file: str, source_type: SourceType) -> bool:
    """The file is opened only if its name does not settle it."""
    formats = _formats_named(file, source_type)
    return any(not found.has_content for found in formats) or any(_fits(found, root / file) for found in formats)


def format_of(root: Path, file: str, source_type: SourceType | None = None) -> Format | None:
    return next((found for found in _formats_named(file, source_type) if _fits(found, root / file)), None)


def read_drafts(root: Path, origin: Origin) -> Drafts:
    """What cannot be read is a draft's problem."""
    try:
        if not (found := format_of(root, origin.file, origin.source_type)):
            raise UserError("the file changed while it was read")
        yield from drafts_of(found.read(root / origin.file, origin), origin)
    except UserError as error:
        yield None, Draft({}, problem=str(error)), None
    except PermissionError:
        yield None, Draft({}, problem="no permission to read the file"), None


def drafts_of(entries: Entries, origin: Origin) -> Drafts:
    for line, value, sheet in entries:
        if isinstance(value, (str, Draft)):
            yield line, Draft({}, problem=value, sheet=sheet) if isinstance(value, str) else value, None
            continue
        for draft, nested_in in map_value(value, origin):
            draft.sheet = sheet
            if not nested_in and holds_comments(origin.file, sheet):
                place_comment(draft, origin.source_type)
            yield line, draft, nested_in


def _formats_named(file: str, source_type: SourceType | None) -> list[Format]:
    return [found for found in FORMATS if source_type in (None, *found.types) and found.name.search(f"/{file}")]


def _fits(found: Format, path: Path) -> bool:
    try:
        return not found.has_content or found.has_content(path)
    except UserError, PermissionError:  # the reader that gets the file instead reports the cause
        return False
