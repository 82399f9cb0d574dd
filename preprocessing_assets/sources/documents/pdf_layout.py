"""A page's blocks as Markdown, with the order of columns and the headings that the parsers miss."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, starmap
from typing import NamedTuple

_MARGINS = ("header", "footer", "page_number", "page-header", "page-footer")
_NOTES = ("page_footnote", "footnote")
_PARAGRAPH = 100  # bytes: about two lines of a column, in Chinese as in English
_WIDTH_RATIO = 1.5  # the most by which columns differ. A narrower one is a margin with labels or notes
_OPENING = 4  # the letters by which a line is known in a parser's text
_NUMERAL = r"[一二三四五六七八九十]{1,3}"
_NUMBER = rf"(?:{_NUMERAL}、|第(?:{_NUMERAL}|\d+)[章节節] ?|\d\d?(?:\.\d\d?)+\.? (?=[A-Z\u4e00-\u9fff]))"
_NAME = r"[^\W\d][^\n*.,;:!?。，；：！？…|]{1,50}"
_USUAL = (
    "(?i:abstract|introduction|background|methods?|results|discussion|conclusions?|references|acknowledge?ments?)"
    "|摘 ?要|引 ?言|结 ?论|参考文献|致 ?谢"
)
_HEADING_ALONE = re.compile(rf"(?:\*\*)?({_NUMBER}{_NAME}|{_USUAL})(?:\*\*)?")
_BOLD_HEADING = re.compile(rf"\*\*({_NUMBER}{_NAME}|\d\d? {_NAME}|{_USUAL})\*\*(?:\s+|$)")


class Block(NamedTuple):
    kind: str  # as the parser names it
    markdown: str
    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0


class HeadingLine(NamedTuple):
    text: str
    below: str  # the line under it


def heading_lines(text: str) -> list[HeadingLine]:
    """The lines of a page's text layer that read like a numbered or usual heading, above a longer line."""
    lines = starmap(HeadingLine, pairwise(line.strip() for line in text.split("\n")))
    return [line for line in lines if len(line.text) < 0.8 * len(line.below) and _HEADING_ALONE.fullmatch(line.text)]


def page_markdown(blocks: list[Block], margins: set[str], headings: Sequence[HeadingLine] = ()) -> str:
    """`margins` holds the running heads and feet already met, which are kept only once. `headings` are such lines."""
    kept = []
    for block in _by_column(blocks):
        if block.kind in _MARGINS:
            words = re.sub(r"[\W\d]+", "", block.markdown)
            if not words or words in margins or (block.kind == "page_number" and len(words) < 5):
                continue
            margins.add(words)
        if block.markdown:
            kept.append(block)
    return "\n\n".join(_with_headings(kept, headings))


def _by_column(blocks: list[Block]) -> Iterator[Block]:
    """Each column from top to bottom. The parsers read across the page where two columns' headings stand level."""
    columns = _columns(blocks)

    def column_of(block: Block) -> int:
        touched = [n for n, (left, right) in enumerate(columns) if block.left < right and left < block.right]
        return touched[0] if len(touched) == 1 and not is_across(block) else -1

    def is_across(block: Block) -> bool:
        """A heading with nothing beside it stands above all columns, however short it is."""
        beside = (
            other for other in blocks if other is not block and other.top < block.bottom and block.top < other.bottom
        )
        return block.kind in (*_MARGINS, *_NOTES) or (block.markdown.startswith("#") and not any(beside))

    for _, band in groupby(blocks, lambda block: column_of(block) < 0):  # what spans the columns stays in its place
        yield from sorted(band, key=column_of)


def _columns(blocks: list[Block]) -> list[tuple[float, float]]:
    """The edges of the columns that the page's paragraphs stand in."""
    paragraphs = [(block.left, block.right) for block in blocks if _is_paragraph(block)]
    half = (max(block.right for block in blocks) - min(block.left for block in blocks)) / 2 if blocks else 0
    columns: list[tuple[float, float]] = []
    for left, right in sorted(edges for edges in paragraphs if edges[1] - edges[0] < 1.1 * half):
        if columns and left < columns[-1][1]:
            columns[-1] = columns[-1][0], max(right, columns[-1][1])
        else:
            columns.append((left, right))
    widths = [right - left for left, right in columns]
    return columns if len(columns) > 1 and max(widths) < _WIDTH_RATIO * min(widths) else []


def _with_headings(blocks: list[Block], headings: Sequence[HeadingLine]) -> Iterator[str]:
    """A parser may give a heading as text above a paragraph, or as that paragraph's opening, in bold or not."""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        text = block.markdown
        found = _BOLD_HEADING.match(text)
        if following and _is_paragraph(following):
            found = found or _HEADING_ALONE.fullmatch(text)
        for heading in headings if _is_paragraph(block) else ():
            found = found or _opens_with(text, heading)
        yield f"## {found[1]}\n\n{text[found.end() :]}".strip() if found and block.kind == "text" else text


def _opens_with(paragraph: str, heading: HeadingLine) -> re.Match[str] | None:
    """The next line must follow, or a paragraph like "Results show that" would lose its first word to a heading."""
    letters = re.findall(r"[^\W_]", heading.below)[:_OPENING]
    below = "".join(rf"[\W_]*{letter}" for letter in letters)
    return re.match(rf"({re.escape(heading.text)})\s*(?={below})", paragraph)


def _is_paragraph(block: Block) -> bool:
    return block.kind == "text" and len(block.markdown.encode(errors="replace")) >= _PARAGRAPH
