"""Putting a brief together from sources in memory."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from alignment_assets.briefs.casualties import stated_figures
from alignment_assets.briefs.coverage import coverage, in_time
from alignment_assets.briefs.days import Day, happened_on
from alignment_assets.briefs.model import LANGUAGES, Brief, Language, Source, Toll
from alignment_assets.briefs.place import Place, place_of
from alignment_assets.briefs.standing import standing
from alignment_assets.briefs.summary import summary
from alignment_assets.briefs.titles import Title, current_title
from alignment_assets.briefs.tolls import has_changed, tolls
from alignment_assets.matching.items import Item

MAX_READ = 1000  # sources of one language whose text is read for a brief
LATEST_REPORTS = 8  # that are read to learn whether the toll in a title still holds


class Heading(NamedTuple):
    """What, when and where: the part of a brief that events are listed and filtered by."""

    title: Title | None  # in the core source's language, if that has one
    titles: dict[Language, Title]
    day: Day | None
    place: Place | None


def headings(events: Sequence[tuple[Sequence[Item], str]], text_of: Callable[[Item], str]) -> list[Heading]:
    """One for each event, which is given as its sources and the id of its core source.

    `text_of` gives a source's text, which is needed only where no headline will do, or one gives a toll.
    """
    # Each step goes through all events before the next starts, which keeps its tables in the processor's cache.
    titles = [_titles(members, core_id, text_of) for members, core_id in events]
    places = [place_of(members) for members, _ in events]
    return [
        Heading(*titled, happened_on(members, place.longitude if place else None), place)
        for (members, _), titled, place in zip(events, titles, places, strict=True)
    ]


def _titles(
    members: Sequence[Item], core_id: str, text_of: Callable[[Item], str]
) -> tuple[Title | None, dict[Language, Title]]:
    latest: list[Toll] | None = None

    def is_outdated(title: str) -> bool:
        nonlocal latest
        if not (figures := stated_figures(title, None)):
            return False
        latest = _latest_tolls(members, text_of) if latest is None else latest
        return any(has_changed(figure, latest) for figure in figures)

    own = next((item.language for item in members if item.source_id == core_id), "und")
    found = {
        language: title
        for language in dict.fromkeys((own, *LANGUAGES))
        if (sources := [item for item in members if item.language == language])
        and (title := current_title(sources, core_id, text_of, is_outdated))
    }
    title = next(iter(found.values()), None) or current_title(members, core_id, text_of, is_outdated)
    return title, {language: found[language] for language in LANGUAGES if language in found}


def _latest_tolls(members: Sequence[Item], text_of: Callable[[Item], str]) -> list[Toll]:
    best = min(map(standing, members))
    reports = sorted((item for item in members if item.published_at and standing(item) == best), key=Item.order)
    sources = [
        Source(item.source_id, item.source_type, item.language, published_at=item.published_at, text=text_of(item))
        for item in reports[-LATEST_REPORTS:]
    ]
    return tolls(sources, None)


def brief(sources: Sequence[Source], core_id: str, day: date | None) -> Brief:
    """`day` is when it happened. Only the sources that `worth_reading` chooses need to have their text."""
    read = worth_reading(sources, core_id)
    english, chinese = (summary([source for source in read if source.language == one], core_id) for one in LANGUAGES)
    return Brief(english, chinese, coverage(sources), tolls(read, day))


def worth_reading(sources: Sequence[Source], core_id: str) -> list[Source]:
    """All sources of a small event. Of a large one, the core, the latest reports, and others spread over its time."""
    if len(sources) <= MAX_READ:
        return list(sources)
    chosen = {source.source_id: source for source in sources if source.source_id == core_id}
    for language in (*LANGUAGES, "und"):
        ordered = sorted((source for source in sources if source.language == language), key=in_time)
        reports = [source for source in ordered if source.voice == "report" and not source.is_copy]
        pool = reports if len(ordered) > MAX_READ and reports else ordered
        half = MAX_READ // 2
        chosen |= {source.source_id: source for source in pool[:: len(pool) // half + 1] + pool[-half:]}
    return list(chosen.values())
