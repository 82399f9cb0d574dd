"""Read a table of records: CSV, TSV or a workbook. Each row is a record, under the names in the header."""

import re
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.fields.names import kinds_named
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import OLE_SIGNATURE, first_bytes, open_text, read_text
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.formats.paragraphs import element_text, parse_html
from preprocessing_assets.sources.readers.formats.workbooks import Sheet, read_sheets
from preprocessing_assets.sources.readers.tables import (
    ABOVE_HEADER,
    HEADER_WITHIN,
    MAX_CHARACTERS,
    Table,
    csv_table,
    named_rows,
    rows_above,
)
from resources.errors import UserError
from resources.workers import run

_NO_HEADER = (
    f"none of its first {HEADER_WITHIN} rows is a header. Name the columns id, text, time and so on, "
    "or map their names under `fields` in config.yaml"
)
_NO_RECORDS = "it seems to hold notes or totals: it has few long texts, and no column for an id, title, text or URL"
TOTALS = "this seems to be a row of totals. If it is a record, give it an id or a time"
# How the rejects of totals, notes and titles end. Whoever counted the table's records may have left these out.
DOUBTFUL = (TOTALS, _NO_RECORDS, ABOVE_HEADER)
_NOT_A_NAME = re.compile(r"\d[\d/.:-]{4}|https?://|.{100}", re.S)
_NULLS = frozenset(("NA", "NaN", "NULL", "\\N"))  # as R, pandas and databases write an empty cell
_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'(\d+)""")  # how an id is kept from a spreadsheet's rounding
_HTML_TABLE = re.compile(rb"\s*+<(?=.*<table)", re.I | re.S)
_RECORD_FIELDS = {"id", "comment_id", "title", "body", "url"}
_PROSE = 40  # characters; a sheet with no longer cell in a row of several holds no texts
_DAY_ZERO = datetime(1899, 12, 30)
_FLOAT = re.compile(r"\d+\.0")
_DAY_NUMBER = re.compile(r"\d{5}(?:\.\d+)?")
_FIGURE = re.compile(r"[-+$€£¥￥]?[\d., ]*[%条條篇]?|[-—/]")
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|average|count|[合总總小共][计計]|总数|總數|[汇匯][总總]|求和|平均值?|共(?= ?\d))"
    r"[:： ]*(?:\d[\d,]* ?(?:[条條篇]|rows|records|posts|articles)?)?",
    re.I,
)
_EVERYDAY_LABEL = re.compile("sum|average|count|平均", re.I)  # these may be a whole review, or its rating
_DAY_NUMBERS = range(25_570, 73_051)  # 1970 to 2099


def is_table(path: Path) -> bool:
    """Whether a text file is a table, as Excel's "Unicode Text" is."""
    try:
        with open_text(path) as stream:
            lines = stream.read(10_000).split("\n")[:HEADER_WITHIN]
    except UserError:
        return True  # so that the reader rejects it with this cause
    return any(_header_score(set(), line.split("\t")) > 1 for line in lines)


def read_spreadsheet(path: Path, origin: Origin) -> Entries:
    """The content decides how, since programs save text and HTML as .xls, and people rename workbooks to .csv."""
    mapped = {name for names in origin.fields.values() for name in names}
    start = first_bytes(path)
    if start.startswith((b"PK\3\4", OLE_SIGNATURE)):
        entries = _read_sheets(run(origin.parse_seconds, read_sheets, path.absolute()), mapped)
    elif _HTML_TABLE.match(start):
        entries = _read_sheets([_html_table(read_text(path, MAX_CHARACTERS))], mapped)
    else:
        entries = _read_csv(path, mapped) if start.strip() else iter(())
    yield next(entries, Entry(None, "the table has no rows"))
    yield from entries


def _read_csv(path: Path, mapped: set[str]) -> Entries:
    with open_text(path) as stream:
        if not (table := csv_table(stream, partial(_header_score, mapped))):
            raise UserError(_NO_HEADER)
        yield from _records(table, mapped)


def _read_sheets(sheets: list[Sheet], mapped: set[str]) -> Entries:
    """A sheet of notes or totals is one reject, if another sheet has records."""
    wanted = [sheet.name for sheet in sheets if _has_records(sheet, mapped)] or [sheet.name for sheet in sheets[:1]]
    for sheet in sheets:
        name = sheet.name if len(sheets) > 1 else ""
        if sheet.name not in wanted:
            if sheet.rows:
                yield Entry(None, _NO_RECORDS, name)
            continue
        try:
            if (header := _find_header(sheet, mapped)) is None:
                raise UserError(_NO_HEADER)
            for line, record, _ in _records(_linked_rows(sheet, header), mapped):
                yield Entry(line, record, name)
        except UserError as error:
            yield Entry(None, str(error), name)


