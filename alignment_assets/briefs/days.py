"""The day on which an event happened, from the days that its sources name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from alignment_assets.matching.items import Item

RECENT = timedelta(days=14)  # a day further before publication than this is usually background
MIN_WEIGHT = 0.25
# Days are named in local time, and publication is in UTC. Chinese is mostly written eight hours ahead.
AHEAD_OF_UTC = defaultdict(timedelta, zh=timedelta(hours=8))


class Day(NamedTuple):
    day: date
    source_id: str  # of the source that names it most plainly


def happened_on(members: Sequence[Item]) -> Day | None:
    """The day that most reports open with. None if they name none: the time of publication never stands in."""
    weights: defaultdict[str, float] = defaultdict(float)
    plainest: dict[str, tuple[float, str]] = {}
    for item in members:
        for day, weight in _votes(item):
            weights[day] += weight
            plainest[day] = max(plainest.get(day, (0, "")), (weight, item.source_id), key=lambda pair: pair[0])
    if (most := max(weights.values(), default=0)) < MIN_WEIGHT:
        return None
    # Follow-ups open with the day on which somebody spoke of it, so of days named about as often take the earliest.
    chosen = min(day for day, weight in weights.items() if weight >= 0.7 * most)
    return Day(date.fromisoformat(chosen), plainest[chosen][1])


def _votes(item: Item) -> Iterator[tuple[str, float]]:
    """The first days that a source names, but for those still to come. Each counts for less than the one before."""
    days, earliest, doubtful = item.dates, "", ""
    if days and item.published_at and 1 < item.published_at.year < 9999:
        today = (item.published_at + AHEAD_OF_UTC[item.language]).date()
        days, earliest = [day for day in days if day <= today.isoformat()], (today - RECENT).isoformat()
        if item.published_at.hour >= 12:  # "Friday", written where it is Friday already, is taken for last week's
            doubtful = (item.published_at.date() - timedelta(days=6)).isoformat()
    for position, day in enumerate(days[:4]):
        weight = 0.2 if item.voice != "report" or day == doubtful else 1
        yield day, weight * (1 if day >= earliest else 0.25) / (position + 1)
