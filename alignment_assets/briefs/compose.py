"""Putting a brief together from sources in memory."""

from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from alignment_assets.briefs.coverage import coverage, in_time
from alignment_assets.briefs.days import Day, happened_on
from alignment_assets.briefs.model import LANGUAGES, Brief, Language, Source
from alignment_assets.briefs.place import Place, place_of
from alignment_assets.briefs.summary import summary
from alignment_assets.briefs.titles import Title, choose_title
from alignment_assets.briefs.tolls import tolls
from alignment_assets.matching.items import Item

MAX_READ = 1000  # sources of one language whose text is read for a brief


class Heading(NamedTuple):
    """What, when and where: the part of a brief that events are listed and filtered by."""

    title: Title | None  # in the core source's language, if that has one
    titles: dict[Language, Title]
    day: Day | None
    place: Place | None


def heading(members: Sequence[Item], core_id: str, text_of: Callable[[Item], str]) -> Heading:
    """`text_of` gives a source's text, which is needed only where no headline will do."""
    own = next((item.language for item in members if item.source_id == core_id), "und")
    found = {
        language: title
        for language in dict.fromkeys((own, *LANGUAGES))
        if (sources := [item for item in members if item.language == language])
        and (title := choose_title(sources, core_id, text_of))
    }
    title = next(iter(found.values()), None) or choose_title(members, core_id, text_of)
    titles = {language: found[language] for language in LANGUAGES if language in found}
    return Heading(title, titles, happened_on(members), place_of(members))


def brief(sources: Sequence[Source], core_id: str, day: date | None) -> Brief:
    """`day` is when it happened. Only the sources that `worth_reading` chooses need to have their text."""
    read = worth_reading(sources, core_id)
    summaries = (summary([source for source in read if source.language == one], core_id) for one in LANGUAGES)
    return Brief(next(summaries), next(summaries), coverage(sources), tolls(read, day))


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
