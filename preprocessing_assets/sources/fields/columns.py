"""Turn a table that was saved by columns back into its rows."""

from collections.abc import Callable
from itertools import chain, takewhile
from typing import Any

from preprocessing_assets.sources.fields.names import Record, find_fields, text_of


def rows_from_columns(table: Record, is_record: Callable[[Record], bool]) -> list[Record]:
    """The rows of {"id": [7, 8], "text": [...]}, or of pandas' default or split form. Anything else has none."""
    if "columns" not in table and not isinstance(next(iter(table.values()), None), (list, dict)):
        return []
    rows = _split_rows(table) or _column_rows(table)
    return rows if any(map(is_record, rows)) else []


def why_not_one_record(record: Record) -> str:
    """The reason to reject an object that looks like a broken table by columns, or "" for an ordinary record."""
    found = {kind: _cells(values[0]) for kind, values in find_fields(record).items()}
    if not any(found.get(kind) for kind in ("body", "other_body", "title")):
        return ""
    texts = found.get("body", {}).values()
    if len(record) == 1 and len(texts) > 1 and all(isinstance(text, str) for text in texts):
        return "its only field may list several records or the paragraphs of one; add an id for each record"
    names = [found[kind] for kind in (("id",) if "id" in found else ("title", "url")) if kind in found]
    if names and all(len(cells) > 1 for cells in names):
        for name, column in record.items():
            if _cells(column).keys() != names[0].keys():
                return (
                    f"it looks like a table saved by columns, but {name!r:.50} does not hold one value for each of its "
                    f"{len(names[0]):,} rows; save it with one object for each record"
                )
    return ""


def _split_rows(table: Record) -> list[Record]:
    match table:
        case {"columns": list(names), "data": list(rows)}:
            if all(isinstance(row, list) and len(row) == len(names) for row in rows):
                return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    return []


def _column_rows(table: Record) -> list[Record]:
    if not (columns := list(takewhile(bool, map(_cells, table.values())))) or len(columns) < len(table):
        return []
    index = dict.fromkeys(chain.from_iterable(columns))
    # Without row numbers, require several columns of equal length: anything less may be the parts of one record.
    numbered = all(isinstance(row, str) and row.isdecimal() for row in index)
    if not numbered and (len(columns) == 1 or any(len(cells) < len(index) for cells in columns)):
        return []
    return [{name: cells.get(row) for name, cells in zip(table, columns, strict=True)} for row in index]


def _cells(column: Any) -> dict[Any, Any]:
    """The values by row. An object that is a record, or one text in several forms or languages, is no column."""
    if isinstance(column, list):
        return dict(enumerate(column))
    return column if isinstance(column, dict) and not text_of(column) and not find_fields(column) else {}
