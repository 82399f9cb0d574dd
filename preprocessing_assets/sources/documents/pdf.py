"""Choose the parser for each page of a PDF: MinerU, else PyMuPDF, and OCR where there is no usable text."""

import re
from collections import deque
from collections.abc import Callable
from importlib.util import find_spec
from itertools import batched
from pathlib import Path

from preprocessing_assets.sources.documents import pdf_parsers
from preprocessing_assets.sources.documents.content import MAX_PICTURES, Content, from_markdown
from preprocessing_assets.sources.documents.pdf_layout import page_markdown
from preprocessing_assets.sources.documents.pdf_parsers import Inspection, Parsed, count_letters
from preprocessing_assets.sources.radicals import without_radicals
from resources.errors import UserError
from resources.workers import in_order, run

PAGES_AT_ONCE = 50  # for one worker: a parser holds them all in memory
# Analysing a page's layout takes 30 times as long as reading its text. Past these, only pages that need it get it.
ANALYSED_PAGES = 200
MAX_OCR_PAGES = 1000
MAX_OCR_FAILURES = 3
# A wrapped line leaves a space inside a Chinese word, and a table of contents leaves rows of dots.
_WRAP = re.compile(" (?<=[\u4e00-\u9fff，。、；] )(?=[\u4e00-\u9fff])")
_LEADER = re.compile(r"\.(?: ?\.){5,}+")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
# Programs fill in the title with a file's name, an address or a placeholder.
_NO_TITLE = re.compile(r"^(?:untitled|doi:|microsoft |powerpoint )|www\.|\.\w{2,4}\s*$", re.I)


def read_pdf(path: Path, seconds: float) -> Content:
    inspection = run(seconds, pdf_parsers.inspect, path)
    parsed = Parsed()
    if inspection.repaired:
        parsed.warnings.append("the PDF is damaged and was repaired, so parts may be missing")
    parsers, reasons = _read_text_pages(path, seconds, inspection, parsed)
    if inspection.scanned:
        _read_scanned_pages(path, seconds, inspection, parsed)
        parsers.append("ocr")
        reasons.append(f"OCR was used for want of usable text on {_page_ranges(inspection.scanned)}.")
    margins: set[str] = set()
    pages = {
        number: _tidy(page_markdown(blocks, margins, inspection.headings.get(number, ())))
        for number, blocks in sorted(parsed.pages.items())
    }
    content = run(seconds, from_markdown, "+".join(dict.fromkeys(parsers)), " ".join(reasons), pages)
    content.title = content.title or (None if _NO_TITLE.search(inspection.title) else _tidy(inspection.title))
    content.author = _tidy(inspection.author)
    content.saved = inspection.saved
    content.pictures = list(dict.fromkeys(parsed.pictures))
    content.warnings = parsed.warnings
    return content


def _read_text_pages(path: Path, seconds: float, inspection: Inspection, parsed: Parsed) -> tuple[list[str], list[str]]:
    """Try each parser on the pages that earlier ones mostly lost. Return the parsers that were used, and why."""
    left = list(inspection.letters)
    parsers, reasons = [], []
    if plain := _read_plain_pages(path, seconds, left[ANALYSED_PAGES:], parsed):
        left = [number for number in left if number not in parsed.pages]
    for parser, name, step in (
        ("mineru", "MinerU", pdf_parsers.with_mineru),
        ("pymupdf", "PyMuPDF", pdf_parsers.with_pymupdf),
        ("pymupdf", "PyMuPDF without layout", pdf_parsers.with_text_layer),
    ):
        if not left:
            break
        if not find_spec(parser):
            reasons.append(f"{name} is not installed.")
            continue
        try:
            result = _read_in_slices(path, seconds, step, left)
        except UserError as error:
            reasons.append(f"{name} failed: {error}.")
            continue
        # A parser may drop running heads, so a page may fall short by their length.
        good = [n for n in left if _letters_on(result, n) >= max(1, inspection.letters[n] / 2 - 50)]
        reasons.append(f"{name} read {_page_ranges(good)}." if good else f"{name} returned nothing usable.")
        if good:
            parsers.append(parser)
            _add(parsed, result, good)
            left = [number for number in left if number not in parsed.pages]
    if plain:
        parsers.append("pymupdf")
        reasons.append(f"PyMuPDF read the plain text of {_page_ranges(plain)}.")
    if left:
        parsed.warnings.append(f"no parser could read {_page_ranges(left)}")
    return parsers, reasons


def _read_plain_pages(path: Path, seconds: float, pages: list[int], parsed: Parsed) -> list[int]:
    """Read those of the pages that have no table or picture, and return their numbers."""
    try:
        result = _read_in_slices(path, seconds, pdf_parsers.with_plain_text, pages)
    except UserError:  # the other parsers get the pages, and report what is wrong with them
        return []
    _add(parsed, result, list(result.pages))
    return list(result.pages)


def _read_in_slices(path: Path, seconds: float, step: Callable[[Path, list[int]], Parsed], pages: list[int]) -> Parsed:
    whole = Parsed()
    for result in in_order(
        lambda some: run(seconds, step, path, list(some)), batched(pages, PAGES_AT_ONCE, strict=False)
    ):
        _add(whole, result, list(result.pages))
    return whole


def _read_scanned_pages(path: Path, seconds: float, inspection: Inspection, parsed: Parsed) -> None:
    """Page by page, so that a long scan is not held to one page's time limit."""

    def read(number: int) -> Parsed:
        try:
            return run(seconds, pdf_parsers.with_ocr, path, number)
        except UserError as error:
            return Parsed(warnings=[f"OCR failed on page {number}: {error}"])

    left, failures = deque(inspection.scanned), 0
    for result in in_order(read, inspection.scanned[:MAX_OCR_PAGES]):
        least = inspection.letters.get(left.popleft(), 0)
        _add(parsed, result, [number for number in result.pages if _letters_on(result, number) > least])
        failures += not result.pages
        if failures == MAX_OCR_FAILURES:
            break
    if left:
        limits = f"{MAX_OCR_PAGES} pages or {MAX_OCR_FAILURES} failures"
        parsed.warnings.append(f"OCR stops after {limits}, and left {_page_ranges(list(left))} unread")


def _letters_on(parsed: Parsed, page: int) -> int:
    return sum(count_letters(block.markdown) for block in parsed.pages.get(page, ()))


def _add(parsed: Parsed, result: Parsed, pages: list[int]) -> None:
    parsed.pages |= {number: result.pages[number] for number in pages}
    parsed.pictures += result.pictures[: MAX_PICTURES - len(parsed.pictures)]
    parsed.warnings += result.warnings


def _tidy(markdown: str) -> str:
    return _LEADER.sub("…", _WRAP.sub("", without_radicals(markdown).replace("<br>", " "))).translate(_LIGATURES)


def _page_ranges(pages: list[int]) -> str:
    """Such as "pages 1-3, 7"."""
    known = set(pages)
    firsts, lasts = ([page for page in pages if page + step not in known] for step in (-1, 1))
    ranges = (str(first) if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True))
    return f"{'page' if len(pages) == 1 else 'pages'} {', '.join(ranges)}"
