"""The day on which an event happened, from the days that its sources name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from alignment_assets.briefs.sentences import MONTH
from alignment_assets.matching.items import Item

RECENT = timedelta(days=14)  # a day further before publication than this is usually background
MIN_WEIGHT = 0.25
WEEK = timedelta(days=7)
# Days are named in local time, and publication is in UTC. Chinese is mostly written eight hours ahead.
HOURS_AHEAD = defaultdict(float, zh=8.0)
CLOCK_LEAD = 1  # hours by which clocks tend to be ahead of the sun, as in summer
OPENING = 1500  # characters of a source's words
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
# A page's own "Updated: Monday, May 6" or "May 6, 2024 11:14 AM", as a source's words spell it.
_STAMP = re.compile(
    rf"\b(?:posted|published|updated|modified)(?: (?:on|at|\w+day|\d+|[ap]m|\w\wt))*"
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
    hours_ahead = 0 if longitude is None else longitude / 15 + CLOCK_LEAD
    weights: defaultdict[str, float] = defaultdict(float)
    plainest: dict[str, tuple[float, str]] = {}
    for item in members:
        for day, weight in _votes(item, max(hours_ahead, HOURS_AHEAD[item.language])):
            weights[day] += weight
            plainest[day] = max(plainest.get(day, (0, "")), (weight, item.source_id), key=lambda pair: pair[0])
    if (most := max(weights.values(), default=0)) < MIN_WEIGHT:
        return None
    # Follow-ups open with the day on which somebody spoke of it, so of days named about as often take the earliest.
    chosen = min(day for day, weight in weights.items() if weight >= 0.7 * most)
    return Day(date.fromisoformat(chosen), plainest[chosen][1])


def _votes(item: Item, hours_ahead: float) -> Iterator[tuple[str, float]]:
    """The first days that a source names, but for those still to come. Each counts for less than the one before."""
    days, earliest, doubtful = _without_stamps(item) if item.dates else [], "", ""
    if days and item.published_at and 1 < item.published_at.year < 9999:
        today = (item.published_at + timedelta(hours=hours_ahead)).date()
        # The fingerprint takes "Friday", written where it is Friday but not yet in UTC, for last week's.
        tomorrow = item.published_at.date() + timedelta(days=1)
        if (misread := (tomorrow - WEEK).isoformat()) in days and not _names_outright(item, tomorrow - WEEK):
            if today == tomorrow:
                days = [today.isoformat() if day == misread else day for day in days]
            elif item.published_at.hour >= 12:
                doubtful = misread
        days, earliest = [day for day in days if day <= today.isoformat()], (today - RECENT).isoformat()
    for position, day in enumerate(days[:4]):
        weight = 0.2 if item.voice != "report" or day == doubtful else 1
        yield day, weight * (1 if day >= earliest else 0.25) / (position + 1)


def _names_outright(item: Item, day: date) -> bool:
    """Whether a source gives a past day by its number or as last week's, and not by its weekday alone."""
    english = rf"\b(?:0?{day.day}(?:st|nd|rd|th)?|last (?:week|{_WEEKDAYS[day.weekday()]})|days ago)\b"
    return bool(re.search(f"{english}|上个? ?(?:周|星期|礼拜)", item.words))


def _without_stamps(item: Item) -> list[str]:
    """The days that a source names, but for those that only say when the page was published."""
    opening = item.words[:OPENING]
    stamped = {int("".join(numbers)) for numbers in _STAMP.findall(opening)}
    if not stamped:
        return item.dates
    told = set(_STAMP.sub("", opening).split())

    def is_told(day: date) -> bool:
        return day.day not in stamped or not told.isdisjoint((_WEEKDAYS[day.weekday()], "today", "tonight"))

    return [day for day in item.dates if is_told(date.fromisoformat(day))]
