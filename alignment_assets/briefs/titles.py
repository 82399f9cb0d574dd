"""An event's titles, taken from its sources' headlines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from alignment_assets.briefs.sentences import (
    SITE,
    is_boilerplate,
    is_written_in,
    length,
    sentences,
    terms,
    without_dateline,
)
from alignment_assets.briefs.standing import first_reports, standing
from alignment_assets.matching.items import Item

TITLE_LENGTH = 120
NO_TITLE = "(no text)"
MAX_CANDIDATES = 20
FULL_STOPS = ".。"  # a headline often goes on after a question or an exclamation
MAX_LINES = 12  # a title is looked for this far into a text
MIN_LENGTH = 3  # in words. A shorter line is a label, such as "Breaking" or a section's name
_SEPARATOR = re.compile("[|｜:_–—#@-]")  # what the patterns that cut a headline all need
_PARTS = re.compile(r"\s*[|｜]\s*| :: |(?<=[\u3400-\u9fff”》？！])_+")
_DASH = re.compile(r" [-–—]+ |(?<=[\u3400-\u9fff])[-–—]+")
# How a broadcaster's or site's name starts when its slogan follows: WXOW-TV, CBS News 8, wave3.com.
_STATION = re.compile(r"[KW][A-Z]{2,3}(?:-TV| ?\d| News|$)|[A-Z]{3}\d* ?\d* News|\w+\.(?:com|org|net)\b")
_UNFINISHED = re.compile(r"(?:…|\.\.\.|\b(?:a|the|of|and|to|with|from))$")
_LAST_CLAUSE = re.compile(r"(?:[,;] |[，；])[^,;，；]+$")
_BRACKETED = re.compile(r"【([^】]{8,})】")  # the headline of a Chinese post
_TRAILING_TAGS = re.compile(r"(?:\s+(?:via )?[#@]\w+){2,}$|\s+via @\w+$")


class Title(NamedTuple):
    text: str
    source_id: str


def choose_title(members: Sequence[Item], core_id: str, text_of: Callable[[Item], str]) -> Title | None:
    """The most typical whole headline of the first reports, which is the core source's if that is one of them.

    `text_of` gives a source's text. It is asked only when no headline will do, as when a page has its site's name.
    """
    best = min(map(standing, members), default=None)
    first = first_reports([item for item in members if standing(item) == best])
    for item in first:
        if item.source_id == core_id and _is_whole(title := headline_of(item.headline, item.language)):
            return Title(title, core_id)
    first = first[:: len(first) // MAX_CANDIDATES + 1]
    return (
        _most_typical(first, lambda item: item.headline)
        or _most_typical(first, text_of)
        or _most_typical(sorted(members, key=standing)[: 2 * MAX_CANDIDATES], lambda item: item.headline)
    )


def current_title(
    members: Sequence[Item], core_id: str, text_of: Callable[[Item], str], is_outdated: Callable[[str], bool]
) -> Title | None:
    """Like `choose_title`, but without a toll that has since changed, if that can be helped.

    "Quake shakes Taiwan, 27 hurt" loses its ending. Other headlines give way to one of the same standing.
    """
    title = choose_title(members, core_id, text_of)
    if not title or len(members) == 1 or not is_outdated(title.text):
        return title
    if (clause := _LAST_CLAUSE.search(title.text)) and len(clause[0]) < 0.3 * len(title.text):
        shorter = title._replace(text=title.text[: clause.start()])
        if _is_whole(shorter.text) and not is_outdated(shorter.text):
            return shorter
    best = min(map(standing, members))
    others = [item for item in members if standing(item) == best and not is_outdated(item.headline)]
    other = choose_title(others, core_id, text_of)
    return other if other and _is_whole(other.text) and not is_outdated(other.text) else title


def title_of(text: str) -> str:
    """A title for any text. Where it has no headline, its first words stand in."""
    return headline_of(text) or _shortened(next(sentences(text), "")) or NO_TITLE


def headline_of(text: str, language: str = "und") -> str:
    """The first line or sentence that says something in the language, as far as it fits, or else nothing."""
    if (bracketed := _BRACKETED.match(text)) and is_written_in(language, bracketed[1]):
        text = bracketed[1]
    short = ""
    for line in islice(sentences(text, FULL_STOPS), MAX_LINES):
        if not is_boilerplate(line := _without_site(without_dateline(line))) and is_written_in(language, line):
            if length(line) >= MIN_LENGTH:
                return _shortened(line)
            short = short or line
    return short


def _is_whole(title: str) -> bool:
    return bool(title) and not _UNFINISHED.search(title[-6:]) and length(title) >= MIN_LENGTH


def _most_typical(items: Sequence[Item], text_of: Callable[[Item], str]) -> Title | None:
    titles = [Title(text, item.source_id) for item in items if (text := headline_of(text_of(item), item.language))]
    if len(titles) < 2:
        return titles[0] if titles else None
    words = {title: terms(title.text) for title in titles}
    counts = Counter(word for of_title in words.values() for word in of_title)

    def rank(title: Title) -> tuple[bool, float]:
        return _is_whole(title.text), sum(counts[word] - 1 for word in words[title]) / (len(words[title]) + 4)

    return max(titles, key=rank)


def _without_site(line: str) -> str:
    """Both "Ferry sinks | World | The Gazette" and "Ferry sinks - BBC News" become "Ferry sinks"."""
    if not _SEPARATOR.search(line):
        return line.rstrip(" :")
    line = max(_PARTS.split(line), key=lambda part: (not SITE.match(part), len(part))) if _PARTS.search(line) else line
    for dash in _DASH.finditer(line):
        tail = _DASH.split(line[dash.end() :], maxsplit=1)[0]
        if SITE.match(head := line[: dash.start()]) and length(head) < MIN_LENGTH <= length(tail):
            return _without_site(line[dash.end() :])
        if (SITE.match(tail) or _STATION.match(tail)) and length(head) >= MIN_LENGTH:
            line = head
            break
    untagged = _TRAILING_TAGS.sub("", line) if "#" in line or "@" in line else line
    return (untagged if length(untagged) >= MIN_LENGTH else line).rstrip(" -–:|")


def _shortened(title: str) -> str:
    return title if len(title) <= TITLE_LENGTH else re.sub(r"\s\S{0,20}$", "", title[:TITLE_LENGTH]) + "…"
