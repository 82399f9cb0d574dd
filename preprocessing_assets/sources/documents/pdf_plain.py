"""Find the headings, paragraphs and running heads of a simple page in its text layer, with no layout model."""

import re
from collections import Counter
from itertools import pairwise
from typing import TypedDict

from preprocessing_assets.sources.documents.pdf_layout import Block

_MAX_CELLS = 3  # pieces of text beside the one before them. More of them are likely a table without rules
_MARGIN = 0.07  # of the page's height
_HEADING_SIZE = 1.15  # times that of most of the page's text
_SHORT = 120  # characters; a heading or a running head has no more
_FULL_LINE = 0.8  # of its block's width. A shorter line was ended on purpose, as in a list
_WRAP = "\r"  # marks the end of a full line
_BROKEN_WORD = re.compile(f"(?<=[a-z])-{_WRAP}(?=[a-z])")

type Box = tuple[float, float, float, float]  # left, top, right, bottom


# These three are as PyMuPDF gives them.
class Span(TypedDict):
    text: str
    size: float


class Line(TypedDict):
    spans: list[Span]
    bbox: Box


class TextBlock(TypedDict):
    lines: list[Line]
    bbox: Box


def plain_blocks(blocks: list[TextBlock], height: float) -> list[Block]:
    """The page's blocks, or none if it may hold a table."""
    lines = [line for block in blocks for line in block["lines"]]
    if not lines or sum(_is_beside(*pair) for pair in pairwise(lines)) > _MAX_CELLS:
        return []
    body_size = _size(lines)
    return [_block(block, height, body_size) for block in blocks]


def _block(block: TextBlock, height: float, body_size: float) -> Block:
    text, (_, top, _, bottom) = _text(block), block["bbox"]
    if len(text) <= _SHORT and (bottom < _MARGIN * height or top > (1 - _MARGIN) * height):
        return Block("header", text, *block["bbox"])
    if 0 < len(text) <= _SHORT and _size(block["lines"]) > _HEADING_SIZE * body_size:
        return Block("title", f"## {' '.join(text.split())}", *block["bbox"])
    return Block("text", text, *block["bbox"])


def _text(block: TextBlock) -> str:
    left, _, right, _ = block["bbox"]
    parts = []
    for line in block["lines"]:
        is_full = line["bbox"][2] - left >= _FULL_LINE * (right - left)
        parts += ["".join(span["text"] for span in line["spans"]).strip(), _WRAP if is_full else "\n"]
    return _BROKEN_WORD.sub("", "".join(parts)).replace(f"-{_WRAP}", "-").replace(_WRAP, " ").strip()


def _size(lines: list[Line]) -> float:
    """The size of most of the letters."""
    letters: Counter[float] = Counter()
    for line in lines:
        for span in line["spans"]:
            letters[round(span["size"], 1)] += len(span["text"])
    return max(letters, key=letters.__getitem__, default=0)


def _is_beside(line: Line, following: Line) -> bool:
    _, top, _, bottom = line["bbox"]
    return top < (following["bbox"][1] + following["bbox"][3]) / 2 < bottom
