"""The JSON API. Every list comes in pages, as JSON or CSV."""

from contextlib import AsyncExitStack
from tempfile import TemporaryFile
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, TypeAdapter

from alignment_assets.events import corrections
from eventalign.exports import csv_lines
from eventalign.maintenance import removal
from eventalign.search import collections
from eventalign.search.collections import Collection, Document
from eventalign.search.query import Hit
from eventalign.web import deliveries, responses
from eventalign.web.parameters import (
    CurrentHome,
    EntityParams,
    EventParams,
    MemberParams,
    Number,
    Paged,
    Paging,
    SearchParams,
    SourceParams,
    Word,
)
from eventalign.web.queries import batches, entities, events, pictures, search, sources
from eventalign.web.responses import Page, page_slice
from resources.errors import UserError

router = APIRouter(prefix="/api")
_FILE = {"type": "string", "format": "binary"}
_DELIVERY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        "text/csv": {"schema": {"type": "string"}},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": {"type": "array", "items": _FILE}}}
        },
    },
}


class Signed(BaseModel):
    author: Annotated[Word, Field(max_length=100)] = Field(default="api", description="As the history will say.")


class Merge(Signed):
    event_ids: list[Word] = Field(min_length=2, description="The first one stays.")


class Split(Signed):
    event_id: Word
    source_ids: list[Word]


class Move(Signed):
    event_id: Word | None = Field(description="Null takes the sources out of all events.")
    source_ids: list[Word]


class CorrectionMade(BaseModel):
    correction: int
    event_id: str | None = Field(description="The event that received the sources.")


class Named(BaseModel):
    name: Word


def _json_or_csv(page: Page[Any], paging: Paging, kind: type) -> Any:
    """The page as JSON or CSV. In CSV, entities are only their names, and timelines are left out."""
    if paging.format == "json":
        return dict(page)
    adapter: TypeAdapter[Any] = TypeAdapter(kind)
    fields = [field for field in adapter.json_schema()["properties"] if field != "timeline"]
    rows = [adapter.dump_python(item, mode="json") for item in page.items]
    for row in rows:
        row |= {key: "; ".join(entity["name"] for entity in row[key]) for key in row.keys() & {"places", "entities"}}
    headers = {"Content-Disposition": f"attachment; filename={kind.__name__.removeprefix('Listed').lower()}-list.csv"}
    return Response(b"".join(csv_lines(rows, fields)), media_type="text/csv", headers=headers)


@router.get("/events", tags=["events"])
def list_events(home: CurrentHome, params: Annotated[EventParams, Query()]) -> Page[responses.ListedEvent]:
    """Events that overlap the period. In order of growth, only those that grew in its last 24 hours."""
    return _json_or_csv(events.list_events(home, params), params, responses.ListedEvent)


@router.get("/events/{event_id}", tags=["events"])
def get_event(home: CurrentHome, event_id: str) -> responses.EventDetail:
    """The id of a merged event gives its successor."""
    return events.get_event(home, event_id)


@router.get("/events/{event_id}/sources", tags=["events"])
def event_sources(home: CurrentHome, event_id: str, params: Annotated[MemberParams, Query()]) -> Page[responses.Source]:
    return _json_or_csv(sources.event_sources(home, event_id, params), params, responses.Source)


