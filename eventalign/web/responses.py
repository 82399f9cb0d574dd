"""The models of responses, which OpenAPI publishes and the templates read."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field

from eventalign.web.parameters import Paging, Role
from resources.mysql.database import Database, Query, Row


class Page[Item](BaseModel):
    items: list[Item]
    next_offset: int | None = Field(description="The offset of the next page, or null after the last.")


def page_of[Item](items: Iterable[Item], paging: Paging, more: bool) -> Page[Item]:
    return Page(items=list(items), next_offset=paging.offset + paging.limit if more else None)


def page_rows(connection: sa.Connection, query: Query, paging: Paging) -> tuple[Sequence[Row], bool]:
    """A page of rows, and whether more follow. Counting them all would often cost as much again."""
    rows = connection.execute(query.limit(paging.limit + 1).offset(paging.offset)).all()
    return rows[: paging.limit], len(rows) > paging.limit


def read_page[Item: BaseModel](db: Database, query: Query, paging: Paging, model: type[Item]) -> Page[Item]:
    with db.read() as connection:
        rows, more = page_rows(connection, query, paging)
    return page_of(map(model.model_validate, rows), paging, more)


def page_slice[Item](items: Sequence[Item], paging: Paging) -> Page[Item]:
    end = paging.offset + paging.limit
    return page_of(items[paging.offset : end], paging, len(items) > end)


class Model(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Entity(Model):
    key: str
    name: str
    kind: str
    qid: str | None


class EntityDetail(Entity):
    sources: int


class Timeline(Model):
    """Dated sources, counted in equal steps."""

    start: datetime
    step_seconds: int
    core: list[int]
    association: list[int]

    @property
    def peak(self) -> int:
        return max(map(sum, zip(self.core, self.association, strict=True)))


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
    growth: int | None = Field(None, description="In order of growth: its sources in the period's last 24 hours.")
    timeline: Timeline | None


class EntityEvent(Event):
    mentions: int


class Picture(Model):
    picture_id: int
    source_id: str


class Correction(Model):
    id: int
    kind: str
    author: str
    at: datetime
    undone_at: datetime | None
    event_ids: list[str]


class ListedCorrection(Correction):
    title: str | None = Field(description="Of the first of its events, as that stands now.")


class EventDetail(Event):
    roles: dict[Role, int]
    timeline: Timeline | None
    pictures: list[Picture]
    related: list[Event]
    corrections: list[Correction]


class Source(Model):
    source_id: str
    source_type: str
    original_id: str
    title: str | None
    text: str = Field(description="The start of its text.")
    published_at: datetime | None
    author: str | None
    url: str | None
    event_id: str | None
    role: Role | None
    score: float | None
    reason: str | None
    duplicate_of: str | None


class SourceDetail(Source):
    text: str
    batch: str
    file: str
    line: int | None
    warning: str | None
    parent_source_id: str | None = Field(description="Null also where the parent has not arrived.")
    relation: str | None
    links: list[str]
    language: str | None
    keywords: list[str] | None
    entities: list[Entity]
    pictures: list[Picture]
    evidence: dict[str, Any] | None = Field(description="As `eventalign explain --json` prints it.")


class Batch(Model):
    batch: str
    state: str
    note: str
    changed_at: datetime | None = None
    revisions: int = 0
    read: int = 0
    new: int = 0
    updated: int = 0
    duplicates: int = 0
    rejects: int = 0


class Reject(Model):
    file: str
    line: int | None
    reason: str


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
