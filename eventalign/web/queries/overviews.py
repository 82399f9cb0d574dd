"""How many events pass the filters, and where they happened."""

from itertools import islice
from typing import NamedTuple

import sqlalchemy as sa

from eventalign import event_filters
from eventalign.caching import until_next_write
from eventalign.event_filters import EventFilters
from eventalign.web.queries.events import Event
from resources.home import Home
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event

MAX_PLACES = 400


class Scene(NamedTuple):
    """A place, and the events there. The fields are named as those of an event."""

    place_key: str
    place: str
    place_zh: str | None
    latitude: float
    longitude: float
    event_id: str  # of one of them
    events: int


class Overview(NamedTuple):
    events: int
    sources: int  # of those events, and of the period, type and language that the filters name
    scenes: list[Scene]  # of the places with the most events, leaving out those with no coordinates


def overview(home: Home, filters: EventFilters) -> Overview:
    """It reads every event that passes, so it is kept for the next page and for the other orders."""
    chosen = filters.model_dump_json(include=set(EventFilters.model_fields) - {"order"})
    return until_next_write(home.db, ("overview", chosen, filters.order == "growth"), lambda: _count(home, filters))


def _count(home: Home, filters: EventFilters) -> Overview:
    event = T_Event.c
    events, size = sa.func.count().label("events"), sa.func.sum(event.size)
    sources = sa.func.sum(event_filters.wanted_sources(home, filters)).label("sources")
    query = event_filters.matching(home, filters).group_by(event.place_key)
    query = query.with_only_columns(event.place_key, sa.func.min(event.event_id).label("event_id"), events, sources)
    with home.db.read() as connection:
        places = connection.execute(query.order_by(events.desc(), size.desc(), event.place_key)).all()
        counts = dict(islice(((row.event_id, row.events) for row in places if row.place_key), MAX_PLACES))
        rows = rows_in(connection, sa.select(event.event_id, event.place), event.event_id, counts)
    scenes = [
        Scene(at["key"], at["name_en"], at["name_zh"], at["latitude"], at["longitude"], event_id, counts[event_id])
        for event_id, at in sorted(rows, key=lambda row: row.event_id)
        if at["latitude"] is not None
    ]
    return Overview(sum(row.events for row in places), int(sum(row.sources for row in places)), scenes)


def scene_of(event: Event) -> list[Scene]:
    """The one scene of an event, or none if it has no coordinates."""
    fields = event.model_dump(include=set(Scene._fields))
    return [] if event.latitude is None else [Scene(**fields, events=1)]