def _has_records(sheet: Sheet, mapped: set[str]) -> bool:
    if (header := _find_header(sheet, mapped)) is not None:
        names = _names(sheet.rows[header][1])
        if mapped.intersection(names) or _RECORD_FIELDS & kinds_named(names):
            return True
    texts = ([str(cell) for cell in cells if cell != ""] for _, cells in sheet.rows)
    return sum(len(row) > 1 and max(map(len, row)) > _PROSE for row in texts) > len(sheet.rows) / 3


def _find_header(sheet: Sheet, mapped: set[str]) -> int | None:
    scores = [_header_score(mapped, _names(cells)) for _, cells in sheet.rows[:HEADER_WITHIN]]
    return scores.index(max(scores)) if max(scores, default=0) > 0 else None


def _header_score(mapped: set[str], cells: list[str]) -> int:
    """How many fields the cells name. A long number, a date or a URL counts against them: a data row has those."""
    return (
        len(kinds_named(cells)) + len(mapped.intersection(cells)) - sum(bool(_NOT_A_NAME.match(cell)) for cell in cells)
    )


def _names(cells: list[Any]) -> list[str]:
    return [" ".join(str(cell).split()) for cell in cells]


def _linked_rows(sheet: Sheet, header: int) -> Table:
    """The rows from the header on, with the address behind a URL or a title that is a link."""
    line, names = sheet.rows[header][0], _names(sheet.rows[header][1])
    kinds = [kinds_named([name]) for name in names]
    urls, titles = ([n for n, own in enumerate(kinds) if kind in own] for kind in ("url", "title"))
    yield line, names if urls else [*names, "url"]
    yield from rows_above(names, ((line, _names(cells)) for line, cells in sheet.rows[:header]))
    for line, cells in sheet.rows[header + 1 :]:
        for column in urls:
            cells[column] = sheet.links.get((line, column), cells[column])
        link = [sheet.links[line, column] for column in titles if not urls and (line, column) in sheet.links]
        if cells != names:
            yield line, cells + link[:1]


def _records(table: Table, mapped: set[str]) -> Entries:
    header = next(table)
    # Mappers know an exporter by its columns, also in a row where these are empty.
    empty = dict.fromkeys(filter(None, _names(list(header[1]))))
    keys = {name for name in empty if name in mapped or _number_kinds(name)}
    for line, row in named_rows(chain([header], table), str, lambda name: name in mapped or bool(kinds_named([name]))):
        if isinstance(row, str):
            yield Entry(line, row)
            continue
        record = {name: _value(name, cell) for name, cell in row.items() if cell not in _NULLS}
        if record:
            yield Entry(line, TOTALS if _is_total(record, keys) else empty | record)


def _is_total(row: dict[str, Any], keys: set[str]) -> bool:
    """Whether the row is a label such as "Total" with figures.

    `keys` are the table's columns that may hold an id or a time, which a post of that one word would have.
    """
    labels = [cell for cell in row.values() if isinstance(cell, str) and _TOTAL.fullmatch(cell)]
    if not labels or (not keys and all(map(_EVERYDAY_LABEL.match, labels))):
        return False
    others = {name: cell for name, cell in row.items() if cell not in labels}
    has_figure = bool(others) or any(map(str.isdecimal, "".join(labels)))
    return has_figure and keys.isdisjoint(others) and all(_FIGURE.fullmatch(str(cell)) for cell in others.values())


def _value(name: str, cell: Any) -> Any:
    """Undo what spreadsheets do to ids and times: 7 becomes 7.0 or ="7", and a time becomes a number of days."""
    if not (kinds := _number_kinds(name)):
        return cell
    if isinstance(cell, str) and (guarded := _KEPT_AS_TEXT.fullmatch(cell)):
        return guarded[1] or guarded[2]
    if kinds & {"time", "edited"}:
        is_day = _DAY_NUMBER.fullmatch(str(cell)) and int(days := Decimal(cell)) in _DAY_NUMBERS
        return (_DAY_ZERO + timedelta(seconds=round(days * 86400))).isoformat() if is_day else cell
    return Decimal(cell) if isinstance(cell, str) and _FLOAT.fullmatch(cell) else cell


@lru_cache(maxsize=1024)
def _number_kinds(name: str) -> set[str]:
    kinds = kinds_named([name]) & {"id", "comment_id", "thread", "reply", "retweet", "quote", "time", "edited"}
    return kinds or ({"id"} if name.lower().endswith("id") else set())


def _html_table(text: str) -> Sheet:
    rows = [[element_text(cell).strip() for cell in row.xpath("td|th")] for row in parse_html(text).iter("tr")]
    width = max(map(len, rows), default=0)
    return Sheet("", [(line, row + [""] * (width - len(row))) for line, row in enumerate(rows, 1)])
