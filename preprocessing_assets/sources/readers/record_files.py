"""Read one file of records, or one saved page, into drafts."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from preprocessing_assets.sources.platforms.dispatch import map_value
from preprocessing_assets.sources.platforms.draft import Draft
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.platforms.page import map_page
from preprocessing_assets.sources.platforms.wiki import map_wikitext
from preprocessing_assets.sources.readers.decoding import open_text, read_text
from preprocessing_assets.sources.readers.json_stream import MAX_RECORD, NOT_AN_OBJECT, json_values
from resources.errors import UserError
from resources.settings import SourceType

# Also records.jsonl.1 from log rotation, a bare records.gz, and wikiextractor's wiki_00.
_JSON = re.compile(r"(?:\.(?:bcp|json|jsonl|jsonlines|jl|ndjson)(?:\.\d+)?|/wiki_\d+)(?:\.gz)?$|/[^./]+\.gz$", re.I)
_HTML = re.compile(r"\.[sx]?html?(?:\.gz)?$", re.I)
_WIKITEXT = re.compile(r"\.(?:wikitext|wiki|mediawiki)(?:\.gz)?$", re.I)
_FIRST_LINES = 20
_KINDS: dict[SourceType, tuple[re.Pattern[str], ...]] = {
    "twitter": (_JSON,),
    "facebook": (_JSON,),
    "weibo": (_JSON,),
    "telegram": (_JSON,),
    "xiaohongshu": (_JSON,),
    "wechat": (_JSON, _HTML),
    "news": (_JSON, _HTML),
    "website": (_JSON, _HTML),
    "wiki": (_JSON, _HTML, _WIKITEXT),
}


def holds_records(file: str, source_type: SourceType) -> bool:
    return any(kind.search(file) for kind in _KINDS.get(source_type, ()))


def read_drafts(root: Path, origin: Origin) -> Iterator[tuple[int | None, Draft, str | None]]:
    """Each record's line, its draft and the source that it is nested in. What cannot be read is a draft's problem."""
    path = root / origin.file
    try:
        if _JSON.search(origin.file):
            yield from _json_drafts(path, origin)
        elif not (text := read_text(path, MAX_RECORD)).strip():
            raise UserError("the file is empty")
        elif _HTML.search(origin.file):
            yield None, map_page(text), None
        else:
            yield None, map_wikitext(text, _WIKITEXT.sub("", origin.file.partition(f"{origin.folder}/")[2])), None
    except UserError as error:
        yield None, Draft({}, problem=str(error)), None
    except PermissionError:
        yield None, Draft({}, problem="no permission to read the file"), None


def _json_drafts(path: Path, origin: Origin) -> Iterator[tuple[int | None, Draft, str | None]]:
    with open_text(path) as stream:
        values = json_values(stream)
        # A table under a JSON name is one reject, not one for each of its rows.
        start = list(islice(values, _FIRST_LINES))
        if start and all(value == NOT_AN_OBJECT for _, value in start):
            if not (first := next((item for item in values if item[1] != NOT_AN_OBJECT), None)):
                raise UserError("the file is not JSON or JSON Lines")
            start = [(start[0][0], f"nothing before line {first[0]} is a JSON object"), first]
        for line, value in chain(start, values):
            if isinstance(value, str):
                yield line, Draft({}, problem=value), None
            else:
                yield from ((line, draft, nested_in) for draft, nested_in in map_value(value, origin))
    if not start:
        raise UserError("the file is empty")
