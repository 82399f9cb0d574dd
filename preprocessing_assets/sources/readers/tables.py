"""Find the header of a CSV or TSV table as a spreadsheet saves it, and read the rows below."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.readers.decoding import read_text
from preprocessing_assets.sources.readers.json_stream import MAX_RECORD, TOO_LONG
from resources.errors import UserError

MAX_CHARACTERS = 50_000_000  # of a table that is read whole
HEADER_WITHIN = 50  # lines; a title or notes may stand above it
ABOVE_HEADER = "this row looks like a record, but stands above the header"
_SEPARATORS = ",;\t|，；^~¦\x01\x1f"
_NO_SEPARATOR = "\x1e"  # for a table of one column
_STATED_SEPARATOR = re.compile(r'"?sep=([^"\s]|\t)', re.I)  # Excel's first line
_ONE_QUOTATION = re.compile('"[^"]*"')
_MAX_READ_AGAIN = 10  # lines of one row, among those that an open quotation above it had taken in
_UNCLOSED = "a quotation does not end"

csv.field_size_limit(MAX_RECORD)  # the default is shorter than a long article

# Each row has its line and its cells or, as a string, the reason why it cannot be read.
type Cells = list[Any] | str
type Table = Iterator[tuple[int, Cells]]
type Rows = Iterator[tuple[int, dict[str, Any] | str]]  # with only the cells that are not empty


def read_table(
    path: Path, column: Callable[[str], str], is_header: Callable[[set[str]], bool], header: str
) -> Iterator[tuple[int, dict[str, str]]]:
    """The lines and rows of a table that a user wrote. Any fault raises UserError. `header` is an example of one."""
    try:
        text = read_text(path, MAX_CHARACTERS)
        if damage := re.search("[\0\ufffd]", text):
            line = text.count("\n", 0, damage.start()) + 1
            raise UserError(f"line {line}: this is not readable text. Save the table as CSV in UTF-8")
        if not (rows := table_rows(io.StringIO(text), column, is_header)):
            raise UserError(f"it has no header. Its first line should be: {header}")
        for line, row in rows:
            if isinstance(row, str):
                raise UserError(f"line {line}: {row}")
            if row:
                yield line, row
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}.") from None


def table_rows(
    lines: Iterable[str], column: Callable[[str], str], is_header: Callable[[set[str]], bool]
) -> Rows | None:
    """The rows below the first line whose columns pass `is_header`, or None if no line does.

    `column` gives the key for a cell of the header, or "" to leave that column out. A quotation that does not end
    raises UserError.
    """

    def whole(table: Table) -> Table:
        for line, cells in table:
            if cells == _UNCLOSED:
                raise UserError(f"line {line}: {cells}")
            yield line, cells

    table = csv_table(lines, lambda names: is_header(set(map(column, names))))
    return named_rows(whole(table), column) if table else None


def named_rows(table: Table, column: Callable[[str], str], is_used: Callable[[str], bool] = bool) -> Rows:
    """The rows below a table's first, under its names. Two columns may share a name only if it is not used."""
    line, header = next(table)
    columns = [column(" ".join(name.split())) for name in header]
    if twice := next((name for name, count in Counter(columns).items() if count > 1 and name and is_used(name)), None):
        raise UserError(f"line {line}: the column {twice!r} is there twice")
    for line, cells in table:
        if isinstance(cells, str):
            yield line, cells
        elif any(cells) and cells != header:
            yield line, {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell != ""}


def csv_table(lines: Iterable[str], header_score: Callable[[list[str]], int]) -> Table | None:
    """The rows from the header on. The header is the first line, split at any separator, with the best score over 0."""
    rest = iter(lines)
    start = list(islice(rest, HEADER_WITHIN))
    stated = _STATED_SEPARATOR.match("".join(start[:1]))
    best, found = 0, None
    for number, line in enumerate(start):
        for separator in stated[1] if stated else [mark for mark in _SEPARATORS if mark in line] or _NO_SEPARATOR:
            if (score := header_score(_cells_of(line, separator))) > best:
                best, found = score, (number, separator)
    if not found:
        return None
    number, separator = found
    table = _rows(chain(start[number:], rest), number + 1, separator)
    header = start[number]
    # A title has a space after each comma. A record has that only if the header does.
    is_spaced = _is_spaced(header, separator)
    lines_above = (pair for pair in enumerate(start[:number], 1) if is_spaced or not _is_spaced(pair[1], separator))
    above = ((line, _cells_of(text, separator)) for line, text in lines_above)
    return chain(islice(table, 1), rows_above(_cells_of(header, separator), above), table)


