"""The read-only pages."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from eventalign.search import collections
from eventalign.web.parameters import CurrentHome, EventParams, MemberParams, Paged, Paging, SearchParams
from eventalign.web.queries import batches, entities, events, search, sources
from eventalign.web.rendering import render
from eventalign.web.responses import page_of
from resources.errors import UnavailableError

router = APIRouter(include_in_schema=False)


@router.get("/")
def event_list(request: Request, home: CurrentHome, params: Annotated[EventParams, Query()]) -> Response:
    page = events.list_events(home, params)
    with home.db.read() as connection:
        until = params.period(home.settings.timezone)[1]
        growth_ends = params.order == "growth" and events.growth_ends(connection, until)
    return render(
        request,
        "events.html",
        params=params,
        page=page,
        totals=events.totals(home),
        growth_ends=growth_ends,
        receive_dir=home.settings.receive_dir,
    )


@router.get("/events/{event_id}")
def event(request: Request, home: CurrentHome, event_id: str, params: Annotated[MemberParams, Query()]) -> Response:
    found = events.get_event(home, event_id)
    if found.event_id != event_id:  # not permanently: the merge may be undone
        return RedirectResponse(f"/events/{found.event_id}?merged=1", 302)
    page = sources.event_sources(home, event_id, params)
    core = found.core_id and sources.preview(home, found.core_id)
    return render(request, "event.html", params=params, event=found, page=page, core=core)


@router.get("/sources/{source_id}")
def source(request: Request, home: CurrentHome, source_id: str) -> Response:
    return render(request, "source.html", source=sources.get_source(home, source_id))


@router.get("/entities/{key:path}")
def entity(request: Request, home: CurrentHome, key: str, paging: Paged) -> Response:
    found = entities.get_entity(home, key)
    top = entities.entity_events(home, key, Paging(limit=8))
    page = sources.entity_sources(home, key, paging)
    return render(request, "entity.html", params=paging, entity=found, events=top, page=page)


@router.get("/search")
def search_page(request: Request, home: CurrentHome, params: Annotated[SearchParams, Query()]) -> Response:
    try:
        page, trouble = search.find(home, params), None
    except UnavailableError as error:  # such as the image model; the other kinds of search are a click away
        page, trouble = page_of([], params, more=False), str(error)
    named = collections.list_collections(home)
    return render(request, "search.html", params=params, page=page, trouble=trouble, collections=named)


@router.get("/corrections")
def correction_list(request: Request, home: CurrentHome, paging: Paged) -> Response:
    return render(request, "corrections.html", params=paging, page=events.list_corrections(home, paging))


@router.get("/batches")
def batch_list(request: Request, home: CurrentHome, paging: Paged) -> Response:
    page = batches.list_batches(home, paging)
    return render(request, "batches.html", params=paging, page=page, receive_dir=home.settings.receive_dir)


@router.get("/batches/{batch}")
def batch(request: Request, home: CurrentHome, batch: str, paging: Paged) -> Response:
    page = batches.list_rejects(home, batch, paging)
    return render(request, "batch.html", params=paging, batch=batches.get_batch(home, batch), page=page)


@router.get("/collections")
def collection_list(request: Request, home: CurrentHome) -> Response:
    return render(request, "collections.html", collections=collections.list_collections(home))


@router.get("/collections/{name}")
def collection(request: Request, home: CurrentHome, name: str, paging: Paged) -> Response:
    return render(
        request,
        "collection.html",
        params=paging,
        name=name,
        page=search.list_documents(home, name, paging),
        suffixes=collections.SUFFIXES,
        megabytes=home.settings.upload_mb,
    )


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html")
