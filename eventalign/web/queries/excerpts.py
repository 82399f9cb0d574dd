"""A source's text as its page shows it: in paragraphs, with its pages, and around the passage that a search found."""

import re
from typing import NamedTuple

from eventalign.search.passages import place_of
from eventalign.search.search import MAX_TITLE
from eventalign.web.queries.sources import SourceDetail

SHOWN = 20_000  # characters, unless the whole text is asked for
BEFORE = 3000  # characters that lead up to a passage deep in a text


class Paragraph(NamedTuple):
    before: str
    marked: str
    after: str
    new_page: int | None  # the page that it opens
    is_heading: bool


class Excerpt(NamedTuple):
    paragraphs: list[Paragraph]
    cut_above: bool
    cut_below: bool
    page: int | None  # the passage's
    section: str | None


def excerpt_of(source: SourceDetail, start: int, end: int, *, whole: bool) -> Excerpt:
    """The characters from `start` to `end` are marked. The title is left out, if the page's heading shows it all."""
    text, title = source.text, source.title or ""
    top = len(title) if len(title) <= MAX_TITLE and text.startswith(title) else 0
    end = min(end, len(text))
    first = top
    if not whole and end > max(start, SHOWN):
        first = max(top, start - BEFORE)
        first = text.find("\n", first, start) + 1 or first
    last = len(text) if whole else first + SHOWN
    paragraphs = []
    earlier: int | None = None
    for line in re.compile(r"\S.*").finditer(text, first, last):
        left, right = (min(max(edge, line.start()), line.end()) for edge in (start, max(start, end)))
        page, section = place_of(line.start(), source.outline)
        pieces = text[line.start() : left], text[left:right], text[right : line.end()]
        paragraphs.append(Paragraph(*pieces, page if page != earlier else None, line[0].strip() == section))
        earlier = page
    return Excerpt(paragraphs, first > top, last < len(text), *place_of(max(end - 1, 0), source.outline))
