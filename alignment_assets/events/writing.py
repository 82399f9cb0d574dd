"""Writing events and bindings, with a record of every change."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import numpy as np
import sqlalchemy as sa

from alignment_assets.briefs.storage.headings import BLANK, heading_columns
from alignment_assets.entities.mentions import resolve_names
from alignment_assets.events.bindings import core_of
from alignment_assets.events.keys import week_of, word_key
from alignment_assets.events.loading import load_items
from alignment_assets.events.recall import sample_of
from alignment_assets.events.records import Binding, BindingChange, Event
from alignment_assets.events.summaries import MAX_CLOCK_ERROR, MAX_STRAY_TIME, summarise
from alignment_assets.matching.items import Item
from alignment_assets.matching.profiles import MEASURES, centrality, strongest
from alignment_assets.matching.terms import Description, describe
from resources.models.text import TextModel
from resources.mysql.columns import Id, Time, now
from resources.mysql.database import Row, execute_in, insert, replace, rows_in
from resources.mysql.schema import (
    T_Bind_Change,
    T_Derived,
    T_Event,
    T_Event_Bind,
    T_Event_Change,
    T_Event_Key,
    T_Source,
)

RECALL_KEYS = 6  # later batches find an event by this many of its strongest words, and as many names
Bind = T_Event_Bind.c
COPIES = sa.select(*T_Source.c["source_id", "published_at", "source_type"], T_Derived.c.language).outerjoin_from(
    T_Source, T_Derived, T_Derived.c.source_id == T_Source.c.source_id
)


def existing_events(connection: sa.Connection, event_ids: Iterable[str]) -> set[str]:
    return {row[0] for row in rows_in(connection, sa.select(T_Event.c.event_id), T_Event.c.event_id, event_ids)}


def open_events(connection: sa.Connection, event_ids: Iterable[str]) -> list[str]:
    query = sa.select(T_Event.c.event_id).where(T_Event.c.size > 0)
    return sorted(row[0] for row in rows_in(connection, query, T_Event.c.event_id, event_ids))


def write_bindings(
    connection: sa.Connection, bindings: Iterable[Binding], changes: Sequence[BindingChange], items: Sequence[Item] = ()
) -> None:
    """A caller that has the bindings' items gives them, which spares reading their sources."""
    at = now()
    rows = {binding.source_id: binding._asdict() for binding in bindings}
    for source in items or rows_in(connection, COPIES, T_Source.c.source_id, rows):
        rows[source.source_id].update(_copies(source), joined_at=at)
    staying = rows.keys() - {change.source_id for change in changes if change.from_event is None}
    for source_id, joined_at in rows_in(
        connection, sa.select(*Bind["source_id", "joined_at"]), Bind.source_id, staying
    ):
        rows[source_id]["joined_at"] = joined_at
    replace(connection, Bind.source_id, list(rows.values()))
    insert(connection, T_Bind_Change, (change._asdict() | {"at": at} for change in changes))


def renew_binding(connection: sa.Connection, item: Item) -> None:
    """Bring a pinned binding in line with its source, which has changed."""
    renewal = T_Event_Bind.update().values(stamp=item.stamp, **_copies(item))
    connection.execute(renewal.filter_by(source_id=item.source_id))


def _copies(source: Item | Row) -> dict[str, object]:
    return {"published_at": source.published_at, "source_type": source.source_type, "language": source.language}


def mark_cores(connection: sa.Connection, events: Iterable[Event]) -> None:
    execute_in(connection, T_Event_Bind.update().values(role="core"), Bind.source_id, [e.core_id for e in events])


def write_events(
    connection: sa.Connection, events: Sequence[Event], items: Sequence[Item], sources: Description, groups: np.ndarray
) -> None:
    """Write events with their headings and recall keys. `groups` has each item's position in `events`, or -1."""
    ids = [event.event_id for event in events]
    members = defaultdict(list)
    for row in np.flatnonzero(groups >= 0).tolist():
        members[ids[groups[row]]].append(items[row])
    headings = list(heading_columns(connection, events, members))
    profiles = sources.profiles.summed(groups)
    is_key = np.zeros(len(profiles.measures), bool)
    is_key[: len(sources.terms)] = [not term.startswith("=") for term in sources.terms]  # numbers find too much
    weights = (is_key * profiles.measures[:, MEASURES.index(measure)] for measure in ("words", "names"))
    words, names = (strongest(profiles.terms, one, RECALL_KEYS) for one in weights)
    terms = (words + names).tocoo()
    keys = {(ids[row], word_key(sources.terms[column])) for row, column in np.transpose(terms.coords).tolist()}
    known = existing_events(connection, ids)
    for table in (T_Event, T_Event_Key):
        execute_in(connection, table.delete(), table.c.event_id, known)
    insert(connection, T_Event, (event._asdict() | heading for event, heading in zip(events, headings, strict=True)))
    weeks = {event.event_id: _weeks(event, members[event.event_id]) for event in events}
    insert(connection, T_Event_Key, ({"event_id": e, "word": word, **weeks[e]} for e, word in sorted(keys)))
    log_changes(connection, {event_id: "updated" if event_id in known else "created" for event_id in ids})


