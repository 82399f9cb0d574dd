"""Queries about sources: those of an event, an entity or a batch, and one with its evidence."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.events.evidence import explain_source
from alignment_assets.events.exports import resolve_event
from eventalign.event_filters import Text
from eventalign.search.collections import FOLDER, LIVE, title_as
from eventalign.search.search import shortened
from eventalign.web.parameters import Paging, Role
from eventalign.web.queries.entities import ENTITIES, Entity, named
from eventalign.web.queries.pictures import Picture, pictures_of
from eventalign.web.responses import Model, Page, page_of, page_rows
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Query, rows_in
from resources.mysql.schema import T_Derived, T_Entity_Bind, T_Event_Bind, T_Mention, T_Picture, T_Source
from resources.mysql.search_schema import T_Document

Bind, Src = T_Event_Bind.c, T_Source.c
PREVIEW = 400  # characters of a source's text in a list
SOURCES = sa.select(
    *Src["source_id", "source_type", "original_id", "title", "published_at", "author", "url"],
    *Bind["event_id", "role", "score", "reason", "duplicate_of"],
).outerjoin(T_Event_Bind, Bind.source_id == Src.source_id)
NUMBERS = sa.select(Src.number)
UPLOADS = sa.select(T_Document).select_from(LIVE).order_by(*T_Document.c["collection", "filename"])
UNDATED_LAST = Src.published_at.is_(None)


class MemberParams(Paging):
    role: Role | None = Field(None, description="Only the sources that report the event, or only the others.")


class SourceParams(Paging):
    batch: Text | None = Field(None, description="Only the sources of this batch.")


class Source(Model):
    source_id: str
    source_type: str
    original_id: str
    title: str | None = Field(description="In a list, at most 300 characters of it. In CSV, all of it.")
    text: str = Field(description="The start of its text. In CSV, all of it.")
    published_at: datetime | None
    author: str | None
    url: str | None
    event_id: str | None
    role: Role | None
    score: float | None
    reason: str | None
    duplicate_of: str | None


class Upload(Model):
    collection: str
    filename: str
    batch: str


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
    outline: list[tuple[int, int | None, str | None]] | None = Field(
        description="A document's offset in `text`, page and section, at each change of page or section."
    )
    uploads: list[Upload] = Field(description="The collections that have this file, each with its name there.")
    evidence: dict[str, Any] | None = Field(description="As `eventalign explain --json` prints it.")


def list_sources(home: Home, params: SourceParams) -> Page[Source]:
    """In order of arrival."""
    query = NUMBERS.where(Src.batch == params.batch) if params.batch else NUMBERS
    with home.db.read() as connection:
        return _page(connection, query.order_by(Src.number), params)


def event_sources(home: Home, event_id: str, params: MemberParams) -> Page[Source]:
    """Oldest first."""
    with home.db.read() as connection:
        query = NUMBERS.join(T_Event_Bind, Bind.source_id == Src.source_id)
        query = query.where(Bind.event_id == resolve_event(connection, event_id).event_id)
        if params.role:
            query = query.where(Bind.role == params.role)
        return _page(connection, query.order_by(UNDATED_LAST, Src.published_at, Src.number), params)


def entity_sources(home: Home, key: str, paging: Paging) -> Page[Source]:
    """Newest first."""
    query = NUMBERS.join(T_Mention, T_Mention.c.source_id == Src.source_id).where(T_Mention.c.entity_key == key)
    with home.db.read() as connection:
        return _page(connection, query.order_by(UNDATED_LAST, Src.published_at.desc(), Src.number), paging)


def preview(home: Home, source_id: str) -> Source | None:
    with home.db.read() as connection:
        return next(iter(_page(connection, NUMBERS.where(Src.source_id == source_id), Paging()).items), None)


def get_source(home: Home, source_id: str, collection: str | None = None) -> SourceDetail:
    parent = T_Source.alias()
    query = SOURCES.add_columns(
        Src.tweet_topic.label("text"),
        *Src["batch", "file", "line", "warning", "relation", "links"],
        Src.details["outline"].label("outline"),
        *T_Derived.c["language", "keywords"],
        parent.c.source_id.label("parent_source_id"),
    )
    query = query.outerjoin(T_Derived, T_Derived.c.source_id == Src.source_id)
    query = query.outerjoin(parent, parent.c.source_id == Src.parent_source_id)
    mentioned = ENTITIES.join(T_Mention, T_Mention.c.entity_key == T_Entity_Bind.c.entity_key)
    mentioned = mentioned.where(T_Mention.c.source_id == source_id)
    with home.db.read() as connection:
        row = connection.execute(query.where(Src.source_id == source_id)).first()
        if not row:
            raise UserError(f"There is no source {source_id}.")
        details = {
            "entities": named(connection, connection.execute(mentioned.order_by("name")).all()),
            "pictures": pictures_of(connection, T_Picture.c.source_id == source_id),
            "evidence": explain_source(connection, source_id) if row.reason and row.language else None,
        }
        uploads = connection.execute(UPLOADS.where(T_Document.c.source_id == source_id)).all()
    source = SourceDetail.model_validate(row._asdict() | details | {"uploads": uploads})
    if own := next((upload for upload in source.uploads if upload.collection == collection), None):
        source.title = title_as(own.filename, source.title, source.file)
        source.batch = own.batch
        source.file = source.original_id = f"{FOLDER}/{own.filename}"
    return source


def _page(connection: sa.Connection, numbers: Query, paging: Paging) -> Page[Source]:
    """Sort only the numbers, and then fetch the page's rows: an event may have tens of thousands of long texts."""
    rows, more = page_rows(connection, numbers, paging)
    text = Src.tweet_topic if paging.format == "csv" else sa.func.substr(Src.tweet_topic, 1, PREVIEW)
    query = SOURCES.add_columns(Src.number, text.label("text"))
    found = {row.number: row for row in rows_in(connection, query, Src.number, [row.number for row in rows])}
    sources = [Source.model_validate(found[row.number]) for row in rows]
    if paging.format != "csv":
        for source in sources:
            source.title = source.title and shortened(source.title)
    return page_of(sources, paging, more)
