"""What has arrived since a time: alerts, and the events that have appeared or grown."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa

from eventalign.caching import until_next_write
from eventalign.watches.alerts import ALERTS, Alert, read_alerts
from eventalign.watches.digests import Digest, digests
from eventalign.watches.saved import LAST_CHANGE
from resources.mysql.database import Condition, Database, Query
from resources.mysql.schema import T_Bind_Change, T_Event_Bind
from resources.mysql.watch_schema import T_Alert

SHOWN = 3  # of each kind
FEW_CHANGES = 50_000  # after more than these, reading all events is quicker than picking out those that changed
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
        alerts = connection.scalars(sa.select(sa.func.count()).where(T_Alert.c.at > since)).one()
    # The briefs of large events are slow to make.
    return until_next_write(db, ("news", last_seen, alerts), partial(_news, db, last_seen, alerts))


def _last_change_at(connection: sa.Connection, time: datetime) -> int:
    """Changes have no index on their time, but their ids rise with it."""

    def time_from(change: int) -> datetime:
        return connection.scalars(sa.select(Change.at).where(Change.id >= change).order_by(Change.id).limit(1)).one()

    return bisect_right(range(1, (connection.scalar(LAST_CHANGE) or 0) + 1), time, key=time_from)


def _news(db: Database, last_seen: int, alerts: int) -> News:
    with db.read() as connection:
        rows = connection.execute(_largest_gains(connection, last_seen)).all()
        events = digests(connection, [row.event_id for row in rows])
        shown = read_alerts(connection, connection.execute(ALERTS.limit(min(alerts, SHOWN))).all())
        last_bound = connection.scalars(sa.select(Change.at).order_by(Change.id.desc()).limit(1)).all()

    def section(is_new: bool) -> Section[Gain]:
        gains = sorted((row for row in rows if row.is_new == is_new), key=lambda row: (-row.gained, row.event_id))
        return Section(gains[0].total if gains else 0, [Gain(events[row.event_id], row.gained) for row in gains])

    until = max([*last_bound, *(alert.at for alert in shown)], default=None)
    return News(until, Section(alerts, shown), section(is_new=True), section(is_new=False))


def _largest_gains(connection: sa.Connection, last_seen: int) -> sa.CompoundSelect[Any]:
    """The events that have gained most since that change, among the new and among the others, with their totals."""
    unseen = sa.select(Change.at).where(Change.id > last_seen).order_by(Change.id)
    first = sa.literal(connection.scalar(unseen.limit(1)), Change.at.type)
    gained = sa.func.count(sa.case((Bind.joined_at >= first, 1)))
    query = sa.select(Bind.event_id, gained.label("gained"), (gained == sa.func.count()).label("is_new"))
    query = query.where(Bind.event_id.is_not(None)).group_by(Bind.event_id).having(gained > 0)
    if not connection.scalar(unseen.offset(FEW_CHANGES).limit(1)):
        query = query.where(Bind.event_id.in_(sa.select(Change.to_event).where(Change.id > last_seen)))
    gains = query.cte("gains")

    def largest(of_kind: Condition) -> Query:
        total = sa.select(sa.func.count()).select_from(gains).where(of_kind).correlate(None).scalar_subquery()
        ranked = sa.select(gains, total.label("total")).where(of_kind).order_by(gains.c.gained.desc(), gains.c.event_id)
        return ranked.limit(SHOWN).subquery().select()

    return sa.union_all(largest(gains.c.is_new), largest(~gains.c.is_new))
