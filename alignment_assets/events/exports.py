"""Bindings, events and entities, as outside programs see them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple, TypedDict

import sqlalchemy as sa

from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.stories.exports import TIMELINE
from preprocessing_assets.sources.exports import SOURCE_FIELDS, SOURCES, source_item
from resources.errors import UserError
from resources.mysql.columns import iso
from resources.mysql.database import Condition, Database, Row, chunks, rows_in
from resources.mysql.schema import T_Derived, T_Entity_Bind, T_Event, T_Event_Bind, T_Mention, T_Source
from resources.mysql.story_schema import T_Story_Bind

Bind = T_Event_Bind.c
EVENTS = sa.select(T_Event).where(T_Event.c.size > 0)
MAX_RELATED = 10


class StoryPlace(NamedTuple):
    story_id: str | None
    related: list[str]


class HeadingItem(TypedDict):
    event_id: str
    title: str
    title_en: str | None
    title_zh: str | None
    happened_on: str | None
    place: str | None
    place_zh: str | None
    place_key: str | None
    latitude: float | None
    longitude: float | None


class EventItem(HeadingItem):
    core_id: str
    core_ids: list[str]
    association_ids: list[str]
    start: str | None
    end: str | None
    places: list[str]
    entities: list[str]
    story_id: str | None
    related: list[str]  # other events of its story
    size: int


_JOINED = (*list(HeadingItem.__annotations__)[1:], "start", "end", "size")
_NO_EVENT = dict.fromkeys(f"event_{name}" for name in _JOINED)
_BOUND = ("language", "role", "duplicate_of", "event_id", "story_id")
JOINED_FIELDS = (*SOURCE_FIELDS, *_BOUND, *_NO_EVENT)


def find_event(connection: sa.Connection, event_id: str) -> Row | None:
    """The event with this id or, after merges, its successor. None if it has no sources."""
    found = connection.execute(sa.select(T_Event).where(T_Event.c.event_id == event_id)).first()
    if found and found.merged_into:
        return find_event(connection, found.merged_into)
    return found if found and found.size else None


def resolve_event(connection: sa.Connection, event_id: str) -> Row:
    if not (found := find_event(connection, event_id)):
        raise UserError(f"There is no event {event_id}. `eventalign events` lists them.")
    return found


def heading_item(event: Row) -> HeadingItem:
    place = event.place or {}
    return {
        "event_id": event.event_id,
        "title": event.title,
        "title_en": event.title_en,
        "title_zh": event.title_zh,
        "happened_on": event.happened_on,
        "place": place.get("name_en"),
        "place_zh": place.get("name_zh"),
        "place_key": place.get("key"),
        "latitude": place.get("latitude"),
        "longitude": place.get("longitude"),
    }


def event_items(connection: sa.Connection, events: Sequence[Row]) -> list[EventItem]:
    ids = [event.event_id for event in events]
    members = defaultdict(list)
    query = sa.select(Bind.event_id, Bind.role, Bind.source_id).order_by(Bind.source_id)
    for event_id, role, source_id in rows_in(connection, query, Bind.event_id, ids):
        members[event_id, role].append(source_id)
    stories = story_places(connection, ids)
    return [
        {
            **heading_item(event),
            "core_id": event.core_id,
            "core_ids": members[event.event_id, "core"],
            "association_ids": members[event.event_id, "association"],
            "start": iso(event.start),
            "end": iso(event.end),
            "places": [place["name"] for place in event.places],
            "entities": [entity["name"] for entity in event.entities],
            "story_id": stories[event.event_id].story_id,
            "related": stories[event.event_id].related,
            "size": event.size,
        }
        for event in events
    ]


def story_places(connection: sa.Connection, event_ids: Sequence[str]) -> defaultdict[str, StoryPlace]:
    """Each event's story, and the events that are nearest to it in that story's timeline."""
    bind = T_Story_Bind.c
    own = rows_in(connection, sa.select(bind.story_id).where(bind.story_id.is_not(None)), bind.event_id, event_ids)
    timelines = defaultdict(list)
    query = TIMELINE.with_only_columns(bind.story_id, T_Event.c.event_id)
    for story_id, event_id in rows_in(connection, query, bind.story_id, {story_id for (story_id,) in own}):
        timelines[story_id].append(event_id)
    found: defaultdict[str, StoryPlace] = defaultdict(lambda: StoryPlace(None, []))
    for story_id, timeline in timelines.items():
        for position, event_id in enumerate(timeline):
            start = max(0, min(position - MAX_RELATED // 2, len(timeline) - MAX_RELATED - 1))
            nearest = timeline[start : start + MAX_RELATED + 1]
            found[event_id] = StoryPlace(story_id, [other for other in nearest if other != event_id])
    return found


def event_chunks(db: Database, *conditions: Condition) -> Iterator[tuple[sa.Connection, list[Row]]]:
    """The rows of T_Event that meet the conditions, in order of id and from one snapshot."""
    fill_headings(db)
    with db.read() as connection:
        ids = sorted(connection.scalars(EVENTS.with_only_columns(T_Event.c.event_id).where(*conditions)))
        for chunk in chunks(ids, 1000):
            yield (
                connection,
                sorted(rows_in(connection, EVENTS, T_Event.c.event_id, chunk), key=lambda row: row.event_id),
            )


def bindings(db: Database, *conditions: Condition) -> Iterator[Mapping[str, object]]:
    reason = sa.func.coalesce(Bind.reason, "not aligned yet").label("reason")
    query = sa.select(
        *T_Source.c["source_id", "original_id"], *Bind["event_id", "role", "score"], reason, Bind.duplicate_of
    )
    query = query.outerjoin(T_Event_Bind, Bind.source_id == T_Source.c.source_id).order_by(T_Source.c.number)
    return (row._asdict() for row in db.stream(query.where(*conditions)))


def events(db: Database, *conditions: Condition) -> Iterator[EventItem]:
    for connection, rows in event_chunks(db, *conditions):
        yield from event_items(connection, rows)


def sources_with_events(db: Database, *conditions: Condition) -> Iterator[Mapping[str, object]]:
    """Each source with the fields of its binding and of its event, which are null if it has none."""
    fill_headings(db)
    story = T_Story_Bind.c
    query = SOURCES.add_columns(T_Derived.c.language, *Bind["role", "duplicate_of", "event_id"], story.story_id)
    for table in (T_Derived, T_Event_Bind):
        query = query.outerjoin(table, table.c.source_id == T_Source.c.source_id)
    query = query.outerjoin(T_Story_Bind, story.event_id == Bind.event_id).where(*conditions)
    number = T_Source.c.number
    headings = sa.select(*T_Event.c["event_id", "title", "title_en", "title_zh", "happened_on", "place"])
    headings = headings.add_columns(*T_Event.c["start", "end", "size"]).where(T_Event.c.size > 0)
    with db.read() as connection:
        for chunk in chunks(connection.scalars(query.with_only_columns(number).order_by(number)).all(), 5000):
            rows = rows_in(connection, query.order_by(number), number, chunk)
            found = rows_in(connection, headings, T_Event.c.event_id, {row.event_id for row in rows if row.event_id})
            of_events = {event.event_id: _event_fields(event) for event in found}
            for row in rows:
                item = source_item(row)
                item.update(zip(_BOUND, row[len(SOURCE_FIELDS) :], strict=True))
                yield item | of_events.get(row.event_id, _NO_EVENT)


def _event_fields(event: Row) -> dict[str, object]:
    fields = {**heading_item(event), "start": iso(event.start), "end": iso(event.end), "size": event.size}
    return {f"event_{name}": fields[name] for name in _JOINED}


def entities(db: Database, *conditions: Condition) -> Iterator[Mapping[str, object]]:
    """With conditions on T_Source, only the mentions by the sources that meet them."""
    key, mention = T_Entity_Bind.c.entity_key, T_Mention.c
    entity = T_Entity_Bind.c["entity_key", "qid", "name", "kind"]
    # The database joins each entity's ids into one string, which is quicker than fetching a row for each mention.
    query = sa.select(*entity, *(sa.func.aggregate_strings(ids, " ") for ids in (mention.source_id, Bind.event_id)))
    query = query.select_from(T_Entity_Bind).outerjoin(T_Mention, mention.entity_key == key)
    query = query.outerjoin(T_Event_Bind, Bind.source_id == mention.source_id).group_by(*entity)
    keys = sa.select(key)
    if conditions:
        chosen = sa.select(T_Source.c.source_id).where(*conditions)
        keys = sa.select(mention.entity_key).where(mention.source_id.in_(chosen)).distinct()
        query = query.join(T_Source, T_Source.c.source_id == mention.source_id).where(*conditions)
    with db.read() as connection:
        for chunk in chunks(sorted(connection.scalars(keys))):
            rows = sorted(rows_in(connection, query, key, chunk), key=itemgetter(0))
            for entity_key, qid, name, kind, source_ids, event_ids in rows:
                yield {
                    "entity_key": entity_key,
                    "qid": qid,
                    "name": name,
                    "kind": kind,
                    "source_ids": sorted((source_ids or "").split()),
                    "event_ids": sorted(set((event_ids or "").split())),
                }