@router.get("/changes", tags=["events"])
def changes(
    home: CurrentHome,
    cursor: Annotated[int, Query(ge=0, le=2**62)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> responses.Feed:
    """Every change to an event after the cursor, oldest first."""
    return events.changes_since(home, cursor, limit)


@router.get("/sources", tags=["sources"])
def list_sources(home: CurrentHome, params: Annotated[SourceParams, Query()]) -> Page[responses.Source]:
    return _json_or_csv(sources.list_sources(home, params), params, responses.Source)


@router.get("/sources/{source_id}", tags=["sources"])
def get_source(home: CurrentHome, source_id: str) -> responses.SourceDetail:
    return sources.get_source(home, source_id)


@router.get("/pictures/{picture_id}", tags=["sources"], response_class=Response)
def get_picture(home: CurrentHome, picture_id: Number) -> Response:
    """A JPEG thumbnail."""
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(pictures.thumbnail(home, picture_id), media_type="image/jpeg", headers=headers)


@router.get("/entities", tags=["entities"])
def list_entities(home: CurrentHome, params: Annotated[EntityParams, Query()]) -> Page[responses.Entity]:
    return _json_or_csv(entities.list_entities(home, params), params, responses.Entity)


@router.get("/entities/{key:path}/events", tags=["entities"])
def entity_events(home: CurrentHome, key: str, paging: Paged) -> Page[responses.EntityEvent]:
    return _json_or_csv(entities.entity_events(home, key, paging), paging, responses.EntityEvent)


@router.get("/entities/{key:path}/sources", tags=["entities"])
def entity_sources(home: CurrentHome, key: str, paging: Paged) -> Page[responses.Source]:
    return _json_or_csv(sources.entity_sources(home, key, paging), paging, responses.Source)


@router.get("/entities/{key:path}", tags=["entities"])
def get_entity(home: CurrentHome, key: str) -> responses.EntityDetail:
    return entities.get_entity(home, key)


@router.get("/search", tags=["search"], name="search")
def search_all(home: CurrentHome, params: Annotated[SearchParams, Query()]) -> Page[Hit]:
    return _json_or_csv(search.find(home, params), params, Hit)


@router.get("/corrections", tags=["corrections"])
def list_corrections(home: CurrentHome, paging: Paged) -> Page[responses.ListedCorrection]:
    return _json_or_csv(events.list_corrections(home, paging), paging, responses.ListedCorrection)


@router.post("/corrections/merge", tags=["corrections"], status_code=201)
def merge(home: CurrentHome, body: Merge) -> CorrectionMade:
    return _made(*corrections.merge(home.db, home.text_model, body.event_ids, body.author))


@router.post("/corrections/split", tags=["corrections"], status_code=201)
def split(home: CurrentHome, body: Split) -> CorrectionMade:
    return _made(*corrections.split(home.db, home.text_model, body.event_id, body.source_ids, body.author))


@router.post("/corrections/move", tags=["corrections"], status_code=201)
def move(home: CurrentHome, body: Move) -> CorrectionMade:
    return _made(*corrections.move(home.db, home.text_model, body.source_ids, body.event_id, body.author))


def _made(correction: int, event_id: str | None) -> CorrectionMade:
    return CorrectionMade(correction=correction, event_id=event_id)


@router.post("/corrections/{correction}/undo", tags=["corrections"], status_code=204)
def undo(home: CurrentHome, correction: Number, body: Signed | None = None) -> None:
    corrections.undo(home.db, home.text_model, home.settings, correction, (body or Signed()).author)


@router.get("/batches", tags=["batches"])
def list_batches(home: CurrentHome, paging: Paged) -> Page[responses.Batch]:
    return _json_or_csv(batches.list_batches(home, paging), paging, responses.Batch)


@router.post("/batches", tags=["batches"], status_code=202, openapi_extra={"requestBody": _DELIVERY})
async def post_batch(
    home: CurrentHome,
    request: Request,
    source_type: Annotated[Word | None, Query(description="Such as `news`. Files may tell their own.")] = None,
    name: Annotated[Word | None, Query(description="By default it is made from the content.")] = None,
) -> responses.Batch:
    """Deliver records as the body, or files in the multipart field `file`. Then ask for the batch to see its state."""
    media_type = request.headers.get("content-type", "")
    async with AsyncExitStack() as stack:
        if media_type.lower().startswith("multipart/form-data"):
            form = await stack.enter_async_context(request.form())
            if others := [field for field, value in form.multi_items() if isinstance(value, str)]:
                raise UserError(f"The field {others[0][:50]!r} is not a file. Give parameters in the URL.")
            files = [(part.filename or "", part.file) for _, part in form.multi_items() if not isinstance(part, str)]
        else:
            body = stack.enter_context(TemporaryFile())  # noqa: SIM115
            async for block in request.stream():
                body.write(block)
            body.seek(0)
            files = [(deliveries.body_name(media_type), body)]
        batch = await run_in_threadpool(deliveries.deliver, home, files, source_type, name)
    return await run_in_threadpool(batches.get_batch, home, batch)


@router.get("/batches/{batch}", tags=["batches"])
def get_batch(home: CurrentHome, batch: str) -> responses.Batch:
    return batches.get_batch(home, batch)


@router.get("/batches/{batch}/rejects", tags=["batches"])
def list_rejects(home: CurrentHome, batch: str, paging: Paged) -> Page[responses.Reject]:
    return _json_or_csv(batches.list_rejects(home, batch, paging), paging, responses.Reject)


@router.post("/batches/{batch}/retry", tags=["batches"], status_code=202)
def retry_batch(home: CurrentHome, batch: str) -> responses.Batch:
    batches.retry(home, batch)
    return batches.get_batch(home, batch)


@router.delete("/batches/{batch}", tags=["batches"], status_code=204)
def delete_batch(home: CurrentHome, batch: str, purge: bool = False) -> None:
    """Withdraw a batch, and repair its events. With `purge`, or for an upload, its archived files go too."""
    removal.remove(home, batch, purge=purge)


@router.get("/collections", tags=["collections"])
def list_collections(home: CurrentHome, paging: Paged) -> Page[Collection]:
    return _json_or_csv(page_slice(collections.list_collections(home), paging), paging, Collection)


@router.post("/collections", tags=["collections"], status_code=201)
def create_collection(home: CurrentHome, body: Named) -> Collection:
    return collections.create_collection(home, body.name)


@router.delete("/collections/{name}", tags=["collections"], status_code=204)
def delete_collection(home: CurrentHome, name: str) -> None:
    removal.delete_collection(home, name)


@router.get("/collections/{name}/documents", tags=["collections"])
def list_documents(home: CurrentHome, name: str, paging: Paged) -> Page[Document]:
    return _json_or_csv(search.list_documents(home, name, paging), paging, Document)


@router.post("/collections/{name}/documents", tags=["collections"], status_code=202)
def upload(home: CurrentHome, name: str, file: UploadFile) -> Document:
    """Upload a PDF, DOCX, Markdown or text file. Then ask for the document until it is ready or has failed."""
    return collections.upload(home, name, file.filename or "", file.file)


@router.get("/documents/{document_id}", tags=["collections"])
def get_document(home: CurrentHome, document_id: str) -> Document:
    return collections.get_document(home, document_id)


@router.post("/documents/{document_id}/retry", tags=["collections"], status_code=202)
def retry_document(home: CurrentHome, document_id: str) -> Document:
    return collections.retry_document(home, document_id)


@router.delete("/documents/{document_id}", tags=["collections"], status_code=204)
def delete_document(home: CurrentHome, document_id: str) -> None:
    removal.delete_document(home, document_id)
