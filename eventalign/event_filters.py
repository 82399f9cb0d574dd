"""Filtering, ordering and counting events."""

from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import BaseModel, BeforeValidator, Field

from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.entities.lookup import find_keys, mentioning
from alignment_assets.fingerprint.dates import is_countable
from alignment_assets.stories.exports import resolve_story
from eventalign.caching import until_next_write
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
RARE_SAMPLE, RARE = 1000, 30  # a kind of source is rare if fewer than RARE in a sample of RARE_SAMPLE are of it
MANY = 10_000  # events, from which on testing all is quicker than looking these up
LARGEST = 2000  # events that are counted first, to find how large the largest of a period are


def _day_or_instant(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    moment = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
    if not is_countable(moment):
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
    for of_kind in _of_kind(filters):
        members = sa.select(Bind.event_id).where(of_kind)
        if _is_rare(home, of_kind):
            query = query.where(T_Event.c.event_id.in_(members))
        else:  # many events pass, so each is asked in turn, and a page can stop early
            query = query.where(members.where(Bind.event_id == T_Event.c.event_id).exists())
    for name, value in _named(filters).items():
        query = query.where(_among(until_next_write(home.db, (name, value), partial(_events_with, home, name, value))))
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


def ordered(home: Home, filters: EventFilters, needed: int) -> Query:
    """`matching`, in the order asked for. Events after the first `needed` may be left out.

    With a period, the column `size_in_period` counts the sources in it.
    """
    query = matching(home, filters)
    sizes: list[sa.ColumnElement[int]] = [T_Event.c.size]
    if in_period := _in_period(home, filters, Bind.published_at):
        sizes.insert(0, _count_members(in_period).label("size_in_period"))
        query = query.add_columns(sizes[0])
    if filters.order == "growth":
        query = query.order_by(query.selected_columns.growth.desc())
    elif filters.order == "size":
        if in_period:
            query = query.where(T_Event.c.size >= _least_size(home, query, needed))
        else:
            query = _highest(home, query, T_Event.c.size, needed)
        query = query.order_by(*(size.desc() for size in sizes))
    else:
        query = _highest(home, query, T_Event.c.end, needed).order_by(latest_first(home))
    return query.order_by(T_Event.c.event_id)


def latest_first(home: Home) -> sa.UnaryExpression[Any]:
    """Events by their last source, with undated ones last. An index has this order, so a page can stop early."""
    latest = T_Event.c.end.desc()
    return latest.nulls_last() if home.db.kind == "postgresql" else latest


def wanted_sources(home: Home, filters: EventFilters) -> sa.ColumnElement[int]:
    """For a row of T_Event, how many of its sources are of the period, type and language that the filters name."""
    wanted = _in_period(home, filters, Bind.published_at) + _of_kind(filters)
    return _count_members(wanted) if wanted else T_Event.c.size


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
    found = _in_period(home, filters, Source.published_at)
    if filters.source_type:
        found.append(Source.source_type == filters.source_type)
    if filters.language:
        derived = T_Derived.alias().c
        found.append(sa.exists().where(derived.source_id == Source.source_id, derived.language == filters.language))
    found += [Source.source_id.in_(_sources_with(home, *named).correlate(None)) for named in _named(filters).items()]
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


def _of_kind(filters: EventFilters) -> list[Condition]:
    """The filters on a source's type and language, for a row of T_Event_Bind."""
    kinds = filters.model_dump(include={"source_type", "language"}, exclude_none=True)
    return [Bind[name] == value for name, value in kinds.items()]


def _is_rare(home: Home, of_kind: Condition) -> bool:
    """Ids are hashes, so the first few are a random sample."""
    sample = sa.select(sa.case((of_kind, 1)).label("passes")).order_by(Bind.source_id).limit(RARE_SAMPLE).subquery()
    return home.db.scalar(sa.select(sa.func.count(sample.c.passes))) < RARE


def _count_members(conditions: list[Condition]) -> sa.ColumnElement[int]:
    return sa.select(sa.func.count()).where(Bind.event_id == T_Event.c.event_id, *conditions).scalar_subquery()


def _highest(home: Home, query: Query, column: sa.Column[Any], needed: int) -> Query:
    """On MySQL, leave out events that come too low in this column to be needed.

    It would sort them all, since it uses no index for an order that falls in one column and rises in the next.
    """
    values = query.with_only_columns(column).order_by(column.desc()).offset(needed - 1).limit(1)
    lowest = home.db.scalar(values) if home.db.kind == "mysql" else None
    return query if lowest is None else query.where(column >= lowest)


def _least_size(home: Home, query: Query, needed: int) -> int:
    """A size that the `needed` events with most sources in the period all reach, so that smaller ones go uncounted."""
    largest = sa.select(T_Event.c.event_id).order_by(T_Event.c.size.desc()).limit(needed + LARGEST).subquery()
    counts = query.join(largest, largest.c.event_id == T_Event.c.event_id)
    counts = counts.with_only_columns(in_period := query.selected_columns.size_in_period).order_by(in_period.desc())
    return home.db.scalar(counts.offset(needed - 1).limit(1)) or 0


def _named(filters: EventFilters) -> dict[str, str]:
    """The filters that name something which a source may have."""
    return {name: value for name in ("mention", "entity", "batch") if (value := getattr(filters, name))}


def _sources_with(home: Home, name: str, value: str) -> Query:
    """The ids of the sources that pass one of the filters of `_named`."""
    return delivered(value) if name == "batch" else mentioning(home.db, value, inside=name == "mention")


def _events_with(home: Home, name: str, value: str) -> list[str]:
    """The ids of their events. It reads all of those sources, so the list, its totals and later pages share it."""
    query = sa.select(Bind.event_id).where(Bind.source_id.in_(_sources_with(home, name, value)))
    return sorted({event_id for (event_id,) in home.db.all(query) if event_id})


def _among(event_ids: list[str]) -> Condition:
    """The ids are spelled out in the statement, since databases limit the number of parameters."""
    listed = sa.bindparam(None, event_ids, T_Event.c.event_id.type, expanding=True, literal_execute=True)
    # An expression has no index. So with many ids, a database walks one that has the order, and fetches no other row.
    return (T_Event.c.event_id + "" if len(event_ids) > MANY else T_Event.c.event_id).in_(listed)


def _in_period(home: Home, filters: Filters, published_at: sa.Column[datetime]) -> list[Condition]:
    since, until = filters.period(home.settings.timezone)
    return ([published_at >= since] if since else []) + ([published_at < until] if until else [])


def _instant(moment: datetime | date | None, zone: ZoneInfo, days: int) -> datetime | None:
    if moment is None:
        return None
    moment = moment if isinstance(moment, datetime) else datetime.combine(moment + timedelta(days), time.min)
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
