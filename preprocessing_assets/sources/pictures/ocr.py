"""Read the text in a picture, in reading order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from PIL.Image import Image

SIDE = 1600  # a page of this many pixels squared is A4 at about 160 dpi
_PROSE_WIDTH = 8  # in line heights; a table's cells and notes in the margin are narrower


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    confident: bool = True

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def height(self) -> float:
        return self.bottom - self.top


def read_text(image: Image) -> str:
    lines = list(_find_lines(image))
    tall = _length(line for line in lines if line.height > line.right - line.left) > _length(lines) / 2
    confident = _length(line for line in lines if line.confident)
    doubtful = confident < _length(lines) / 2
    # The engine reads tall lines downwards, and is unsure of what it meets upside down.
    if turn := 90 * tall + 180 * doubtful:
        turned = list(_find_lines(image.rotate(turn, expand=True)))
        if _length(line for line in turned if line.confident) > confident * (1 if doubtful else 0.8):
            lines = turned
    return arrange(lines)


def arrange(lines: list[Line]) -> str:
    """The lines as paragraphs, column by column."""
    return "\n\n".join(_paragraphs(column) for column in _columns(lines) if column)


def _length(lines: Iterable[Line]) -> int:
    return sum(len(line.text) for line in lines)


@cache
def _engine() -> Any:
    import onnxruntime
    from rapidocr import RapidOCR

    gpu = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
    # The classifier that looks for upside-down lines turns good English ones over.
    try:
        return RapidOCR(params={"Global.use_cls": False, "EngineConfig.onnxruntime.use_cuda": gpu})
    except Exception as error:  # report it as a broken installation, so that the picture is not rejected
        raise ImportError(f"the OCR engine cannot be loaded: {error}") from error


def _find_lines(image: Image) -> Iterator[Line]:
    """The engine would shrink a long screenshot past reading, so that goes in overlapping slices."""
    if min(image.size) < 16:
        return
    step, overlap = max(2 * image.width, SIDE), 100
    for start in range(0, image.height, step):
        top = max(0, start - overlap)
        found = _engine()(image.crop((0, top, image.width, min(image.height, start + step + overlap))))
        for index, text in enumerate(getattr(found, "txts", None) or ()):
            corners = found.boxes[index] + (0, top)
            (left, high), (right, low) = corners.min(axis=0), corners.max(axis=0)
            line = Line(text, left, high, right, low, confident=found.scores[index] > 0.9)
            if start <= line.middle < start + step:
                yield line


def _columns(lines: list[Line]) -> Iterator[list[Line]]:
    gutter = _gutter(lines)
    if gutter is None:
        yield lines
        return
    if not any(line.left < gutter < line.right for line in lines):
        yield from _columns([line for line in lines if line.right <= gutter])
        yield from _columns([line for line in lines if line.right > gutter])
        return
    # Lines across the gutter, such as titles, cut the page into bands.
    band: list[Line] = []
    across = False
    for line in sorted(lines, key=lambda line: line.middle):
        if (line.left < gutter < line.right) != across:
            yield from _columns(band)
            band, across = [], not across
        band.append(line)
    yield from _columns(band)


def _gutter(lines: list[Line]) -> float | None:
    """Of the places with prose on both sides, the one that the fewest lines cross."""
    prose = [line for line in lines if line.right - line.left > _PROSE_WIDTH * line.height]
    if len(prose) < 6:
        return None
    first, last = sorted(line.right for line in prose)[2], sorted(line.left for line in prose)[-3]
    places = [line.right for line in lines if first <= line.right <= last]
    return min(places, key=lambda x: sum(line.left < x < line.right for line in lines), default=None)


def _rows(lines: list[Line]) -> Iterator[Line]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.middle):
        if rows and line.middle < rows[-1][0].bottom:
            rows[-1].append(line)
        else:
            rows.append([line])
    for row in rows:
        row.sort(key=lambda line: line.left)
        yield Line("\t".join(line.text for line in row), row[0].left, row[-1].top, row[-1].right, row[-1].bottom)


def _paragraphs(lines: list[Line]) -> str:
    rows = list(_rows(lines))
    edge = sorted(row.right for row in rows)[len(rows) * 3 // 4]  # not the widest, which may be a note in the margin
    parts = [rows[0].text]
    for above, row in pairwise(rows):
        full = above.right > edge - 2 * above.height and above.right - above.left > _PROSE_WIDTH * above.height
        if row.top - above.bottom > above.height:
            parts.append("\n\n")
        elif not full or above.text.count("\t") > 1:  # a row of cells
            parts.append("\n")
        elif above.text.endswith("-") and row.text[:1].islower():
            parts[-1] = parts[-1][:-1]
        elif min(above.text[-1:], row.text[:1]) < "\u2e80":  # Chinese wraps with no space
            parts.append(" ")
        parts.append(row.text)
    return "".join(parts)