def _weeks(event: Event, members: Sequence[Item]) -> dict[str, int]:
    """An undated event goes by the arrival of its sources."""
    times = [event.start, event.end] if event.start and event.end else [item.arrived_at or now() for item in members]
    return {"first_week": week_of(min(times)), "last_week": week_of(max(times))}


def retire_events(connection: sa.Connection, successors: Mapping[str, str | None], cause: str) -> None:
    """Close events, handing any sources that they still have to their successors."""
    if not successors:
        return
    old, new = sa.bindparam("old", type_=Id), sa.bindparam("new", type_=Id)
    change = Bind.source_id, sa.literal(now(), Time), Bind.event_id, new, Bind.role, sa.literal(cause)
    columns = ["source_id", "at", "from_event", "to_event", "role", "cause"]
    closed: dict[str, object] = {"merged_into": new, "size": 0, "stale": False, "core_id": None}
    closed |= BLANK | {"title": "", "places": [], "entities": []}  # its sources may have been deleted
    for statement in (
        T_Bind_Change.insert().from_select(columns, sa.select(*change).where(Bind.event_id == old)),
        T_Event_Bind.update().where(Bind.event_id == old).values(event_id=new),
        T_Event.update().where(T_Event.c.event_id == old).values(closed),
    ):
        connection.execute(statement, [{"old": event_id, "new": to} for event_id, to in successors.items()])
    execute_in(connection, T_Event_Key.delete(), T_Event_Key.c.event_id, list(successors))
    log_changes(
        connection, {event_id: "merged" if successor else "removed" for event_id, successor in successors.items()}
    )


def recount(connection: sa.Connection, event: Event) -> Event:
    """The event with the size and time span of all of its sources, rather than of a sample."""
    time: sa.ColumnElement[datetime] = Bind.published_at
    if event.start and event.end:
        latest = min(event.end + MAX_STRAY_TIME, max(event.end, now() + MAX_CLOCK_ERROR))
        time = sa.case((time.between(event.start - MAX_STRAY_TIME, latest), time))
    query = sa.select(sa.func.count(), sa.func.min(time), sa.func.max(time)).where(Bind.event_id == event.event_id)
    size, start, end = connection.execute(query).one()
    return event._replace(size=size, start=start, end=end)


def refresh_events(connection: sa.Connection, event_ids: Sequence[str], text_model: TextModel) -> None:
    """Bring events in line with their bindings, after a correction or a removal. An emptied one is closed."""
    samples = {event_id: sample_of(connection, event_id) for event_id in event_ids}
    retire_events(connection, {event_id: None for event_id, sample in samples.items() if not sample}, "emptied")
    numbers = {event_id: number for number, event_id in enumerate(e for e in samples if samples[e])}
    if not numbers:
        return
    items = load_items(connection, [source_id for sample in samples.values() for source_id in sample])
    description = describe(items, text_model.words)
    groups = np.array([numbers[str(item.event_id)] for item in items])
    profiles = description.profiles.concat(description.profiles.summed(groups))
    typical = centrality(profiles.compare(np.arange(len(items)), len(items) + groups))
    rows = {event_id: np.flatnonzero(groups == number) for event_id, number in numbers.items()}
    members = resolve_names(connection, {event_id: [items[row] for row in rows[event_id]] for event_id in rows})
    events = []
    for event_id in numbers:
        core = core_of(members[event_id], typical[rows[event_id]].tolist())
        events.append(recount(connection, summarise(event_id, core.source_id, members[event_id])))
    mark_cores(connection, events)
    write_events(connection, events, items, description, groups)


def log_changes(connection: sa.Connection, changes: Mapping[str, str]) -> None:
    at = now()
    insert(connection, T_Event_Change, ({"event_id": e, "change": change, "at": at} for e, change in changes.items()))
