"""Queries about events: the list, one event, people's corrections, and the feed of changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.events.exports import EVENTS, resolve_event, story_places
from eventalign import event_filters
from eventalign.event_filters import EventFilters
from eventalign.web.parameters import Paging, Role
from eventalign.web.queries.entities import Entity
from eventalign.web.queries.pictures import Picture, pictures_of
from eventalign.web.queries.timelines import Timeline, timelines
from eventalign.web.responses import Model, Page, page_of, page_rows, read_page
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Row
from resources.mysql.schema import T_Correction, T_Event, T_Event_Bind, T_Event_Change, T_Mention, T_Source

Bind = T_Event_Bind.c
SPARK_BARS, PLOT_BARS = 28, 72


class EventParams(EventFilters, Paging):
    pass


class Event(Model):
    event_id: str
    title: str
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


class Correction(Model):
    id: int
    kind: str
    author: str
    at: datetime
    undone_at: datetime | None
    event_ids: list[str]


CORRECTIONS = sa.select(*T_Correction.c[tuple(Correction.model_fields)]).order_by(T_Correction.c.id.desc())


class ListedCorrection(Correction):
    title: str | None = Field(description="Of the first of its events, as that stands now.")


class EventDetail(Event):
    roles: dict[Role, int]
    timeline: Timeline | None
    pictures: list[Picture]
    related: list[Event]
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
    query = event_filters.ordered(home, params)
    with home.db.read() as connection:
        rows, more = page_rows(connection, query, params)
        plots = timelines(connection, [row.event_id for row in rows], SPARK_BARS, home.settings.timezone)
    return page_of((ListedEvent(**row._asdict(), timeline=plots.get(row.event_id)) for row in rows), params, more)


def get_event(home: Home, event_id: str) -> EventDetail:
    with home.db.read() as connection:
        event = resolve_event(connection, event_id)
        event_id = event.event_id
        related = story_places(connection, [event_id])[event_id].related
        roles = sa.select(Bind.role, sa.func.count()).where(Bind.event_id == event_id).group_by(Bind.role)
        involving = sa.cast(T_Correction.c.event_ids, sa.String).contains(f'"{event_id}"')
        corrections = CORRECTIONS.where(T_Correction.c.undone_at.is_(None), involving).limit(10)
        details = {
            "roles": {"core": 0, "association": 0} | {role: count for role, count in connection.execute(roles)},
            "timeline": timelines(connection, [event_id], PLOT_BARS, home.settings.timezone).get(event_id),
            "pictures": pictures_of(connection, Bind.event_id == event_id),
            "related": list(resolve_events(connection, related)),
            "corrections": connection.execute(corrections).all(),
        }
        return EventDetail.model_validate(event._asdict() | details)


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
    return read_page(home.db, query.order_by(counted.c.mentions.desc(), T_Event.c.event_id), paging, EntityEvent)


def resolve_events(connection: sa.Connection, event_ids: Iterable[str]) -> Iterator[Row]:
    """The events with these ids or, after merges, their successors. Emptied events are skipped."""
    for event_id in event_ids:
        with suppress(UserError):
            yield resolve_event(connection, event_id)


def has_sources(home: Home) -> bool:
    return bool(home.db.all(sa.select(T_Source.c.number).limit(1)))


def list_corrections(home: Home, paging: Paging) -> Page[ListedCorrection]:
    with home.db.read() as connection:
        rows, more = page_rows(connection, CORRECTIONS, paging)
        titles = {row.id: event.title for row in rows for event in resolve_events(connection, row.event_ids[:1])}
    return page_of((ListedCorrection(**row._asdict(), title=titles.get(row.id)) for row in rows), paging, more)


def changes_since(home: Home, cursor: int, limit: int) -> Feed:
    """The changes after the cursor. None is missed, because writers take turns and so commit ids in order."""
    change = T_Event_Change.c
    successor = sa.case((change.change == "merged", T_Event.c.merged_into)).label("merged_into")
    query = sa.select(T_Event_Change, successor).outerjoin(T_Event, T_Event.c.event_id == change.event_id)
    with home.db.read() as connection:
        rows, more = page_rows(connection, query.where(change.id > cursor).order_by(change.id), Paging(limit=limit))
    return Feed(items=[Change.model_validate(row) for row in rows], cursor=rows[-1].id if rows else cursor, more=more)
