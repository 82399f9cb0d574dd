"""Counting events' sources over time, for plots."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from eventalign.web.responses import Model
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event_Bind

Bind = T_Event_Bind.c
HOUR, DAY = 3600, 86400
STEPS = (600, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 30 * DAY, 91 * DAY, 365 * DAY)
# Every database spells a time as 2024-03-05 08:3..., so this is the ten minutes that it falls in.
SLOT = sa.func.substr(sa.cast(Bind.published_at, sa.String), sa.literal_column("1"), sa.literal_column("15"))
COUNTS = sa.select(Bind.event_id, SLOT, sa.func.count(), sa.func.count(sa.case((Bind.role == "core", 1))))
COUNTS = COUNTS.where(Bind.published_at.is_not(None)).group_by(Bind.event_id, SLOT)


class Timeline(Model):
    """Dated sources, counted in equal steps."""

    start: datetime
    step_seconds: int
    core: list[int]
    association: list[int]

    @property
    def peak(self) -> int:
        return max(map(sum, zip(self.core, self.association, strict=True)))


class Slot(NamedTuple):
    """The sources of ten minutes."""

    start: datetime
    sources: int
    core: int


def timelines(connection: sa.Connection, event_ids: Sequence[str], bars: int, zone: ZoneInfo) -> dict[str, Timeline]:
    """A timeline of at most `bars` steps for each event that has a dated source."""
    slots = defaultdict(list)
    for event_id, slot, count, core in rows_in(connection, COUNTS, Bind.event_id, event_ids):
        slots[event_id].append(Slot(datetime.fromisoformat(f"{slot}0Z"), count, core))
    return {event_id: _timeline(sorted(counts), bars, zone) for event_id, counts in slots.items()}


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
