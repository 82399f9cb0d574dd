"""Find the header of a CSV or TSV table as a spreadsheet saves it, and read the rows below."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from preprocessing_assets.sources.readers.decoding import read_text
from resources.errors import UserError

MAX_CHARACTERS = 50_000_000  # of a table that is read whole
_HEADER_WITHIN = 50  # lines; a title or notes may stand above it
_END = "\ud800"  # appended as a last line, to find an unclosed quotation; decoded text never holds it

# The line, and the cells that are not empty or, as a string, the reason why the row cannot be read.
type Rows = Iterator[tuple[int, dict[str, str] | str]]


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
    hides the rows after it, so it raises UserError.
    """
    rest = iter(lines)
    start = list(islice(rest, _HEADER_WITHIN))
    for number, line in enumerate(start):
        for delimiter in ",;\t|，":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            if is_header({column(cell.strip()) for cell in cells}):
                return _rows(chain(start[number:], rest), number, delimiter, column)
    return None


def _rows(lines: Iterable[str], skipped: int, delimiter: str, column: Callable[[str], str]) -> Rows:
    records = _records(lines, skipped, delimiter)
    line, header = next(records)
    columns = [column(name) for name in header]
    if twice := next((name for name in columns if name and columns.count(name) > 1), None):
        raise UserError(f"line {line}: the column {twice!r} is there twice")
    for line, cells in records:
        if any(cells[len(header) :]):
            yield line, f"there are more cells than columns; a cell with {delimiter!r} in it needs quotes"
        elif 0 < len(cells) < len(header) and _holds_row(cells[-1], delimiter, len(header)):
            raise UserError(f"line {line}: a quotation does not end")
        elif any(cells) and cells != header:
            yield line, {name: cell for name, cell in zip(columns, cells, strict=False) if name and cell}


def _records(lines: Iterable[str], skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(chain(lines, [_END]), delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise UserError(f"line {line}: a quotation does not end")
            yield line, [cell.strip().strip("\x1a") for cell in cells]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"line {line}: a quotation does not end, or a cell is huge ({error})") from None


def _holds_row(cell: str, delimiter: str, width: int) -> bool:
    return any(line.count(delimiter) >= width - 1 for line in cell.split("\n")[1:])
