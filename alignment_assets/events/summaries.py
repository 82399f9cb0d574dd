"""An event's row, from its sources: time span, places and entities."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from statistics import median_high

from alignment_assets.entities.shown import shown
from alignment_assets.events.records import Event
from alignment_assets.matching.items import Item

MAX_CLOCK_ERROR = timedelta(days=2)  # a source may seem to be published this long after it arrived
MAX_STRAY_TIME = timedelta(days=3 * 365)  # a time further than this from its event's others is taken for wrong


def summarise(event_id: str, core_id: str, members: Sequence[Item]) -> Event:
    times = _credible_times(members)
    places, entities = shown(members)
    return Event(
        event_id,
        core_id,
        size=len(members),
        start=min(times, default=None),
        end=max(times, default=None),
        places=places,
        entities=entities,
    )


def _credible_times(members: Sequence[Item]) -> list[datetime]:
    """The times of publication, without absurd ones such as a collector's 1970 or 2099."""
    dated = [(item.published_at, item.arrived_at) for item in members if item.published_at]
    possible = [time for time, arrived in dated if not arrived or time - arrived < MAX_CLOCK_ERROR]
    if not (times := possible or [time for time, _ in dated]):
        return []
    middle = median_high(times)
    return [time for time in times if abs(time - middle) <= MAX_STRAY_TIME]
