"""What has arrived since a time: alerts, and the events that have appeared or grown."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa

from eventalign.watches.alerts import ALERTS, Alert, read_alerts
from eventalign.watches.digests import Digest, digests
from eventalign.watches.saved import LAST_CHANGE
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Bind_Change, T_Event, T_Event_Bind, T_Store
from resources.mysql.watch_schema import T_Alert

SHOWN = 3  # of each kind
Bind, Change = T_Event_Bind.c, T_Bind_Change.c


class Gain(NamedTuple):
    event: Digest
    sources: int


@dataclass(frozen=True)
class Section[Item]:
    total: int
    first: list[Item]


@dataclass(frozen=True)
class News:
    until: datetime | None  # when the last of it was stored, so that looking again from then on misses nothing
    alerts: Section[Alert]
    new: Section[Gain]
    growing: Section[Gain]


def news_since(db: Database, since: datetime) -> News:
    with db.read() as connection:
        last_seen = _last_change_at(connection, since)
        alerts = connection.scalar(sa.select(sa.func.count()).where(T_Alert.c.at > since))
        writes = connection.scalar(sa.select(T_Store.c.writes))
    return _news(db, last_seen, alerts, writes)


def _last_change_at(connection: sa.Connection, time: datetime) -> int:
    """Changes have no index on their time, but their ids rise with it."""

    def time_from(change: int) -> datetime:
        return connection.scalars(sa.select(Change.at).where(Change.id >= change).order_by(Change.id).limit(1)).one()

    return bisect_right(range(1, (connection.scalar(LAST_CHANGE) or 0) + 1), time, key=time_from)


@lru_cache(maxsize=32)
def _news(db: Database, last_seen: int, alerts: int, writes: int) -> News:
    """The briefs of large events are slow to make, so the answer is kept until `writes` changes."""
    arrived = sa.select(Change.source_id).where(Change.id > last_seen, Change.from_event.is_(None))
    gained = sa.func.count().label("gained")
    query = sa.select(Bind.event_id, gained, T_Event.c.size).join(T_Event, T_Event.c.event_id == Bind.event_id)
    query = query.where(Bind.source_id.in_(arrived)).group_by(Bind.event_id, T_Event.c.size)
    with db.read() as connection:
        rows = connection.execute(query.order_by(gained.desc(), Bind.event_id)).all()
        new, growing = [row for row in rows if row.gained == row.size], [row for row in rows if row.gained < row.size]
        events = digests(connection, [row.event_id for row in new[:SHOWN] + growing[:SHOWN]])
        shown = read_alerts(connection, connection.execute(ALERTS.limit(min(alerts, SHOWN))).all())
        last_bound = connection.scalars(sa.select(Change.at).order_by(Change.id.desc()).limit(1)).all()

    def section(gains: list[Row]) -> Section[Gain]:
        return Section(len(gains), [Gain(events[row.event_id], row.gained) for row in gains[:SHOWN]])

    until = max([*last_bound, *(alert.at for alert in shown)], default=None)
    return News(until, Section(alerts, shown), section(new), section(growing))
