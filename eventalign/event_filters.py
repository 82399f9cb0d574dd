"""Filtering, ordering and counting events."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, Field

from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.entities.lookup import find_keys, mentioning
from alignment_assets.stories.exports import resolve_story
from preprocessing_assets.batches import delivered
from resources.errors import UserError
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Condition, Query
from resources.mysql.schema import T_Derived, T_Event, T_Event_Bind, T_Reject, T_Source
from resources.mysql.story_schema import T_Story_Bind
from resources.source_types import SourceType

Bind, Source = T_Event_Bind.c, T_Source.c
GROWTH_WINDOW = timedelta(hours=24)
BOUND = sa.select(Bind.event_id).join(T_Source, Source.source_id == Bind.source_id)
# Given `size > 0`, SQLite would read every event through that column's index, whatever the order or the other filters.
EVENTS = sa.select(T_Event).where(T_Event.c.size != 0)
RARE_SAMPLE, RARE = 2000, 100  # a kind of source is rare if fewer than RARE of the newest RARE_SAMPLE are of it


def _day_or_instant(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    moment = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    if not 1 < moment.year < 9999:
        raise ValueError("the year is out of range")
    return moment


Moment = Annotated[datetime | date, BeforeValidator(_day_or_instant)]
Text = Annotated[str, Field(max_length=2000)]
Code = Annotated[str, Field(pattern="^[a-z]{2,3}$")]


class Filters(BaseModel):
    since: Moment | None = Field(
        default=None, description="A day, or a time. With no offset, it is in the home's zone."
    )
    until: Moment | None = Field(default=None, description="Likewise. A day is included, and a time is not.")
    source_type: SourceType | None = Field(default=None, description="The kind of source, such as `news`.")
    place: Text | None = Field(default=None, description="A name, QID or entity key. A country includes its towns.")
    entity: Text | None = Field(default=None, description="A name, QID or entity key.")

    def period(self, zone: ZoneInfo) -> tuple[datetime | None, datetime | None]:
        """From the first instant to just before the second."""
        return _instant(self.since, zone, days=0), _instant(self.until, zone, days=1)


class EventFilters(Filters):
    order: Literal["recent", "size", "growth"] = Field(
        default="recent", description="By last source, by sources in the period, or by sources in its last 24 hours."
    )
    min_size: int = Field(
        default=1, ge=1, le=10**9, description="The fewest sources that an event may have, over all time."
    )
    place: Text | None = Field(
        default=None, description="Where it happened: a name, QID or key. A country includes its towns."
    )
    mention: Text | None = Field(default=None, description="Likewise, a place that a source mentions.")
    language: Code | None = Field(default=None, description="The language of a source, such as `en` or `zh`.")
    story: Text | None = Field(default=None, description="The id of a story.")
    batch: Text | None = Field(
        default=None, description="Only the events that have a source which this batch delivered."
    )


def matching(home: Home, filters: EventFilters) -> Query:
    """The rows of T_Event that pass the filters. In order of growth, only those that grew, with a column `growth`."""
    fill_headings(home.db)
    since, until = filters.period(home.settings.timezone)
    query = EVENTS
    if filters.min_size > 1:
        query = query.where(T_Event.c.size >= filters.min_size)
    if since:
        query = query.where(T_Event.c.end >= since)
    if until:
        query = query.where(T_Event.c.start < until)
    chosen = list(_chosen_sources(home, filters))
    for table, of_kind in _kinds(filters):
        if _is_rare(home, table, of_kind):
            chosen.append(sa.select(table.c.source_id).where(of_kind).correlate(None))
        else:  # many events pass, so each is asked in turn, and a page can stop early
            members = sa.select(Bind.event_id).join(table, table.c.source_id == Bind.source_id)
            query = query.where(members.where(of_kind, Bind.event_id == T_Event.c.event_id).exists())
    for source_ids in chosen:
        query = query.where(T_Event.c.event_id.in_(sa.select(Bind.event_id).where(Bind.source_id.in_(source_ids))))
    if filters.place:
        keys = find_keys(home.db, filters.place, place=True)
        query = query.where(sa.or_(*(key.in_(keys) for key in T_Event.c["place_key", "region_key", "country_key"])))
    if filters.story:
        with home.db.read() as connection:
            of_story = sa.select(T_Story_Bind.c.event_id).filter_by(story_id=resolve_story(connection, filters.story))
        query = query.where(T_Event.c.event_id.in_(of_story))
    if filters.order == "growth":
        end = growth_ends(home, filters) or now()
        recent = BOUND.where(Source.published_at > end - GROWTH_WINDOW, Source.published_at <= end)
        grown = recent.add_columns(sa.func.count().label("growth")).group_by(Bind.event_id).subquery()
        query = query.add_columns(grown.c.growth).join(grown, grown.c.event_id == T_Event.c.event_id)
    return query


def ordered(home: Home, filters: EventFilters) -> Query:
    """`matching`, in the order asked for. With a period, the column `size_in_period` counts the sources in it."""
    query = matching(home, filters)
    sizes: list[sa.ColumnElement[int]] = [T_Event.c.size]
    if in_period := _in_period(home, filters):
        counted = BOUND.with_only_columns(sa.func.count()).where(Bind.event_id == T_Event.c.event_id, *in_period)
        sizes.insert(0, counted.scalar_subquery().label("size_in_period"))
        query = query.add_columns(sizes[0])
    if filters.order == "growth":
        query = query.order_by(query.selected_columns.growth.desc())
    elif filters.order == "size":
        query = query.order_by(*(size.desc() for size in sizes))
    else:
        query = query.order_by(latest_first(home))
    return query.order_by(T_Event.c.event_id)


def latest_first(home: Home) -> sa.UnaryExpression[Any]:
    """Events by their last source, with undated ones last. An index has this order, so a page can stop early."""
    latest = T_Event.c.end.desc()
    return latest.nulls_last() if home.db.kind == "postgresql" else latest


def count_sources(home: Home, filters: EventFilters) -> int | None:
    """How many sources of the events that pass are of the period, type and language. None if the filters name none."""
    if not (wanted := _in_period(home, filters) + _of_kind(filters)):
        return None
    # A source that is wanted makes its event pass those two filters, which are slow.
    others = filters.model_copy(update={"source_type": None, "language": None})
    query = BOUND.with_only_columns(sa.func.count(Bind.event_id)).where(*wanted)
    if others.model_dump(include=set(EventFilters.model_fields), exclude_defaults=True):
        events = matching(home, others).with_only_columns(T_Event.c.event_id).subquery()
        query = query.join(events, events.c.event_id == Bind.event_id)
    return home.db.scalar(query)


def growth_ends(home: Home, filters: EventFilters) -> datetime | None:
    """When the period's newest source was published. By today's date, old data would show no growth."""
    until = filters.period(home.settings.timezone)[1] or now()
    newest = BOUND.with_only_columns(Source.published_at).where(Source.published_at < until, Bind.role.is_not(None))
    return home.db.scalar(newest.order_by(Source.published_at.desc()).limit(1))


def event_conditions(home: Home, filters: EventFilters) -> list[Condition]:
    """What a row of T_Event must satisfy."""
    return [T_Event.c.event_id.in_(matching(home, filters).with_only_columns(T_Event.c.event_id).correlate(None))]


def source_conditions(home: Home, filters: EventFilters) -> list[Condition]:
    """What a row of T_Source must satisfy. Only a filter that a source cannot pass by itself asks for its event."""
    found = _in_period(home, filters) + _of_kind(filters)
    found += [Source.source_id.in_(source_ids.correlate(None)) for source_ids in _chosen_sources(home, filters)]
    if of_event := filters.model_dump(include={"place", "story", "min_size"}, exclude_defaults=True):
        events = matching(home, EventFilters(**of_event)).with_only_columns(T_Event.c.event_id).correlate(None)
        found.append(Source.source_id.in_(sa.select(Bind.source_id).where(Bind.event_id.in_(events)).correlate(None)))
    return found


def reject_conditions(home: Home, filters: EventFilters) -> list[Condition]:
    """What a row of T_Reject must satisfy."""
    if others := filters.model_dump(exclude_defaults=True, exclude={"batch"}):
        raise UserError(f"Rejects can be filtered only by batch, not by {', '.join(others)}.")
    return [T_Reject.c.batch == filters.batch] if filters.batch else []


CONDITIONS = {"events": event_conditions, "sources": source_conditions, "rejects": reject_conditions}


def _kinds(filters: EventFilters) -> Iterator[tuple[sa.FromClause, Condition]]:
    """The filters on a source's type and language, each with the table that it tests."""
    if filters.source_type:
        yield T_Source, Source.source_type == filters.source_type
    if filters.language:
        yield (derived := T_Derived.alias()), derived.c.language == filters.language


