"""The day on which an event happened, from the days that its sources name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from alignment_assets.briefs.sentences import MONTH
from alignment_assets.fingerprint.dates import WEEKDAYS, is_countable, local_day
from alignment_assets.matching.items import Item

RECENT = timedelta(days=14)  # a day further before publication than this is usually background
MIN_WEIGHT = 0.25
OPENING = 1500  # characters of a source's words
_STAMP_VERBS = ("posted", "published", "updated", "modified")
_CLOCK_TIME = re.compile(r"m(?<=\d\d [ap]m)\b")
# A page's own "Updated: Monday, May 6" or "May 6, 2024 11:14 AM", as a source's words spell it.
_STAMP = re.compile(
    rf"\b(?:{'|'.join(_STAMP_VERBS)})(?: (?:on|at|\w+day|\d+|[ap]m|\w\wt))*"
    rf" (?:{MONTH} (\d\d?)|(\d\d?) {MONTH})\b"
    rf"|\b(?:\w+day )?{MONTH} (\d\d?) \d{{4}} \d\d? \d\d [ap]m\b"
)


class Day(NamedTuple):
    day: date
    source_id: str  # of the source that names it most plainly


def happened_on(members: Sequence[Item], longitude: float | None = None) -> Day | None:
    """The day that most reports open with. None if they name none: the time of publication never stands in.

    `longitude` is that of the event's place, where it may be a day later than in UTC.
    """
    weights: defaultdict[str, float] = defaultdict(float)
    plainest: dict[str, tuple[float, str]] = {}
    for item in members:
        for day, weight in _votes(item, longitude) if item.dates else ():
            weights[day] += weight
            plainest[day] = max(plainest.get(day, (0, "")), (weight, item.source_id), key=lambda pair: pair[0])
    if (most := max(weights.values(), default=0)) < MIN_WEIGHT:
        return None
    # Follow-ups open with the day on which somebody spoke of it, so of days named about as often take the earliest.
    chosen = min(day for day, weight in weights.items() if weight >= 0.7 * most)
    return Day(date.fromisoformat(chosen), plainest[chosen][1])


def _votes(item: Item, longitude: float | None) -> Iterator[tuple[str, float]]:
    """The first days that a source names, but for those still to come. Each counts for less than the one before."""
    days, earliest = _without_stamps(item), ""
    if item.published_at and is_countable(item.published_at):
        today = local_day(item.published_at, longitude, chinese=item.language == "zh")
        days, earliest = [day for day in days if day <= today.isoformat()], (today - RECENT).isoformat()
    for position, day in enumerate(days[:4]):
        yield day, (1 if item.voice == "report" else 0.2) * (1 if day >= earliest else 0.25) / (position + 1)


def _without_stamps(item: Item) -> list[str]:
    """The days that a source names, but for those that only say when the page was published."""
    opening = item.words[:OPENING]
    if not any(verb in opening for verb in _STAMP_VERBS) and not _CLOCK_TIME.search(opening):
        return item.dates  # most have no stamp, and these two tests are far quicker than the search for one
    stamped = {int("".join(numbers)) for numbers in _STAMP.findall(opening)}
    if not stamped:
        return item.dates
    told = set(_STAMP.sub("", opening).split())

    def is_told(day: date) -> bool:
        return day.day not in stamped or not told.isdisjoint((WEEKDAYS[day.weekday()], "today", "tonight"))

    return [day for day in item.dates if is_told(date.fromisoformat(day))]
