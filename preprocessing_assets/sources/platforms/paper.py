"""Map a line of arXiv's snapshot, or a row of a venue's list, to a paper record."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC
from functools import lru_cache
from typing import Any

from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.fields.authors import read_authors
from preprocessing_assets.sources.fields.columns import rows_from_columns
from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.fields.times import UnreadableTime, read_time
from preprocessing_assets.sources.records import PaperContent, PaperRow, make_source_id
from resources.errors import UserError
from resources.stamps import stamp

ARXIV_ID = r"(?:\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z]{2,8}(?:-[a-z]{2,4})?(?:\.[A-Z]{2})?/\d{7})(?!\d)"
MAX_NAME = 200  # characters of a venue, track, id or DOI
MAX_TEXT = 100_000

# Our field -> the names that lists give it, the best first.
_NAMES = {
    "title": "title papertitle submissiontitle articletitle paper 标题 標題 题目 題目 论文标题 论文题目 論文題目 篇名",
    "authors": "authorsparsed authors author authornames authorlist 作者",
    "abstract": "abstract summary 摘要",
    "categories": "categories category subjects 分类 分類",
    "arxiv_id": "arxivid arxiv arxivurl arxivlink",
    "doi": "doi",
    "id": "submissionid paperid id submissionnumber 编号 編號",
    "url": "url link 链接 連結",
    "venue": "venue venuename conference conferencename journal 会议 會議 期刊",
    "year": "year publicationyear 年份 年度 年",
    "track": "track trackname 赛道 賽道 分会 分會",
    "decision": "decision finaldecision status result outcome 决定 決定 结果 結果 录用结果 录用情况 状态 狀態",
    "edited": "updatedate updated",
    "sha256": "fulltextsha256",
}
_FIELDS = {name: (rank, field) for field, names in _NAMES.items() for rank, name in enumerate(names.split())}
_EMPTY_VALUES = frozenset(
    {"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "none", "null", "unknown", "无", "未知"}
)
_ARXIV_WITHIN = re.compile(rf"(?:^|(?i:arxiv)(?:[.:] ?|\.org/(?:abs|pdf|html)/))({ARXIV_ID})")
_NUMBER = re.compile(r"(\d{3,4})[.,](\d{1,5})")
_DOI = re.compile(r"10\.\d{4,9}/\S*[^\s.,;]")
_YEAR = re.compile(r"(?<!\d)([12])[,. '’]?(\d{3})(?!\d)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_VENUE_YEAR = re.compile(r"[ _'-]?\(?(?<!\d)((?:19|20)\d\d)(?!\d)年?\)?")
_TEX_COMMAND = re.compile(r"\\(?:emph|text[a-z]{2}|math[a-z]{2,3}|[a-z]{2}(?= ))\b|\\[cvuHkr](?=[{ ])")
_NOT_LETTER = re.compile(r"[\W_]+")


def key_of(text: str | None) -> str:
    """A title or name without its case, accents, TeX markup, spaces and punctuation."""
    plain = _TEX_COMMAND.sub("", text or "")
    return _NOT_LETTER.sub("", unicodedata.normalize("NFKD", plain).casefold())


def field_of(name: str) -> tuple[int, str] | None:
    """The field that a column or key holds, and how good a name for it that is."""
    return _FIELDS.get(key_of(name.partition("(")[0].partition("（")[0]))


def papers_in(value: Any) -> Iterator[Any]:
    """The records in a JSON value. Those of {"venue": ..., "papers": [...]} inherit what stands beside them."""
    if isinstance(value, dict) and (rows := rows_from_columns(value, _is_paper)):
        yield from rows
        return
    lists = {}
    if isinstance(value, dict) and not {"title", "authors"} <= value.keys():  # a paper may list its references
        lists = {name: inner for name, inner in value.items() if isinstance(inner, list) and any(map(_is_paper, inner))}
    if not lists:
        yield value
    for name, items in lists.items():
        shared = {"decision": name} if key_of(name) in ("accepted", "rejected", "withdrawn") else {}
        shared |= {field: v for field, v in _fields(value).items() if field in ("venue", "year", "track")}
        yield from (shared | _fields(item) if isinstance(item, dict) else item for item in items)


def map_paper(record: Any, line: int | None = None) -> PaperRow:
    """Raises UserError with the reason why the record cannot be used."""
    if not isinstance(record, dict):
        raise UserError("not a JSON object")
    found = _fields(record)
    authors, categories = read_authors(found.pop("authors", None)), found.pop("categories", None)
    text = {field: _text(field, value) for field, value in found.items()}
    if not (title := text.get("title")) or not (title_key := key_of(title)):
        raise UserError("the paper has no title")
    venue, year = venue_and_year(text.get("venue"), text.get("year"))
    if not venue and (text.get("decision") or text.get("track")):
        raise UserError("it has a decision or a track, but no venue")
    arxiv_id = _arxiv_id(text, own_id=not venue)
    doi = find_doi(text.get("doi") or "")
    if not (authors or venue or arxiv_id or doi):
        raise UserError("the paper has no authors, venue, arXiv id or DOI")
    if arxiv_id and not year and not venue:
        year = 1991 + (int(arxiv_id.rpartition("/")[2][:2]) - 91) % 100
    if isinstance(categories, list):
        categories = [_text("category", category) for category in categories]
    elif listed := _text("categories", categories):
        categories = [name.strip() for name in re.split("[,;|，；、]" if not arxiv_id else "[ ,;|]", listed)]
    row: PaperContent = {
        "arxiv_id": arxiv_id,
        "doi": doi,
        "title": title,
        "authors": authors,
        "abstract": text.get("abstract"),
        "categories": list(filter(None, categories)) if isinstance(categories, list) else [],
        "year": year,
        "edited": _day(stated) if (stated := text.get("edited")) else None,
        "url": text.get("url"),
        "source_id": make_source_id("document", sha256) if (sha256 := text.get("sha256")) else None,
        "venue": venue,
        "track": text.get("track"),
        "decision": text.get("decision"),
        "submission": (venue and (text.get("id") or "").removesuffix(".0")) or None,
    }
    for field in ("doi", "venue", "track", "submission"):
        if len(row[field] or "") > MAX_NAME:
            raise UserError(f"its {field} is longer than {MAX_NAME} characters")
    # Lists number their rows from 1 in every track, so a venue's id alone does not identify a paper.
    identity = (not venue and (arxiv_id or row["doi"])) or stamp(
        key_of(venue), year, (authors and row["submission"]) or title_key, sorted(map(key_of, authors))
    )
    title_hash = int(stamp(title_key)[:15], 16)
    return {**row, "content": stamp(row), "identity": identity, "title_key": title_hash, "line": line}


def find_arxiv_id(text: str) -> str | None:
    """The id without its version. An old id's subject class is no part of it: math.GT/0309136 is math/0309136."""
    found = _ARXIV_WITHIN.search(text)
    return re.sub(r"\.[A-Z]{2}/", "/", found[1]) if found else None