def _of_kind(filters: EventFilters) -> list[Condition]:
    """The same filters, for a row of T_Source."""
    return [
        of_kind if table is T_Source else sa.exists().where(table.c.source_id == Source.source_id, of_kind)
        for table, of_kind in _kinds(filters)
    ]


def _is_rare(home: Home, table: sa.FromClause, of_kind: Condition) -> bool:
    newest = sa.select(Source.source_id).order_by(Source.number.desc()).limit(RARE_SAMPLE).subquery()
    sample = newest.join(table, table.c.source_id == newest.c.source_id)
    return home.db.scalar(sa.select(sa.func.count()).select_from(sample).where(of_kind)) < RARE


def _chosen_sources(home: Home, filters: EventFilters) -> Iterator[Query]:
    """For each filter that names something, the ids of the sources that have it."""
    if filters.mention:
        yield mentioning(home.db, filters.mention, inside=True)
    if filters.entity:
        yield mentioning(home.db, filters.entity)
    if filters.batch:
        yield delivered(filters.batch)


def _in_period(home: Home, filters: Filters) -> list[Condition]:
    since, until = filters.period(home.settings.timezone)
    return ([Source.published_at >= since] if since else []) + ([Source.published_at < until] if until else [])


def _instant(moment: datetime | date | None, zone: ZoneInfo, days: int) -> datetime | None:
    if moment is None:
        return None
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment + timedelta(days), time.min)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
