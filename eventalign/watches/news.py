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
from resources.mysql.database import Database
from resources.mysql.schema import T_Bind_Change, T_Event, T_Event_Bind, T_Event_Change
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
    since: datetime
    until: datetime  # of the last thing that was stored, so that looking again from then on misses nothing
    alerts: Section[Alert]
    new: Section[Gain]
    growing: Section[Gain]


def news_since(db: Database, since: datetime) -> News:
    with db.read() as connection:
        last = connection.scalar(LAST_CHANGE) or 0
        after = _last_id_at(connection, last, since)
        new, growing = _gains(db, after, last, connection.scalar(sa.select(sa.func.max(T_Event_Change.c.id))))
        events = digests(connection, [event_id for event_id, _ in new.first + growing.first])
        alerts = ALERTS.where(T_Alert.c.at > since)
        count = connection.scalar(alerts.with_only_columns(sa.func.count(T_Alert.c.alert_id)).order_by(None)) or 0
        shown = read_alerts(connection, connection.execute(alerts.limit(SHOWN)).all())
        last_bound = connection.scalar(sa.select(Change.at).filter_by(id=last)) or since

    def with_events(gains: Section[tuple[str, int]]) -> Section[Gain]:
        return Section(gains.total, [Gain(events[i], sources) for i, sources in gains.first if i in events])

    until = max([since, last_bound, *(alert.at for alert in shown)])
    return News(since, until, Section(count, shown), with_events(new), with_events(growing))


def _last_id_at(connection: sa.Connection, last: int, time: datetime) -> int:
    """Changes have no index on their time, but their ids rise with it."""

    def time_from(change: int) -> datetime:
        return connection.scalars(sa.select(Change.at).where(Change.id >= change).order_by(Change.id).limit(1)).one()

    return bisect_right(range(1, last + 1), time, key=time_from)


@lru_cache(maxsize=32)
def _gains(
    db: Database, after: int, last: int, version: int | None
) -> tuple[Section[tuple[str, int]], Section[tuple[str, int]]]:
    """The new events and the growing ones, each with its gain. `version` ends the caching when any event changes."""
    arrived = sa.select(Change.source_id).where(Change.id > after, Change.id <= last, Change.from_event.is_(None))
    gained = sa.func.count().label("gained")
    query = sa.select(Bind.event_id, gained, T_Event.c.size).join(T_Event, T_Event.c.event_id == Bind.event_id)
    query = query.where(Bind.source_id.in_(arrived)).group_by(Bind.event_id, T_Event.c.size)
    rows = db.all(query.order_by(gained.desc(), Bind.event_id))
    new = [(row.event_id, row.gained) for row in rows if row.gained >= row.size]
    growing = [(row.event_id, row.gained) for row in rows if row.gained < row.size]
    return Section(len(new), new[:SHOWN]), Section(len(growing), growing[:SHOWN])