def find_doi(text: str) -> str | None:
    """The first DOI, unless it is arXiv's own, which only repeats the arXiv id."""
    found = _DOI.search(text)
    return found[0].lower() if found and not found[0].startswith("10.48550/") else None


def _fields(record: Record) -> Record:
    if isinstance(content := record.get("content"), dict):  # OpenReview's {"content": {"title": {"value": ...}}}
        record = record | {k: v.get("value") if isinstance(v, dict) else v for k, v in content.items()}
    return {field: record[name] for name, field in _columns(tuple(record)) if record[name] not in (None, "", [])}


@lru_cache(256)
def _columns(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """The names that we know, each with its field. The best name comes last, so it wins."""
    known = sorted(((found, name) for name in names if (found := field_of(name))), reverse=True)
    return [(name, field) for (_, field), name in known]


def _day(stated: str) -> str | None:
    """The day as YYYY-MM-DD. It only orders a paper's versions, so one that is ambiguous or unreadable is left out."""
    if day := _DAY.match(stated):
        return day[0]
    try:
        return read_time(stated, UTC).date().isoformat()
    except UnreadableTime:
        return None


def _is_paper(item: Any) -> bool:
    return isinstance(item, dict) and "title" in _fields(item)


def _text(field: str, value: Any) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict):
        value = value.get("name", value)
    if isinstance(value, dict | list):
        raise UserError(f"its {field} is a list or an object, not text")
    text = storable(" ".join(str(value).split()))
    if len(text) > MAX_TEXT:
        raise UserError(f"its {field} is longer than {MAX_TEXT:,} characters")
    return None if len(text) < 8 and text.lower() in _EMPTY_VALUES else unicodedata.normalize("NFC", text)


def venue_and_year(venue: str | None, stated: str | None) -> tuple[str | None, int | None]:
    """A year in the venue's name, as in ICLR 2024, is the year of the meeting."""
    year = None
    if stated:
        if not (found := _YEAR.search(unicodedata.normalize("NFKC", stated))):
            raise UserError(f"its year, {stated!r:.40}, is not four digits")
        year = int(found[1] + found[2])
    if venue and (named := _VENUE_YEAR.search(venue)) and (rest := _VENUE_YEAR.sub("", venue, 1).strip()):
        return rest, int(named[1])
    return venue, year


def _arxiv_id(text: dict[str, str | None], *, own_id: bool) -> str | None:
    if stated := text.get("arxiv_id"):
        if number := _NUMBER.fullmatch(stated):  # a spreadsheet saves 0704.0010 as 704.001
            month = number[1].zfill(4)
            stated = f"{month}.{number[2].ljust(5 if month >= '1501' else 4, '0')}"
        if not find_arxiv_id(stated):
            raise UserError(f"{text['arxiv_id']!r:.60} is not an arXiv id")
    for place in (stated, text.get("id") if own_id else None, text.get("url"), text.get("doi")):
        if place and (found := find_arxiv_id(place)):
            return found
    return None
