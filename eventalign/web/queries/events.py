"""Queries about events: the list, one event, people's corrections, and the feed of changes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.events.exports import EVENTS, resolve_event
from eventalign.search.filters import mentioning
from eventalign.web.parameters import EventParams, Paging
from eventalign.web.queries.pictures import pictures_of
from eventalign.web.queries.timelines import timelines
from eventalign.web.responses import (
    Change,
    Correction,
    EventDetail,
    Feed,
    ListedCorrection,
    ListedEvent,
    Page,
    page_of,
    page_rows,
)
from resources.errors import UserError
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Query, Row
from resources.mysql.schema import T_Correction, T_Event, T_Event_Bind, T_Event_Change, T_Source

Bind = T_Event_Bind.c
SPARK_BARS, PLOT_BARS = 28, 72
GROWTH_WINDOW = timedelta(hours=24)
BOUND = sa.select(Bind.event_id).join(T_Source, T_Source.c.source_id == Bind.source_id)
CORRECTIONS = sa.select(*T_Correction.c[tuple(Correction.model_fields)]).order_by(T_Correction.c.id.desc())


class Totals(NamedTuple):
    events: int
    sources: int


def list_events(home: Home, params: EventParams) -> Page[ListedEvent]:
    since, until = params.period(home.settings.timezone)
    query = EVENTS
    if params.min_size > 1:
        query = query.where(T_Event.c.size >= params.min_size)
    if since:
        query = query.where(T_Event.c.end >= since)
    if until:
        query = query.where(T_Event.c.start < until)
    if params.source_type:
        of_type = BOUND.where(T_Source.c.source_type == params.source_type, Bind.event_id == T_Event.c.event_id)
        query = query.where(of_type.exists())
    for name, inside in ((params.place, True), (params.entity, False)):
        if name:
            naming = sa.select(Bind.event_id).where(Bind.source_id.in_(mentioning(home, name, inside=inside)))
            query = query.where(T_Event.c.event_id.in_(naming))
    with home.db.read() as connection:
        if params.order == "growth":
            query = _by_growth(connection, query, until)
        elif params.order == "size":
            query = query.order_by(T_Event.c.size.desc())
        else:
            newest = T_Event.c.end.desc()  # the index has this order, so a filter can stop early
            query = query.order_by(newest.nulls_last() if home.db.kind == "postgresql" else newest)
        rows, more = page_rows(connection, query.order_by(T_Event.c.event_id), params)
        plots = timelines(connection, [row.event_id for row in rows], SPARK_BARS, home.settings.timezone)
    return page_of((ListedEvent(**row._asdict(), timeline=plots.get(row.event_id)) for row in rows), params, more)


def growth_ends(connection: sa.Connection, until: datetime | None) -> datetime | None:
    """When the period's newest source was published. By today's date, old data would show no growth."""
    published = T_Source.c.published_at
    newest = BOUND.with_only_columns(published).where(published < (until or now()), Bind.role.is_not(None))
    return connection.scalar(newest.order_by(published.desc()).limit(1))


def _by_growth(connection: sa.Connection, query: Query, until: datetime | None) -> Query:
    end = growth_ends(connection, until) or now()
    recent = BOUND.where(T_Source.c.published_at > end - GROWTH_WINDOW, T_Source.c.published_at <= end)
    grown = recent.add_columns(sa.func.count().label("growth")).group_by(Bind.event_id).subquery()
    query = query.add_columns(grown.c.growth).join(grown, grown.c.event_id == T_Event.c.event_id)
    return query.order_by(grown.c.growth.desc())


def get_event(home: Home, event_id: str) -> EventDetail:
    with home.db.read() as connection:
        event = resolve_event(connection, event_id)
        event_id = event.event_id
        related = {other.event_id: other for other in resolve_events(connection, event.related)}
        related.pop(event_id, None)
        roles = sa.select(Bind.role, sa.func.count()).where(Bind.event_id == event_id).group_by(Bind.role)
        involving = sa.cast(T_Correction.c.event_ids, sa.String).contains(f'"{event_id}"')
        corrections = CORRECTIONS.where(T_Correction.c.undone_at.is_(None), involving).limit(10)
        details = {
            "roles": {"core": 0, "association": 0} | {role: count for role, count in connection.execute(roles)},
            "timeline": timelines(connection, [event_id], PLOT_BARS, home.settings.timezone).get(event_id),
            "pictures": pictures_of(connection, Bind.event_id == event_id),
            "related": list(related.values()),
            "corrections": connection.execute(corrections).all(),
        }
        return EventDetail.model_validate(event._asdict() | details)


def resolve_events(connection: sa.Connection, event_ids: Iterable[str]) -> Iterator[Row]:
    """The events with these ids or, after merges, their successors. Emptied events are skipped."""
    for event_id in event_ids:
        with suppress(UserError):
            yield resolve_event(connection, event_id)


def totals(home: Home) -> Totals:
    events = EVENTS.with_only_columns(sa.func.count(T_Event.c.size))
    return Totals(home.db.scalar(events), home.db.scalar(sa.select(sa.func.count()).select_from(T_Source)))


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
