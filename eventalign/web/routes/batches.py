"""Batches: delivering, following, retrying and withdrawing them."""

from contextlib import AsyncExitStack
from tempfile import TemporaryFile
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from eventalign.event_filters import EventFilters
from eventalign.maintenance import removal
from eventalign.web import deliveries
from eventalign.web.guard import is_loopback
from eventalign.web.parameters import CurrentHome, Paged, Word
from eventalign.web.queries import batches, overviews
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, redirect
from resources.errors import UserError

api = APIRouter(tags=["batches"])
pages = APIRouter()
_FILE = {"type": "string", "format": "binary"}


_DELIVERY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": {"type": "object"}}},
        "text/csv": {"schema": {"type": "string"}},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"file": {"type": "array", "items": _FILE, "description": "The files."}},
            }
        },
    },
}


@api.get("/batches")
def list_batches(home: CurrentHome, paging: Paged) -> Page[batches.Batch]:
    return json_or_csv(home, batches.list_batches(home, paging), paging, batches.Batch)


@api.post("/batches", status_code=202, openapi_extra={"requestBody": _DELIVERY})
async def post_batch(
    home: CurrentHome,
    request: Request,
    source_type: Annotated[Word | None, Query(description="Such as `news`. Files may tell their own.")] = None,
    name: Annotated[Word | None, Query(description="By default it is made from the content.")] = None,
) -> batches.BatchDetail:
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


@api.get("/batches/{batch}")
def get_batch(home: CurrentHome, batch: str) -> batches.BatchDetail:
    return batches.get_batch(home, batch)


@api.get("/batches/{batch}/rejects")
def list_rejects(home: CurrentHome, batch: str, paging: Paged) -> Page[batches.Reject]:
    return json_or_csv(home, batches.list_rejects(home, batch, paging), paging, batches.Reject)


@api.post("/batches/{batch}/retry", status_code=202)
def retry_batch(home: CurrentHome, batch: str) -> batches.BatchDetail:
    """Take a failed batch again, as its files are now."""
    batches.retry(home, batch)
    return batches.get_batch(home, batch)


@api.post("/batches/{batch}/dismiss")
def dismiss_batch(home: CurrentHome, batch: str) -> batches.BatchDetail:
    """Stop counting a batch as failed, and delete nothing."""
    batches.dismiss(home, batch)
    return batches.get_batch(home, batch)


@api.delete("/batches/{batch}", status_code=204)
def delete_batch(
    home: CurrentHome, batch: str, purge: Annotated[bool, Query(description="Erase it too.")] = False
) -> None:
    """Withdraw a batch, and repair its events. With `purge`, or for an upload, its archived files go too."""
    removal.remove(home, batch, purge=purge)


@pages.get("/batches")
def batch_list_page(request: Request, home: CurrentHome, paging: Paged) -> Response:
    page = batches.list_batches(home, paging)
    return render(request, "batches.html", params=paging, page=page, receive_dir=home.settings.receive_dir)


@pages.get("/batches/{batch}")
def batch_page(request: Request, home: CurrentHome, batch: str, paging: Paged) -> Response:
    page = batches.list_rejects(home, batch, paging)
    return render(
        request,
        "batch.html",
        params=paging,
        batch=batches.get_batch(home, batch),
        page=page,
        events=overviews.overview(home, EventFilters(batch=batch)).events,
        # Dagster listens on loopback, so a reader on another machine cannot reach it.
        dagster_url=is_loopback(request.url.hostname or "") and request.app.state.dagster_url,
    )


@pages.post("/batches/{batch}/retry")
def retry_batch_form(home: CurrentHome, batch: str) -> Response:
    batches.retry(home, batch)
    return redirect("batches", batch)


@pages.post("/batches/{batch}/dismiss")
def dismiss_batch_form(home: CurrentHome, batch: str) -> Response:
    batches.dismiss(home, batch)
    return redirect("batches")
