"""Take the cells out of an Excel or OpenDocument workbook. It runs in a worker, as each sheet is loaded whole."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from preprocessing_assets.sources.readers.formats.entries import as_json
from resources.errors import UserError

MAX_EXPANDED_BYTES = 1 << 30
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merge(NamedTuple):
    """Cells that are merged downward, counted from 0."""

    top: int
    bottom: int
    column: int


@dataclass(slots=True)
class Sheet:
    name: str
    rows: list[tuple[int, list[Any]]]  # those that are not empty, each with its number and all of one width
    links: dict[tuple[int, int], str] = field(default_factory=dict)  # by row number and column index


def read_sheets(path: Path) -> list[Sheet]:
    """The sheets that are not empty."""
    from python_calamine import CalamineError, PasswordError, SheetTypeEnum, load_workbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as package:
            if sum(part.file_size for part in package.infolist()) > MAX_EXPANDED_BYTES:
                raise UserError(f"the workbook expands to more than {MAX_EXPANDED_BYTES >> 20} MB; save it as CSV")
    try:
        with path.open("rb") as stream, load_workbook(stream) as book:  # given a path, it would go by the suffix
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            merges = _opendocument_merges(path)
            return [sheet for name in names if (sheet := _sheet(book, name, merges.get(name, []))).rows]
    except PasswordError:
        raise UserError("the workbook is encrypted; save a copy without the password") from None
    except CalamineError as error:
        raise UserError(f"the file is damaged or encrypted, or is no workbook ({error!s:.100})") from None


def _sheet(book: Any, name: str, merges: list[Merge]) -> Sheet:
    from python_calamine import HyperlinksNotSupported, MergedCellsNotSupported

    # calamine gives the links of only .xlsx, and no merged cells of .ods.
    for has_merges, has_links in ((True, True), (True, False), (False, False)):
        with suppress(HyperlinksNotSupported, MergedCellsNotSupported):
            found = book.get_sheet_by_name(name, load_merged_cells=has_merges, load_hyperlinks=has_links)
            break
    rows = found.to_python(skip_empty_area=False)
    if has_merges:
        merges = [Merge(top, bottom, column) for (top, column), (bottom, _) in found.merged_cell_ranges]
    for top, bottom, column in merges:  # a cell merged downward stands for each row
        for row in rows[top + 1 : bottom + 1]:
            if any(row) and column < len(row):
                row[column] = rows[top][column]
    sheet = Sheet(name, [(line, list(map(_cell, row))) for line, row in enumerate(rows, 1) if any(row)])
    if has_links:
        for link in found.hyperlinks:
            if link.target and link.target.startswith("http"):
                (row, column), fragment = link.range[0], f"#{link.location}" if link.location else ""
                sheet.links[row + 1, column] = link.target + fragment
    return sheet


def _opendocument_merges(path: Path) -> dict[str, list[Merge]]:
    """By sheet. A workbook in another format has none."""
    from lxml import etree

    merges: dict[str, list[Merge]] = {}
    if not zipfile.is_zipfile(path) or not (content := zipfile.Path(path, "content.xml")).exists():
        return merges
    own: list[Merge] = []
    top = 0
    with content.open("rb") as stream:
        tags = f"{_TABLE}table", f"{_TABLE}table-row"
        for _, node in etree.iterparse(stream, tag=tags, resolve_entities=False, huge_tree=True, recover=True):
            if node.tag == tags[0]:
                merges[node.get(f"{_TABLE}name")], own, top = own, [], 0
                continue
            column = 0
            for cell in node:
                if (height := _count(cell, "rows-spanned")) > 1:
                    own.append(Merge(top, top + height - 1, column))
                column += _count(cell, "columns-repeated")
            top += _count(node, "rows-repeated")
            node.clear()
    return merges


def _count(node: Any, what: str) -> int:
    number = node.get(f"{_TABLE}number-{what}") or ""
    return int(number) if number.isdecimal() else 1


def _cell(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else as_json(value)
