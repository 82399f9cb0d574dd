"""Writing events and bindings, with a record of every change."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from alignment_assets.events.loading import load_items
from alignment_assets.events.recall import sample_of, word_key
from alignment_assets.events.summaries import summarise
from alignment_assets.matching.features import Pairs
from alignment_assets.matching.profiles import strongest
from alignment_assets.matching.terms import Description, describe, topics_of
from resources.models.text import TextModel
from resources.mysql.columns import now
from resources.mysql.database import execute_in, insert, replace, rows_in
from resources.mysql.schema import T_Bind_Change, T_Event, T_Event_Bind, T_Event_Change, T_Event_Key, T_Source

KEYS = 8  # telling words kept for each event
Bind = T_Event_Bind.c
type Values = dict[str, Any]


def existing_events(connection: sa.Connection, event_ids: Iterable[str]) -> set[str]:
    return {row[0] for row in rows_in(connection, sa.select(T_Event.c.event_id), T_Event.c.event_id, event_ids)}


def write_bindings(connection: sa.Connection, bindings: Sequence[Values], changes: Iterable[Values]) -> None:
    """`changes` have the source_id, from_event, to_event, role and cause."""
    replace(connection, Bind.source_id, bindings)
    at = now()
    insert(connection, T_Bind_Change, (change | {"at": at} for change in changes))


def write_events(connection: sa.Connection, events: Sequence[Values], keys: Mapping[str, set[int]]) -> None:
    known = existing_events(connection, [event["event_id"] for event in events])
    execute_in(connection, T_Event.delete(), T_Event.c.event_id, known)
    execute_in(connection, T_Event_Key.delete(), T_Event_Key.c.event_id, known)
    insert(connection, T_Event, events)
    insert(connection, T_Event_Key, ({"event_id": e, "word": word} for e in sorted(keys) for word in sorted(keys[e])))
    _announce(connection, {e["event_id"]: "updated" if e["event_id"] in known else "created" for e in events})


def retire_events(connection: sa.Connection, successors: Mapping[str, str | None], cause: str) -> None:
    """Close events, handing any sources that they still have to their successors."""
    for event_id, successor in successors.items():
        change = (
            Bind.source_id,
            sa.literal(now(), T_Bind_Change.c.at.type),
            Bind.event_id,
            sa.literal(successor, Bind.event_id.type),
        )
        changes = sa.select(*change, Bind.role, sa.literal(cause)).where(Bind.event_id == event_id)
        columns = ["source_id", "at", "from_event", "to_event", "role", "cause"]
        connection.execute(T_Bind_Change.insert().from_select(columns, changes))
        connection.execute(T_Event_Bind.update().where(Bind.event_id == event_id).values(event_id=successor))
        closed: Values = {"merged_into": successor, "size": 0, "stale": False, "core_id": None}
        closed |= {"title": "", "places": [], "entities": [], "related": []}  # its sources may have been deleted
        connection.execute(T_Event.update().where(T_Event.c.event_id == event_id).values(closed))
    execute_in(connection, T_Event_Key.delete(), T_Event_Key.c.event_id, list(successors))
    _announce(
        connection, {event_id: "merged" if successor else "removed" for event_id, successor in successors.items()}
    )


def telling_words(description: Description, groups: np.ndarray) -> list[set[int]]:
    """The keys by which each group of sources will be recalled."""
    terms = strongest(description.profiles.summed(groups).terms, description.telling, KEYS)
    columns = [word_key(description.terms[column]) for column in terms.indices.tolist()]
    return [set(columns[start:end]) for start, end in zip(terms.indptr[:-1], terms.indptr[1:], strict=True)]


def recount(connection: sa.Connection, event_id: str) -> Values:
    """An event's size and time span, from all of its sources."""
    published = T_Source.c.published_at
    query = sa.select(
        sa.func.count().label("size"), sa.func.min(published).label("start"), sa.func.max(published).label("end")
    )
    query = query.join(T_Event_Bind, Bind.source_id == T_Source.c.source_id).where(Bind.event_id == event_id)
    return connection.execute(query).one()._asdict()


def refresh_events(connection: sa.Connection, event_ids: Sequence[str], text_model: TextModel) -> None:
    """Bring events in line with their bindings, after a correction or a removal. An emptied one is closed."""
    samples = {event_id: sample_of(connection, event_id) for event_id in event_ids}
    retire_events(connection, {event_id: None for event_id, sample in samples.items() if not sample}, "emptied")
    numbers = {event_id: number for number, event_id in enumerate(e for e in samples if samples[e])}
    if not numbers:
        return
    items = load_items(connection, [source_id for sample in samples.values() for source_id in sample])
    description = describe(items, topics_of(items, text_model.words), [[] for _ in items], text_model.words)
    groups = np.array([numbers[str(item.event_id)] for item in items])
    profiles = description.profiles.then(description.profiles.summed(groups))
    centrality = Pairs.of(profiles, np.arange(len(items)), len(items) + groups).likeness()
    query = sa.select(T_Event.c.event_id, T_Event.c.related)
    related = {row.event_id: row.related for row in rows_in(connection, query, T_Event.c.event_id, list(numbers))}
    events = []
    for event_id, number in numbers.items():
        rows = np.flatnonzero(groups == number)
        event = summarise([items[row] for row in rows], centrality[rows].tolist()) | recount(connection, event_id)
        events.append(event | {"event_id": event_id, "related": related.get(event_id, [])})
    execute_in(connection, T_Event_Bind.update().values(role="core"), Bind.source_id, [e["core_id"] for e in events])
    write_events(connection, events, dict(zip(numbers, telling_words(description, groups), strict=True)))


def _announce(connection: sa.Connection, changes: Mapping[str, str]) -> None:
    at = now()
    insert(connection, T_Event_Change, ({"event_id": e, "change": change, "at": at} for e, change in changes.items()))
