"""Where the filtered events happened, for maps."""

from typing import NamedTuple

import sqlalchemy as sa

from eventalign import event_filters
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


def scenes(home: Home, filters: EventFilters) -> list[Scene]:
    """The places with the most events, leaving out those with no coordinates."""
    key, count = T_Event.c.place_key, sa.func.count()
    query = event_filters.matching(home, filters).with_only_columns(sa.func.min(T_Event.c.event_id), count)
    query = query.where(key.is_not(None)).group_by(key).order_by(count.desc(), sa.func.sum(T_Event.c.size).desc(), key)
    with home.db.read() as connection:
        counts = {event_id: events for event_id, events in connection.execute(query.limit(MAX_PLACES))}
        rows = rows_in(connection, sa.select(*T_Event.c["event_id", "place"]), T_Event.c.event_id, counts)
    return [
        Scene(at["key"], at["name_en"], at["name_zh"], at["latitude"], at["longitude"], event_id, counts[event_id])
        for event_id, at in rows
        if at["latitude"] is not None
    ]


def scene_of(event: Event) -> list[Scene]:
    """The one scene of an event, or none if it has no coordinates."""
    fields = event.model_dump(include=set(Scene._fields))
    return [] if event.latitude is None else [Scene(**fields, events=1)]
