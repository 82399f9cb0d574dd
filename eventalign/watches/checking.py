"""Raising alerts for the events that new sources have joined.

An alert is raised for what is true of an event now, was not true of the sources that it had before the watch was made,
and has not been reported. Only a newly bound source leads here, so no merge, backfill or retry raises one by itself.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from alignment_assets.entities.lookup import UnknownNameError
from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.analysis import NAME_CHARACTERS, names_with
from alignment_assets.fingerprint.model import Entity
from eventalign.event_filters import EventFilters, source_conditions
from eventalign.watches.alerts import Reason
from eventalign.watches.matching import Matcher, Text
from eventalign.watches.saved import LAST_CHANGE
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Query, Row, chunks, execute_in, insert, rows_in
from resources.mysql.schema import T_Bind_Change, T_Derived, T_Event, T_Event_Bind, T_Source
from resources.mysql.watch_schema import T_Alert, T_Notification, T_Watch

SIZES = (10, 100, 1000, 10_000, 100_000)
FIRST_SOURCES = 200  # of an event's earlier sources, only these are read again for the query
EVENTS_AT_ONCE = 200

Bind, Change = T_Event_Bind.c, T_Bind_Change.c
_DERIVED = T_Source.join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
_MEMBERS = sa.select(Bind.event_id, Bind.source_id, T_Source.c.number, T_Derived.c.language).select_from(
    _DERIVED.join(T_Event_Bind, Bind.source_id == T_Source.c.source_id)
)
_TEXTS = sa.select(
    T_Source.c.source_id, sa.func.substr(T_Source.c.tweet_topic, 1, NAME_CHARACTERS), T_Derived.c.entities
).select_from(_DERIVED)


@dataclass
class _Event:
    members: list[Row] = field(default_factory=list)  # in order of arrival
    alerts: list[Row] = field(default_factory=list)  # those of any watch, for it or for what it was before


@dataclass(frozen=True)
class _Test:
    """One watch, as a test of a set of sources."""

    watch: Row
    matches: Callable[[str], bool]
    passing: set[str]  # the sources that pass its place and entity

    def witness(self, members: Sequence[Row], also: Collection[str]) -> str | None:
        """A source that matches, if they pass the filters. Besides the first ones, those in `also` are read."""
        ids = [member.source_id for member in members]
        if len(ids) < self.watch.min_size or self.passing.isdisjoint(ids):
            return None
        if self.watch.language and self.watch.language not in _languages(members):
            return None
        return next((i for n, i in enumerate(ids) if (n < FIRST_SOURCES or i in also) and self.matches(i)), None)


def check_watches(home: Home) -> int:
    """Returns the number of alerts raised. They are stored together with how far each watch has got."""
    db = home.db
    with db.lock("watches"):
        with db.read() as connection:
            last = connection.scalar(LAST_CHANGE)
            if not (watches := connection.execute(sa.select(T_Watch).where(T_Watch.c.checked < last)).all()):
                return 0
            found = list(_new_alerts(home, connection, watches))
        with db.write() as connection:
            targets = {row.watch_id: row.targets for row in connection.execute(sa.select(T_Watch))}
            found = [alert for alert in found if alert["watch_id"] in targets]  # a watch may just have been deleted
            for alert in found:
                key = connection.execute(T_Alert.insert().values(at=now(), **alert)).inserted_primary_key
                due = {"alert_id": key and key[0], "attempts": 0, "due_at": now()}
                insert(connection, T_Notification, (due | {"target": name} for name in targets[alert["watch_id"]]))
            checked = [watch.watch_id for watch in watches]
            execute_in(connection, T_Watch.update().values(checked=last), T_Watch.c.watch_id, checked)
    return len(found)


def _new_alerts(home: Home, connection: sa.Connection, watches: Sequence[Row]) -> Iterator[dict[str, Any]]:
    arrived = sa.select(Bind.event_id, Bind.source_id).join(T_Bind_Change, Change.source_id == Bind.source_id)
    arrived = arrived.where(Change.id > min(watch.checked for watch in watches), Change.from_event.is_(None))
    fresh = defaultdict(set)
    for event_id, source_id in connection.execute(arrived.where(Bind.event_id.is_not(None)).order_by(Change.id)):
        fresh[event_id].add(source_id)
    if not fresh:
        return
    names = names_with(learned.load(home.db))
    matchers = [Matcher(watch.query, watch.translations, names) for watch in watches]
    filters = [_passing(home, watch) for watch in watches]
    for event_ids in chunks(fresh, EVENTS_AT_ONCE):
        events = _load_events(connection, event_ids)
        also = {i: fresh[i] | {alert.source_id for alert in event.alerts} for i, event in events.items()}
        read = {m.source_id for event in events.values() for m in event.members[:FIRST_SOURCES]}.union(*also.values())
        rows = {row.source_id: row for row in rows_in(connection, _TEXTS, T_Source.c.source_id, read)}
        text_of = cache(partial(_text, rows))
        for watch, matcher, query in zip(watches, matchers, filters, strict=True):
            passing = {source_id for (source_id,) in rows_in(connection, query, Bind.event_id, event_ids)}
            test = _Test(watch, partial(_matches, matcher, text_of), passing)
            for event_id, event in events.items():
                if alert := _judge(test, event, also[event_id]):
                    yield alert | {"watch_id": watch.watch_id, "event_id": event_id}


def _judge(test: _Test, event: _Event, also: Collection[str]) -> dict[str, Any] | None:
    if not (witness := test.witness(event.members, also)):
        return None
    earlier = [alert for alert in event.alerts if alert.watch_id == test.watch.watch_id]
    old = [member for member in event.members if member.number <= test.watch.last_old_source]
    size, known_size = len(event.members), max([len(old), *(alert.size for alert in earlier)])
    reasons: list[Reason] = []
    if not earlier and not test.witness(old, also):
        reasons.append("match")
    if any(known_size < passed <= size for passed in SIZES):
        reasons.append("size")
    is_known = _is_bilingual(old) or any("languages" in alert.reasons for alert in earlier)
    if _is_bilingual(event.members) and not is_known:
        reasons.append("languages")
    return {"source_id": witness, "reasons": reasons, "size": size} if reasons else None


def _load_events(connection: sa.Connection, event_ids: Sequence[str]) -> dict[str, _Event]:
    events = {event_id: _Event() for event_id in event_ids}
    for member in sorted(rows_in(connection, _MEMBERS, Bind.event_id, event_ids), key=lambda row: row.number):
        events[member.event_id].members.append(member)
    by_source = sa.select(T_Alert, Bind.event_id.label("now_in")).join(
        T_Event_Bind, Bind.source_id == T_Alert.c.source_id
    )
    for alert in rows_in(connection, by_source, Bind.event_id, event_ids):
        events[alert.now_in].alerts.append(alert)
    successors = {event_id: event_id for event_id in event_ids}
    while successors:  # each event, then those that were merged into it, and so on
        for alert in rows_in(connection, sa.select(T_Alert), T_Alert.c.event_id, successors):
            events[successors[alert.event_id]].alerts.append(alert)
        merged = rows_in(
            connection, sa.select(*T_Event.c["event_id", "merged_into"]), T_Event.c.merged_into, successors
        )
        successors = {row.event_id: successors[row.merged_into] for row in merged}
    return events


def _passing(home: Home, watch: Row) -> Query:
    """The bound sources that mention the watch's entity, in the events that happened at its place."""
    try:
        conditions = source_conditions(home, EventFilters(place=watch.place, entity=watch.entity))
    except UnknownNameError:  # no source has named it yet
        conditions = [sa.false()]
    return _MEMBERS.with_only_columns(Bind.source_id).where(*conditions)


def _text(rows: dict[str, Row], source_id: str) -> Text:
    _, text, entities = rows[source_id]
    return Text.of(text, map(Entity.from_json, entities))


def _matches(matcher: Matcher, text_of: Callable[[str], Text], source_id: str) -> bool:
    return matcher.matches(text_of(source_id))


def _languages(members: Iterable[Row]) -> set[str]:
    return {member.language for member in members}


def _is_bilingual(members: Iterable[Row]) -> bool:
    return {"en", "zh"} <= _languages(members)
