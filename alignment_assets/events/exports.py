"""Bindings, events and entities, as outside programs see them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypedDict

import sqlalchemy as sa

from resources.errors import UserError
from resources.mysql.columns import iso
from resources.mysql.database import Database, Row, chunks, rows_in
from resources.mysql.schema import T_Entity_Bind, T_Event, T_Event_Bind, T_Mention, T_Source

Bind = T_Event_Bind.c
EVENTS = sa.select(T_Event).where(T_Event.c.size > 0)


class EventItem(TypedDict):
    event_id: str
    title: str
    core_id: str
    core_ids: list[str]
    association_ids: list[str]
    start: str | None
    end: str | None
    places: list[str]
    entities: list[str]
    related: list[str]
    size: int


def resolve_event(connection: sa.Connection, event_id: str) -> Row:
    """The event with this id or, after merges, its successor."""
    found = connection.execute(sa.select(T_Event).where(T_Event.c.event_id == event_id)).first()
    if found and found.merged_into:
        return resolve_event(connection, found.merged_into)
    if not found or not found.size:
        raise UserError(f"There is no event {event_id}. `eventalign events` lists them.")
    return found


def event_items(connection: sa.Connection, events: Sequence[Row]) -> list[EventItem]:
    members = defaultdict(list)
    query = sa.select(Bind.event_id, Bind.role, Bind.source_id).order_by(Bind.source_id)
    for event_id, role, source_id in rows_in(connection, query, Bind.event_id, [event.event_id for event in events]):
        members[event_id, role].append(source_id)
    successors = _successors(connection, {other for event in events for other in event.related})
    return [
        {
            "event_id": event.event_id,
            "title": event.title,
            "core_id": event.core_id,
            "core_ids": members[event.event_id, "core"],
            "association_ids": members[event.event_id, "association"],
            "start": iso(event.start),
            "end": iso(event.end),
            "places": [place["name"] for place in event.places],
            "entities": [entity["name"] for entity in event.entities],
            "related": [e for e in dict.fromkeys(map(successors.get, event.related)) if e and e != event.event_id],
            "size": event.size,
        }
        for event in events
    ]


def bindings(db: Database) -> Iterator[Mapping[str, object]]:
    reason = sa.func.coalesce(Bind.reason, "not aligned yet").label("reason")
    query = sa.select(
        *T_Source.c["source_id", "original_id"], *Bind["event_id", "role", "score"], reason, Bind.duplicate_of
    )
    query = query.outerjoin(T_Event_Bind, Bind.source_id == T_Source.c.source_id).order_by(T_Source.c.number)
    return (row._asdict() for row in db.stream(query))


def events(db: Database) -> Iterator[EventItem]:
    with db.read() as connection:
        ids = sorted(connection.scalars(EVENTS.with_only_columns(T_Event.c.event_id)))
        for chunk in chunks(ids, 1000):
            rows = rows_in(connection, EVENTS, T_Event.c.event_id, chunk)
            yield from event_items(connection, sorted(rows, key=lambda row: row.event_id))


def entities(db: Database) -> Iterator[Mapping[str, object]]:
    key = T_Entity_Bind.c.entity_key
    query = sa.select(T_Mention.c.entity_key, T_Mention.c.source_id, Bind.event_id)
    query = query.outerjoin(T_Event_Bind, Bind.source_id == T_Mention.c.source_id)
    with db.read() as connection:
        for chunk in chunks(sorted(connection.scalars(sa.select(key))), 1000):
            mentions = defaultdict(list)
            for mention in rows_in(connection, query, T_Mention.c.entity_key, chunk):
                mentions[mention.entity_key].append(mention)
            for entity in sorted(rows_in(connection, sa.select(T_Entity_Bind), key, chunk), key=lambda row: row[0]):
                of_entity = mentions[entity.entity_key]
                yield entity._asdict() | {
                    "source_ids": sorted(mention.source_id for mention in of_entity),
                    "event_ids": sorted({mention.event_id for mention in of_entity if mention.event_id}),
                }


def _successors(connection: sa.Connection, event_ids: set[str]) -> dict[str, str]:
    """The living event that each id leads to, where there is one."""
    rows = rows_in(connection, sa.select(*T_Event.c["event_id", "merged_into", "size"]), T_Event.c.event_id, event_ids)
    merged = {row.event_id: row.merged_into for row in rows if row.merged_into}
    onward = _successors(connection, set(merged.values())) if merged else {}
    return {row.event_id: row.event_id for row in rows if row.size} | {
        a: onward[b] for a, b in merged.items() if b in onward
    }
