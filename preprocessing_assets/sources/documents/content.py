"""What every parser gives, and how that becomes a source's text, outline and pictures."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.details import Paper
from resources.errors import UserError

MAX_PICTURES = 20
_PICTURE_SIDE = 1024
_MIN_PICTURE_SIDE = 128
_MAX_PICTURE_ASPECT = 4
_TITLE_WITHIN = 1000  # characters; a later heading is that of a chapter
_LITERAL = re.compile(r"\\([!-/:-@\[-`{-~])|```(?:[^`]++|`(?!``))*+```|`[^`\n]++`")  # an escaped character, or code


class OutlineEntry(NamedTuple):
    """Where a page or a section starts in the text."""

    offset: int
    page: int | None
    section: str | None


@dataclass(slots=True)
class Content:
    parser: str
    reason: str
    text: str
    markdown: str | None = None
    outline: list[OutlineEntry] = field(default_factory=list)
    title: str | None = None
    author: str | None = None
    url: str | None = None
    time: str | None = None  # of publication, as the document spells it
    saved: str | None = None  # when the file was made, as its properties spell it
    pictures: list[bytes] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    paper: Paper | None = None


def markdown_words(markdown: str) -> str:
    """The words of Markdown that may hold HTML. Code and escaped characters stay as they are written."""
    return clean(_LITERAL.sub(lambda found: html.escape(found[1] or found[0], quote=False), markdown))


def from_markdown(
    parser: str, reason: str, pages: dict[int, str] | dict[None, str], cleaner: Callable[[str], str] = markdown_words
) -> Content:
    """Pages are keyed by their number, or by None in a format that has none."""
    content = Content(parser, reason, "", "\n\n".join(filter(None, pages.values())))
    parts: list[str] = []
    offset, section = 0, None
    for page, markdown in pages.items():
        for level, heading, body in _sections(markdown):
            section = cleaner(heading).replace("\n", " ")[:200] or section
            if text := cleaner("\n".join(line.rstrip() for line in body.split("\n"))):
                if level == 1 and page in (1, None) and offset < _TITLE_WITHIN:
                    content.title = content.title or section
                if not content.outline or content.outline[-1][1:] != (page, section):
                    content.outline.append(OutlineEntry(offset, page, section))
                parts.append(text)
                offset += len(text) + 2
    content.text = "\n\n".join(parts)
    return content


def is_useful_size(width: float, height: float) -> bool:
    """Leave out icons, rules and the strips that some scanners cut a page into: they show nothing to compare."""
    return min(width, height) >= max(_MIN_PICTURE_SIDE, max(width, height) / _MAX_PICTURE_ASPECT)


def choose_pictures(images: Iterable[bytes], warnings: list[str]) -> list[bytes]:
    """The first few images of a useful size, as small JPEGs."""
    from preprocessing_assets.sources.pictures.stills import as_jpeg, read_stills

    chosen: dict[bytes, None] = {}
    for number, image in enumerate(islice(images, 50 * MAX_PICTURES), 1):
        try:
            still = read_stills(image, _PICTURE_SIDE)[0]
        except (UserError, OSError, ValueError, SyntaxError) as error:  # the last three are Pillow's
            warnings.append(f"embedded picture {number} was left out: {error}")
            continue
        if is_useful_size(*still.size):
            chosen[as_jpeg(still)] = None
        if len(chosen) == MAX_PICTURES:
            break
    return list(chosen)


def _sections(markdown: str) -> Iterator[tuple[int, str, str]]:
    """The level, heading and whole text of each section, starting with what precedes the first heading."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n?|\n", markdown)
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse(markdown)
    level, heading, start = 0, "", 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.map and token.level == 0:
            yield level, heading, "\n".join(lines[start : token.map[0]])
            level, heading, start = int(token.tag[1]), tokens[index + 1].content, token.map[0]
    yield level, heading, "\n".join(lines[start:])