def _is_spaced(line: str, separator: str) -> bool:
    return line.count(f"{separator} ") == line.count(separator) > 0


def rows_above(header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Table:
    """The rows above the header that may be records. A title or a note, as in "Query,ferry", fills fewer columns."""
    width = sum(map(bool, header))
    for line, cells in rows:
        if sum(map(bool, cells)) >= width and (width > 2 or "".join(cells[:1]).isdecimal()):
            yield line, ABOVE_HEADER


def _cells_of(line: str, separator: str) -> list[str]:
    return _tidy(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []))


def _rows(lines: Iterator[str], line: int, separator: str) -> Table:
    """After a quotation that does not end, reading goes on at the next line."""
    waiting: deque[str] = deque()
    taken: list[str] = []  # the lines of the present row

    def next_line() -> str:
        if waiting and len(taken) > _MAX_READ_AGAIN:  # it would fail where the last did, and take as long each time
            raise csv.Error
        taken.append(waiting.popleft() if waiting else next(lines))
        return taken[-1]

    width = 0
    while True:
        taken.clear()
        cells: Cells | None
        try:
            cells = next(
                csv.reader(iter(next_line, None), delimiter=separator, skipinitialspace=True, strict=True), None
            )
            if separator == "\t" and len(taken) > 1 and all(_is_numbered_row(part, width) for part in taken):
                raise csv.Error  # the quotation marks that join these rows are text
        except csv.Error:
            cells, used = _misquoted(taken, separator, width)
            waiting.extendleft(reversed(taken[used:]))
            del taken[used:]
        if cells is None:
            return
        if isinstance(cells, list):
            cells = _tidy(cells)
            if any(cells[(width := width or len(cells)) :]):
                cells = f"there are more cells than columns; a cell with {separator!r} in it needs quotes"
            elif len(taken) > 1 and len(cells) < width and _holds_row(taken[1:], separator, width):
                cells = _UNCLOSED
                waiting.extendleft(reversed(taken[1:]))
                del taken[1:]
        elif not width:
            raise UserError(f"line {line}: {cells}")
        yield line, cells
        line += len(taken)


def _misquoted(lines: list[str], separator: str, width: int) -> tuple[Cells, int]:
    """Read a row whose quotation marks break CSV's rules. Returns its cells, and how many of the lines it has."""
    if sum(map(len, lines)) > MAX_RECORD:
        return f"{TOO_LONG}, or {_UNCLOSED}", 1
    options: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True}
    if '\\"' in lines[-1]:  # MySQL and Spark escape a quotation mark with a backslash
        with suppress(csv.Error):
            reader = csv.reader(lines, escapechar="\\", strict=True, **options)
            return next(reader), reader.line_num
    # Many programs quote nothing, so a text that starts with a quotation only looks like a quoted cell.
    bare = [cell.strip() for cell in lines[0].split(separator)]
    if len(bare) == width and (separator == "\t" or lines[0].count('"') % 2 == 0):
        return [cell[1:-1] if _ONE_QUOTATION.fullmatch(cell) else cell for cell in bare], 1
    if not _holds_row(lines[1:], separator, width) and "".join(lines).count('"') % 2 == 0:
        cells = next(csv.reader(lines, **options))
        return cells, len(lines)
    return _UNCLOSED, 1


def _is_numbered_row(line: str, width: int) -> bool:
    """Many programs write TSV with no quoting, and a text seldom has a tab."""
    cells = line.split("\t")
    return len(cells) == width > 1 and cells[0].isdecimal()


def _holds_row(lines: list[str], separator: str, width: int) -> bool:
    return any(line.count(separator) >= width - 1 for line in lines)


def _tidy(cells: list[str]) -> list[str]:
    return [cell.strip().strip("\x1a\ufeff\0") for cell in cells]
