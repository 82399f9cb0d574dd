"""Queries about events: the list, one event with its brief, and the feed of changes."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.briefs.model import Coverage, Sentence, Toll
from alignment_assets.briefs.storage.exports import brief_fields
from alignment_assets.briefs.storage.reading import read_brief
from alignment_assets.events.exports import EVENTS, heading_item, resolve_event, story_places
from eventalign import event_filters
from eventalign.event_filters import EventFilters
from eventalign.web.parameters import Paging, Role
from eventalign.web.queries import corrections
from eventalign.web.queries.corrections import Correction
from eventalign.web.queries.entities import Entity, local_names
from eventalign.web.queries.pictures import Picture, pictures_of
from eventalign.web.queries.timelines import Timeline, timelines
from eventalign.web.responses import Model, Page, page_of, page_rows
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Event_Change, T_Mention, T_Source
from resources.mysql.story_schema import T_Story_Bind

Bind = T_Event_Bind.c
SPARK_BARS, PLOT_BARS = 28, 72


class EventParams(EventFilters, Paging):
    pass


class Event(Model):
    event_id: str
    title: str
    title_en: str | None = Field(description="From a source in English, or set by a person.")
    title_zh: str | None = Field(description="Likewise, in Chinese.")
    happened_on: date | None = Field(description="As its sources tell it. `start` and `end` are of their publishing.")
    place: str | None = Field(description="Where it happened. `places` has all that its sources mention most.")
    place_zh: str | None
    place_key: str | None
    latitude: float | None
    longitude: float | None
    story_id: str | None
    core_id: str | None
    size: int
    start: datetime | None
    end: datetime | None
    places: list[Entity]
    entities: list[Entity]


class ListedEvent(Event):
    size_in_period: int | None = Field(None, description="With `since` or `until`: its sources in that period.")
    growth: int | None = Field(None, description="In order of growth: its sources in the period's last 24 hours.")
    timeline: Timeline | None


class EntityEvent(Event):
    mentions: int


class EventDetail(Event):
    roles: dict[Role, int]
    timeline: Timeline | None
    pictures: list[Picture]
    within: list[Entity] = Field(description="The region and the country of its place.")
    cited: dict[str, str | None] = Field(description="The source of each title, of `happened_on` and of `place`.")
    summary_en: list[Sentence]
    summary_zh: list[Sentence]
    coverage: Coverage
    tolls: list[Toll]
    related: list[Event] = Field(description="The events that are nearest to it in its story, oldest first.")
    corrections: list[Correction]


class Change(Model):
    id: int
    event_id: str
    at: datetime
    change: str = Field(description="created, updated, merged or removed")
    merged_into: str | None


class Feed(Model):
    items: list[Change]
    cursor: int = Field(description="Give it with the next request.")
    more: bool


def list_events(home: Home, params: EventParams) -> Page[ListedEvent]:
    query = event_filters.ordered(home, params, params.offset + params.limit + 1)
    with home.db.read() as connection:
        rows, more = page_rows(connection, query, params)
        plots = timelines(connection, [row.event_id for row in rows], SPARK_BARS, home.settings.timezone)
        items = [ListedEvent(**each, timeline=plots.get(each["event_id"])) for each in event_fields(connection, rows)]
    return page_of(items, params, more)


def event_fields(connection: sa.Connection, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Rows of T_Event as the fields of an Event, with any other columns that they have."""
    names = local_names(connection, {entity["key"] for row in rows for entity in row.places + row.entities})
    query = sa.select(*T_Story_Bind.c["event_id", "story_id"])
    bound = rows_in(connection, query, T_Story_Bind.c.event_id, [row.event_id for row in rows])
    stories = {event_id: story_id for event_id, story_id in bound}
    return [
        {**row._asdict(), **heading_item(row), "story_id": stories.get(row.event_id)}
        | {field: [each | names[each["key"]] for each in getattr(row, field)] for field in ("places", "entities")}
        for row in rows
    ]


def get_event(home: Home, event_id: str) -> EventDetail:
    with home.db.read() as connection:
        event = resolve_event(connection, event_id)
        event_id = event.event_id
        nearest = story_places(connection, [event_id])[event_id].related
        related = sorted(
            rows_in(connection, EVENTS, T_Event.c.event_id, nearest), key=lambda e: nearest.index(e.event_id)
        )
        own, *others = event_fields(connection, [event, *related])
        roles = sa.select(Bind.role, sa.func.count()).where(Bind.event_id == event_id).group_by(Bind.role)
        details = {
            "roles": {"core": 0, "association": 0} | {role: count for role, count in connection.execute(roles)},
            "timeline": timelines(connection, [event_id], PLOT_BARS, home.settings.timezone).get(event_id),
            "pictures": pictures_of(connection, Bind.event_id == event_id),
            "within": _within(connection, event),
            "related": others,
            "corrections": corrections.of_event(connection, event_id),
        }
        return EventDetail.model_validate(own | brief_fields(event, read_brief(connection, event)) | details)


def _within(connection: sa.Connection, event: Row) -> list[Entity]:
    kinds = {key: kind for key, kind in ((event.region_key, "region"), (event.country_key, "country")) if key}
    return [
        Entity(key=key, name=names["name_en"], kind=kinds[key], qid=None, **names)
        for key, names in local_names(connection, kinds).items()
        if names and key != event.place_key
    ]


def entity_events(home: Home, key: str, paging: Paging) -> Page[EntityEvent]:
    """The events that mention it, those that do so most first."""
    counted = (
        sa.select(Bind.event_id, sa.func.count().label("mentions"))
        .join(T_Mention, T_Mention.c.source_id == Bind.source_id)
        .where(T_Mention.c.entity_key == key)
        .group_by(Bind.event_id)
        .subquery()
    )
    query = EVENTS.add_columns(counted.c.mentions).join(counted, counted.c.event_id == T_Event.c.event_id)
    with home.db.read() as connection:
        rows, more = page_rows(connection, query.order_by(counted.c.mentions.desc(), T_Event.c.event_id), paging)
        return page_of(map(EntityEvent.model_validate, event_fields(connection, rows)), paging, more)


def titles_of(home: Home, event_ids: Iterable[str | None]) -> dict[str, Row]:
    """Each event's titles, so that a page can name it in the reader's language."""
    query = sa.select(*T_Event.c["event_id", "title", "title_en", "title_zh"])
    with home.db.read() as connection:
        return {row.event_id: row for row in rows_in(connection, query, T_Event.c.event_id, filter(None, event_ids))}


def has_sources(home: Home) -> bool:
    return bool(home.db.all(sa.select(T_Source.c.number).limit(1)))


def changes_since(home: Home, cursor: int, limit: int) -> Feed:
    """The changes after the cursor. None is missed, because writers take turns and so commit ids in order."""
    change = T_Event_Change.c
    successor = sa.case((change.change == "merged", T_Event.c.merged_into)).label("merged_into")
    query = sa.select(T_Event_Change, successor).outerjoin(T_Event, T_Event.c.event_id == change.event_id)
    with home.db.read() as connection:
        rows, more = page_rows(connection, query.where(change.id > cursor).order_by(change.id), Paging(limit=limit))
    return Feed(items=[Change.model_validate(row) for row in rows], cursor=rows[-1].id if rows else cursor, more=more)
