"""Queries about people's corrections: of events, stories, titles and entities, each with what it changed."""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple
from urllib.parse import quote

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.events.exports import resolve_event
from alignment_assets.stories.exports import story_events
from eventalign.web.parameters import Paging
from eventalign.web.responses import Model, Page, page_of, page_rows
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.entity_schema import T_Entity_Correction
from resources.mysql.schema import T_Bind_Change, T_Correction, T_Source, T_Title
from resources.mysql.story_schema import T_Story_Correction

Subject = Literal["events", "stories", "titles", "entities"]
NAMED = 3  # of the sources that a correction moved
TITLE_LENGTH = 160


class CorrectionParams(Paging):
    subject: Subject | Literal["all"] = Field("events", description="Each subject numbers its corrections apart.")


class Link(Model):
    """Something that a correction involved, as it is called now."""

    title: str
    title_en: str | None = None
    title_zh: str | None = None
    path: str | None = Field(default=None, description="Of its page.")


class Correction(Model):
    subject: Subject
    id: int
    kind: str
    author: str
    at: datetime
    undone: bool = False
    undone_at: datetime | None = None
    event_ids: list[str] = Field([], description="The events involved. One that received sources comes first.")
    title: str | None = Field(None, description="Of the first of its events, as that stands now.")
    count: int = Field(1, description="How many things it moved or changed.")
    changed: list[Link] = Field(description=f"The first {NAMED} of those that still exist.")
    origins: list[Link] = Field([], description="What they left, where that still exists.")
    target: Link | None = Field(None, description="What they joined.")
    language: str | None = Field(None, description="Of a title.")


def list_corrections(home: Home, params: CorrectionParams) -> Page[Correction]:
    """Newest first."""
    every = sa.union_all(
        *(
            sa.select(sa.literal(subject).label("subject"), *kind.table.c["id", "at"])
            for subject, kind in _KINDS.items()
            if params.subject in (subject, "all")
        )
    ).subquery()
    with home.db.read() as connection:
        rows, more = page_rows(connection, sa.select(every).order_by(every.c.at.desc(), every.c.id.desc()), params)
        found = [_read(connection, row.subject, _KINDS[row.subject].table.c.id == row.id) for row in rows]
    return page_of((correction for (correction,) in found), params, more)


def of_event(connection: sa.Connection, event_id: str) -> list[Correction]:
    involving = sa.cast(T_Correction.c.event_ids, sa.String).contains(f'"{event_id}"')
    return _read(connection, "events", involving, T_Correction.c.undone_at.is_(None))


def of_story(connection: sa.Connection, story_id: str) -> list[Correction]:
    made = T_Story_Correction.c
    return _read(connection, "stories", made.story_id == story_id, made.undone_at.is_(None))


def of_entity(connection: sa.Connection, key: str) -> list[Correction]:
    made = T_Entity_Correction.c
    return _read(connection, "entities", (made.entity_key == key) | (made.same_as == key), ~made.undone)


def is_undone(home: Home, subject: Subject, number: int) -> bool:
    with home.db.read() as connection:
        return any(made.undone for made in _read(connection, subject, _KINDS[subject].table.c.id == number))


def living_event(connection: sa.Connection, event_id: str | None) -> Row | None:
    """The event with this id or, after merges, its successor. None if it was emptied."""
    with suppress(UserError):
        return resolve_event(connection, event_id or "")
    return None


def _read(connection: sa.Connection, subject: Subject, *wanted: sa.ColumnElement[bool]) -> list[Correction]:
    """The last ten."""
    table, describe = _KINDS[subject]
    rows = connection.execute(sa.select(table).where(*wanted).order_by(table.c.id.desc()).limit(10)).all()
    return [Correction.model_validate(row._asdict() | describe(connection, row) | {"subject": subject}) for row in rows]


def _regrouping(connection: sa.Connection, made: Row) -> dict[str, Any]:
    """A correction keeps only the bindings as they were. The history of its sources says which of them went where."""
    change = T_Bind_Change.c
    previous = connection.scalar(sa.select(sa.func.max(T_Correction.c.at)).where(T_Correction.c.id < made.id))
    query = sa.select(T_Bind_Change).where(change.cause.startswith(f"{made.kind} by "), change.at <= made.at)
    query = query.where(change.at > previous) if previous else query
    moves = rows_in(connection, query.order_by(change.id), change.source_id, [row["source_id"] for row in made.before])
    title = sa.func.substr(sa.func.coalesce(T_Source.c.title, T_Source.c.tweet_topic), 1, TITLE_LENGTH)
    named = sa.select(T_Source.c.source_id, title).where(T_Source.c.source_id.in_([m.source_id for m in moves[:NAMED]]))
    origins = {move.from_event for move in moves}
    targets = _event_links(connection, [move.to_event for move in moves[:1]], but=origins)
    first = _event_links(connection, made.event_ids[:1])
    return {
        "undone": made.undone_at is not None,
        "title": first[0].title if first else None,
        "count": len(moves),
        "changed": [Link(title=text, path=f"/sources/{source_id}") for source_id, text in connection.execute(named)],
        "origins": _event_links(connection, sorted(filter(None, origins)), but={move.to_event for move in moves}),
        "target": next(iter(targets), None),
    }


def _story_change(connection: sa.Connection, made: Row) -> dict[str, Any]:
    """The story is called after the largest of its other events or, if it has ended, after the one that was left."""
    others = [row["event_id"] for row in made.before[1:2]]
    story = next(iter(_event_links(connection, others)), None)
    with suppress(UserError):
        events = story_events(connection, made.story_id)
        largest = max(events, key=lambda event: (event.event_id != made.event_id, event.size))
        story = Link.model_validate(largest._asdict() | {"path": f"/stories/{largest.story_id}"})
    ends = {"target": story} if made.kind == "add" else {"origins": [story] if story else []}
    return ends | _on_event(connection, made.event_id) | {"undone": made.undone_at is not None}


def _title(connection: sa.Connection, made: Row) -> dict[str, Any]:
    fields = _on_event(connection, made.event_id)
    path = next((event.path for event in fields["changed"]), None)
    return fields | {"kind": "title", "changed": [Link(title=made.title, path=path)]}


def _entity_change(_: sa.Connection, made: Row) -> dict[str, Any]:
    if made.same_as:
        target = Link(title=made.name, path=f"/entities/{quote(made.same_as, safe='')}")
        return {"kind": "merge", "changed": [Link(title=made.own_name)], "target": target}
    return {"kind": "part", "changed": [Link(title=made.own_name)], "origins": [Link(title=made.name)]}


def _on_event(connection: sa.Connection, event_id: str) -> dict[str, Any]:
    links = _event_links(connection, [event_id])
    return {"event_ids": [event_id], "title": links[0].title if links else None, "changed": links}


def _event_links(connection: sa.Connection, ids: Iterable[str | None], but: Container[str | None] = ()) -> list[Link]:
    """`but` leaves out an event that has since been merged into one of those, whose title would mislead."""
    events = (living_event(connection, event_id) for event_id in ids)
    return [
        Link.model_validate(event._asdict() | {"path": f"/events/{event.event_id}"})
        for event in events
        if event and event.event_id not in but
    ]


class _Kind(NamedTuple):
    table: sa.Table
    describe: Callable[[sa.Connection, Row], dict[str, Any]]  # the fields of a Correction that its row lacks


_KINDS: dict[Subject, _Kind] = {
    "events": _Kind(T_Correction, _regrouping),
    "stories": _Kind(T_Story_Correction, _story_change),
    "titles": _Kind(T_Title, _title),
    "entities": _Kind(T_Entity_Correction, _entity_change),
}
