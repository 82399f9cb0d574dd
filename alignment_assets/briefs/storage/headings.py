"""The columns of T_Event that hold its titles, day and place. They are written with the event, so they never lag."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import sqlalchemy as sa

from alignment_assets.briefs.compose import Heading, headings
from alignment_assets.briefs.model import LANGUAGES
from alignment_assets.briefs.storage.filling import HEADING_VERSION
from alignment_assets.briefs.titles import MAX_CANDIDATES, NO_TITLE, headline_of
from alignment_assets.events.loading import load_items
from alignment_assets.events.recall import SAMPLE_SIZE, sample_of
from alignment_assets.events.records import Event
from alignment_assets.matching.items import Item
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Source, T_Title

TEXT_LENGTH = 2000
BLANK = dict.fromkeys(
    (
        "title_en",
        "title_zh",
        "happened_on",
        "place",
        "place_key",
        "region_key",
        "country_key",
        "cited",
        "heading_version",
    )
)

Bind = T_Event_Bind.c
_TEXT = sa.select(sa.func.substr(T_Source.c.tweet_topic, 1, TEXT_LENGTH)).where(
    T_Source.c.source_id == sa.bindparam("id")
)


def heading_columns(
    connection: sa.Connection, events: Sequence[Event | Row], members: Mapping[str, Sequence[Item]]
) -> Iterator[dict[str, Any]]:
    """For each event in turn. `members` has its sources or, if it is large, a sample of them."""
    set_by_people = titles_set(connection, {event.event_id for event in events})
    read = [(_with_other_languages(connection, event, members[event.event_id]), event.core_id) for event in events]
    for event, heading in zip(events, headings(read, partial(_text, connection)), strict=True):
        columns = _columns(heading)
        for title in set_by_people.get(event.event_id, ()):
            columns |= {"title": title.title, f"title_{title.language}": title.title}
            columns["cited"] |= {"title": None, f"title_{title.language}": None}
        yield columns


def titles_set(connection: sa.Connection, event_ids: set[str]) -> dict[str, list[Row]]:
    """The rows of T_Title that hold for these events. Later ones take precedence, and an event's own come last.

    A row stays with the event that it was set on, so that a merge hands it on and an undo gives it back.
    """
    found = defaultdict(list)
    successor = sa.select(T_Event.c.merged_into)
    titles = sa.select(T_Title, T_Event.c.merged_into).join(T_Event, T_Event.c.event_id == T_Title.c.event_id)
    for row in connection.execute(titles.order_by(T_Title.c.id)).all():
        event_id, onward = row.event_id, row.merged_into
        while onward and event_id not in event_ids:
            event_id, onward = onward, connection.scalar(successor.filter_by(event_id=onward))
        if event_id in event_ids:
            found[event_id].append(row)
    return {event_id: sorted(rows, key=lambda row: row.event_id == event_id) for event_id, rows in found.items()}


def rewrite_headings(connection: sa.Connection, events: Sequence[Row]) -> None:
    """Make the headings of these rows of T_Event again."""
    small = [event.event_id for event in events if event.size <= SAMPLE_SIZE]
    ids = {source_id for (source_id,) in rows_in(connection, sa.select(Bind.source_id), Bind.event_id, small)}
    for event in events:
        if event.size > SAMPLE_SIZE:
            ids.update(sample_of(connection, event.event_id), [event.core_id])
    members = defaultdict(list)
    for item in load_items(connection, ids):
        members[str(item.event_id)].append(item)
    made = zip(events, heading_columns(connection, events, members), strict=True)
    update = T_Event.update().where(T_Event.c.event_id == sa.bindparam("id"))
    connection.execute(update, [_with_former_title(event, new) | {"id": event.event_id} for event, new in made])


def _with_former_title(event: Row, columns: dict[str, Any]) -> dict[str, Any]:
    """An upgrade renames no event that had a sound title. That was always its core source's."""
    is_upgrade = event.cited is None and not event.stale
    if is_upgrade and columns["cited"].get("title") and headline_of(event.title) == event.title:
        return columns | {"title": event.title, "cited": columns["cited"] | {"title": event.core_id}}
    return columns


def _columns(found: Heading) -> dict[str, Any]:
    columns: dict[str, Any] = BLANK | {"title": NO_TITLE, "cited": {}, "heading_version": HEADING_VERSION}
    titles = {"title": found.title} | {f"title_{language}": title for language, title in found.titles.items()}
    for name, title in titles.items():
        if title:
            columns[name], columns["cited"][name] = title
    if found.day:
        columns["happened_on"], columns["cited"]["happened_on"] = found.day.day.isoformat(), found.day.source_id
    if place := found.place:
        columns |= {"place": place._asdict(), "place_key": place.key}
        columns |= {"region_key": place.region, "country_key": place.country}
    return columns


def _with_other_languages(connection: sa.Connection, event: Event | Row, sample: Sequence[Item]) -> Sequence[Item]:
    """Add sources in a language that the sample lacks: one Chinese report among thousands gives a Chinese title."""
    if len(sample) >= event.size:
        return sample
    query = sa.select(Bind.source_id).where(Bind.event_id == event.event_id)
    query = query.order_by(Bind.role.desc(), Bind.source_id).limit(MAX_CANDIDATES)
    lacking = set(LANGUAGES) - {item.language for item in sample}
    found = [connection.scalars(query.where(Bind.language == language)).all() for language in lacking]
    return [*sample, *load_items(connection, [source_id for ids in found for source_id in ids])]


def _text(connection: sa.Connection, item: Item) -> str:
    return connection.scalar(_TEXT, {"id": item.source_id}) or ""
