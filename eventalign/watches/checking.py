"""Raising alerts for the events that new sources have joined.

An alert is raised for what is true of an event now, was not true of the sources that it had before the watch was made,
and has not been reported. Only a newly bound source leads here, so no merge, backfill or retry raises one by itself.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import itemgetter
from typing import NamedTuple, TypedDict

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
from resources.mysql.database import Query, Row, chunks, insert, rows_in
from resources.mysql.schema import T_Bind_Change, T_Derived, T_Event, T_Event_Bind, T_Source
from resources.mysql.watch_schema import T_Alert, T_Notification, T_Watch

SIZES = (10, 100, 1000, 10_000, 100_000)
FIRST_SOURCES = 200  # of an event, which are read again whenever it gains one
EVENTS_AT_ONCE = 200

Bind, Change = T_Event_Bind.c, T_Bind_Change.c
_DERIVED = T_Source.join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
_JOINED = (
    sa.select(sa.func.coalesce(sa.func.max(Change.id), 0)).where(Change.source_id == Bind.source_id).scalar_subquery()
)
_MEMBERS = sa.select(
    Bind.event_id, T_Source.c.number, Bind.source_id, T_Derived.c.language, _JOINED, T_Source.c.revision
).select_from(_DERIVED.join(T_Event_Bind, Bind.source_id == T_Source.c.source_id))
_TEXTS = sa.select(
    T_Source.c.source_id, sa.func.substr(T_Source.c.tweet_topic, 1, NAME_CHARACTERS), T_Derived.c.entities
).select_from(_DERIVED)

type _Unmatched = dict[str, list[int]]  # by large event, the last change and revision of the sources that were read


class _NewAlert(TypedDict):
    watch_id: int
    event_id: str
    source_id: str
    reasons: list[Reason]
    size: int


class _Member(NamedTuple):
    number: int
    source_id: str
    language: str
    joined: int  # the id of its last row in T_Bind_Change
    revision: int  # that brought its present text


class _Sources(NamedTuple):
    """Some of an event's sources, in order of arrival."""

    ids: list[str]
    languages: set[str]

    @classmethod
    def of(cls, members: Sequence[_Member]) -> _Sources:
        return cls([member.source_id for member in members], {member.language for member in members})

    @property
    def is_bilingual(self) -> bool:
        return {"en", "zh"} <= self.languages


@dataclass
class _Event:
    event_id: str
    fresh: set[str]  # the sources that were bound since the last check
    members: list[_Member] = field(default_factory=list)  # in order of arrival
    alerts: list[Row] = field(default_factory=list)  # those of any watch, for it or for what it was before

    @cached_property
    def now(self) -> _Sources:
        return _Sources.of(self.members)

    @cached_property
    def sample(self) -> list[str]:
        """The sources that are read at every check: the first, the fresh, and those that have raised an alert."""
        also = self.fresh | {alert.source_id for alert in self.alerts}
        return [source_id for n, source_id in enumerate(self.now.ids) if n < FIRST_SOURCES or source_id in also]


