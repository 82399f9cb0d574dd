"""Cutting a source's text into spans that keep to one page and one section."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from resources.mysql.schema import T_Source

if TYPE_CHECKING:
    from semantic_text_splitter import TextSplitter

type Outline = Sequence[Sequence[Any]]  # offset, page and section, at each change of either
# The splitter's time grows faster than its input, so it gets a very long section in pieces of this many characters.
PIECE = 20_000
TEXTS = sa.select(
    *T_Source.c["number", "source_id", "content", "tweet_topic"], T_Source.c.details["outline"].label("outline")
)


class Span(NamedTuple):
    start: int
    text: str
    page: int | None
    section: str | None


def place_of(offset: int, outline: Outline | None) -> tuple[int | None, str | None]:
    """The page and section of a character."""
    _, page, section = outline[max(0, bisect(outline, offset, key=itemgetter(0)) - 1)] if outline else (0, None, None)
    return page, section


def cut(text: str, outline: Outline | None, splitter: TextSplitter) -> Iterator[Span]:
    """Spans of the splitter's size, which end at paragraphs where they can, then at sentences, then at words.

    A span lies where its last character does, since it may open with the headings above its own.
    """
    for origin, stretch in _stretches(text, outline or [(0, None, None)]):
        start = 0
        while start < len(stretch):
            stop = start + PIECE
            chunks = splitter.chunk_indices(stretch[start:stop])
            if stop < len(stretch) and len(chunks) > 1:  # the last was cut short, so the next piece starts with it
                stop = start + chunks.pop()[0]
            for offset, chunk in chunks:
                end = (first := origin + start + offset) + len(chunk)
                yield Span(first, text[first:end], *place_of(end - 1, outline))
            start = stop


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
