"""Cutting a source's text into spans that keep to one page and one section."""

import re
from bisect import bisect, bisect_left
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa
from semantic_text_splitter import TextSplitter

from resources.mysql.schema import T_Source

type Outline = Sequence[Sequence[Any]]  # offset, page and section, at each change of either
# The splitter's time grows faster than its input, so it gets a very long section in pieces of this many characters.
PIECE = 20_000
PART_BYTES = 600  # about a passage, in Chinese as in English
TEXTS = sa.select(
    *T_Source.c["number", "source_id", "content", "tweet_topic"], T_Source.c.details["outline"].label("outline")
)
_ENDLESS_SENTENCE = re.compile(r"(?<![^\n。！？.!?])[^\n。！？.!?]{500,}")
_LINE = re.compile(r".{10,40}\W|.{1,40}")


class Span(NamedTuple):
    start: int
    text: str
    page: int | None
    section: str | None


def place_of(offset: int, outline: Outline | None) -> tuple[int | None, str | None]:
    """The page and section of a character."""
    _, page, section = outline[max(0, bisect(outline, offset, key=itemgetter(0)) - 1)] if outline else (0, None, None)
    return page, section


def has_parts(text: str, outline: Outline | None) -> bool:
    return bool(outline) or len(text) > PART_BYTES or len(text.encode()) > PART_BYTES


def parts_of(text: str, outline: Outline | None) -> Iterator[Span]:
    """Spans of about a passage's size, which are quick to cut since no tokenizer measures them."""
    return cut(text, outline, _by_characters(PART_BYTES * len(text) // len(text.encode()) if text else 1))


@cache
def _by_characters(size: int) -> TextSplitter:
    return TextSplitter(size)


def cut(text: str, outline: Outline | None, splitter: TextSplitter) -> Iterator[Span]:
    """Spans of the splitter's size, which end at paragraphs where they can, then at sentences, then at words.

    A span lies where its last character does, since it may open with the headings above its own.
    """
    for origin, stretch in _stretches(text, outline or [(0, None, None)]):
        start = 0
        while start < len(stretch):
            stop = start + PIECE
            chunks = _chunks(stretch[start:stop], splitter)
            if stop < len(stretch) and len(chunks) > 1:  # the last was cut short, so the next piece starts with it
                stop = start + chunks.pop()[0]
            for offsets in chunks:
                first, end = (origin + start + offset for offset in offsets)
                yield Span(first, text[first:end], *place_of(end - 1, outline))
            start = stop


def _chunks(text: str, splitter: TextSplitter) -> list[tuple[int, int]]:
    """The start and end of each chunk.

    The splitter is given an endless sentence in lines, or it would look up all of its Chinese words for each chunk.
    """
    endless = _ENDLESS_SENTENCE.finditer(text)
    breaks = [line.end() for sentence in endless for line in _LINE.finditer(text, *sentence.span())]
    lined = "\n".join(text[start:end] for start, end in pairwise([0, *breaks, len(text)]))
    added = [offset + count for count, offset in enumerate(breaks)]  # where the new line feeds are
    spans = ((start, start + len(chunk)) for start, chunk in splitter.chunk_indices(lined))
    return [(start - bisect_left(added, start), end - bisect_left(added, end)) for start, end in spans]


def _stretches(text: str, places: Outline) -> Iterator[tuple[int, str]]:
    """Each place's offset and text, with headings joined to what follows: alone, they match any short query."""
    ends = [*(place[0] for place in places[1:]), len(text)]
    headings = ""
    for (start, _, section), end in zip(places, ends, strict=True):
        body = text[start:end]
        if body.partition("\n")[0].strip() == section:
            length = len(body) - len(body.partition("\n")[2].lstrip())
            headings, body = headings + body[:length].replace("\n", " "), body[length:]
        if body or end == len(text):
            yield end - len(body) - len(headings), headings + body
            headings = ""