class _Texts:
    """Each source is read and cut into terms once, however many watches ask for it."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection, self._texts = connection, dict[str, Text]()

    def load(self, source_ids: Iterable[str]) -> None:
        lacking = [source_id for source_id in source_ids if source_id not in self._texts]
        for source_id, text, entities in rows_in(self._connection, _TEXTS, T_Source.c.source_id, lacking):
            self._texts[source_id] = Text.of(text, map(Entity.from_json, entities))

    def first_match(self, matcher: Matcher, source_ids: Sequence[str]) -> str | None:
        for position, source_id in enumerate(source_ids):
            if source_id not in self._texts:
                self.load(source_ids[position : position + FIRST_SOURCES])
            if matcher.matches(self._texts[source_id]):
                return source_id
        return None


@dataclass(frozen=True)
class _Test:
    """One watch, as a test of sources."""

    watch: Row
    first_match: Callable[[Sequence[str]], str | None]
    passing: set[str] | None  # the sources that pass its place and entity, if it has either
    unmatched: _Unmatched  # its column of that name, which the check brings up to date

    def passes_filters(self, sources: _Sources) -> bool:
        return (
            (self.passing is None or not self.passing.isdisjoint(sources.ids))
            and len(sources.ids) >= self.watch.min_size
            and self.watch.language in (None, *sources.languages)
        )


def check_watches(home: Home) -> int:
    """Returns the number of alerts raised. They are stored together with how far each watch has got."""
    db = home.db
    with db.lock("watches"):
        with db.read() as connection:
            last = connection.scalar(LAST_CHANGE)
            if not (watches := connection.execute(sa.select(T_Watch).where(T_Watch.c.checked < last)).all()):
                return 0
            unmatched = {watch.watch_id: dict(watch.unmatched or {}) for watch in watches}
            found = list(_new_alerts(home, connection, watches, unmatched))
        with db.write() as connection:
            targets = {row.watch_id: row.targets for row in connection.execute(sa.select(T_Watch))}
            found = [alert for alert in found if alert["watch_id"] in targets]  # a watch may just have been deleted
            for alert in found:
                key = connection.execute(T_Alert.insert().values(at=now(), **alert)).inserted_primary_key
                due = {"alert_id": key and key[0], "attempts": 0, "due_at": now()}
                insert(connection, T_Notification, (due | {"target": name} for name in targets[alert["watch_id"]]))
            for watch_id, events in unmatched.items():
                connection.execute(T_Watch.update().filter_by(watch_id=watch_id).values(checked=last, unmatched=events))
    return len(found)


def _new_alerts(
    home: Home, connection: sa.Connection, watches: Sequence[Row], unmatched: dict[int, _Unmatched]
) -> Iterator[_NewAlert]:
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
        events = {event_id: _Event(event_id, fresh[event_id]) for event_id in event_ids}
        texts = _Texts(connection)
        _load_events(connection, events)
        texts.load(source_id for event in events.values() for source_id in event.sample)
        for watch, matcher, query in zip(watches, matchers, filters, strict=True):
            passing = None if query is None else {row[0] for row in rows_in(connection, query, Bind.event_id, events)}
            test = _Test(watch, partial(texts.first_match, matcher), passing, unmatched[watch.watch_id])
            yield from filter(None, (_alert_for(test, event) for event in events.values()))


def _alert_for(test: _Test, event: _Event) -> _NewAlert | None:
    if not (source_id := _matching_source(test, event)):
        return None
    earlier = [alert for alert in event.alerts if alert.watch_id == test.watch.watch_id]
    old = _Sources.of([member for member in event.members if member.number <= test.watch.last_old_source])
    size, reasons = len(event.members), list[Reason]()
    if not earlier and not (test.passes_filters(old) and test.first_match(old.ids)):
        reasons.append("match")
    if _passes_a_size(max([len(old.ids), *(alert.size for alert in earlier)]), size):
        reasons.append("size")
    if event.now.is_bilingual and not (old.is_bilingual or any("languages" in alert.reasons for alert in earlier)):
        reasons.append("languages")
    if not reasons:
        return None
    return _NewAlert(
        watch_id=test.watch.watch_id, event_id=event.event_id, source_id=source_id, reasons=reasons, size=size
    )


def _matching_source(test: _Test, event: _Event) -> str | None:
    """A source that matches, if the event passes the filters.

    Reading all of a large event at every batch would take too long. So once none of its sources has matched, only
    those that have since arrived, been moved to it or been edited are read.
    """
    if not test.passes_filters(event.now):
        return None
    if (found := test.first_match(event.sample)) or len(event.sample) == len(event.members):
        return found
    joined, revision = test.unmatched.get(event.event_id, [-1, -1])
    unread = [member for member in event.members if member.joined > joined or member.revision > revision]
    if not (found := test.first_match([member.source_id for member in unread])):
        test.unmatched[event.event_id] = [max(m.joined for m in event.members), max(m.revision for m in event.members)]
    return found


def _passes_a_size(before: int, after: int) -> bool:
    return any(before < size <= after for size in SIZES)


def _load_events(connection: sa.Connection, events: dict[str, _Event]) -> None:
    """Fill in their members and alerts."""
    event_ids = list(events)
    for event_id, *member in sorted(rows_in(connection, _MEMBERS, Bind.event_id, event_ids), key=itemgetter(1)):
        events[event_id].members.append(_Member(*member))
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


def _passing(home: Home, watch: Row) -> Query | None:
    """The bound sources that mention the watch's entity, in the events that happened at its place."""
    try:
        conditions = source_conditions(home, EventFilters(place=watch.place, entity=watch.entity))
    except UnknownNameError:  # no source has named it yet
        conditions = [sa.false()]
    return _MEMBERS.with_only_columns(Bind.source_id).where(*conditions) if conditions else None
