"""Counting events' sources over time, for plots."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from eventalign.web.responses import Model
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event_Bind, T_Event_Change, T_Source

Bind, Change = T_Event_Bind.c, T_Event_Change.c
HOUR, DAY = 3600, 86400
STEPS = (600, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY, 91 * DAY, 365 * DAY)
# Every database spells a time as 2024-03-05 08:3..., so this is the ten minutes that it falls in.
SLOT = sa.func.substr(sa.cast(T_Source.c.published_at, sa.String), sa.literal_column("1"), sa.literal_column("15"))
COUNTS = (
    sa.select(Bind.event_id, SLOT, sa.func.count(), sa.func.count(sa.case((Bind.role == "core", 1))))
    .join(T_Source, T_Source.c.source_id == Bind.source_id)
    .group_by(Bind.event_id, SLOT)
)
VERSIONS = sa.select(Change.event_id, sa.func.max(Change.id), sa.func.max(Change.at)).group_by(Change.event_id)
LARGE = 500  # cache the timeline of an event with this many sources, until the event changes


class Timeline(Model):
    """Dated sources, counted in equal steps."""

    start: datetime
    step_seconds: int
    core: list[int]
    association: list[int]

    @property
    def peak(self) -> int:
        return max(map(sum, zip(self.core, self.association, strict=True)))


class _Cached(NamedTuple):
    version: Row | None  # a row of VERSIONS
    timeline: Timeline


class Slot(NamedTuple):
    """The sources of ten minutes."""

    start: datetime
    sources: int
    core: int


_cache: dict[tuple[str, int, ZoneInfo], _Cached] = {}  # by event, number of bars and zone


def timelines(connection: sa.Connection, event_ids: Sequence[str], bars: int, zone: ZoneInfo) -> dict[str, Timeline]:
    """A timeline of at most `bars` steps for each event that has a dated source."""
    versions = {row.event_id: row for row in rows_in(connection, VERSIONS, Change.event_id, event_ids)}
    kept = {event_id: _cache.get((event_id, bars, zone)) for event_id in versions}
    found = {event_id: held.timeline for event_id, held in kept.items() if held and held.version == versions[event_id]}
    slots = defaultdict(list)
    for event_id, slot, count, core in rows_in(connection, COUNTS, Bind.event_id, set(event_ids) - found.keys()):
        if slot:
            slots[event_id].append(Slot(datetime.fromisoformat(f"{slot}0Z"), count, core))
    for event_id, counts in slots.items():
        found[event_id] = timeline = _timeline(sorted(counts), bars, zone)
        if sum(timeline.core + timeline.association) >= LARGE:
            _cache[event_id, bars, zone] = _Cached(versions.get(event_id), timeline)
    return found


def _timeline(slots: Sequence[Slot], bars: int, zone: ZoneInfo) -> Timeline:
    first, last = slots[0].start, slots[-1].start
    least = (last - first).total_seconds() / (bars - 2)  # the first and the last step may be partly empty
    seconds = next((step for step in STEPS if step >= least), (int(least) // STEPS[-1] + 1) * STEPS[-1])
    step, local = timedelta(seconds=seconds), first.astimezone(zone)
    into_day = local - local.replace(hour=0, minute=0, second=0)
    start = (first - into_day % step).astimezone(UTC)
    length = (last - start) // step + 1
    timeline = Timeline(start=start, step_seconds=seconds, core=[0] * length, association=[0] * length)
    for at, count, core in slots:
        bar = (at - start) // step
        timeline.core[bar] += core
        timeline.association[bar] += count - core
    return timeline
