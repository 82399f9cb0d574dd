"""The pages that show things."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from eventalign.search import collections
from eventalign.web.answers import page_of
from eventalign.web.parameters import Paged, TheHome
from eventalign.web.queries import batches, entities, events, searching, sources
from eventalign.web.questions import EventQuestion, MemberQuestion, Paging, SearchQuestion
from eventalign.web.rendering import render
from resources.errors import UnavailableError

router = APIRouter(include_in_schema=False)


@router.get("/")
def event_list(request: Request, home: TheHome, question: Annotated[EventQuestion, Query()]) -> Response:
    page = events.list_events(home, question)
    with home.db.read() as connection:
        until = question.period(home.settings.timezone)[1]
        growth_ends = question.order == "growth" and events.growth_ends(connection, until)
    return render(
        request,
        "events.html",
        question=question,
        page=page,
        totals=events.totals(home),
        growth_ends=growth_ends,
        receive_dir=home.settings.receive_dir,
    )


@router.get("/events/{event_id}")
def event(request: Request, home: TheHome, event_id: str, question: Annotated[MemberQuestion, Query()]) -> Response:
    found = events.get_event(home, event_id)
    if found.event_id != event_id:  # not permanently: the merge may be undone
        return RedirectResponse(f"/events/{found.event_id}?merged=1", 302)
    page = sources.event_sources(home, event_id, question)
    core = found.core_id and sources.preview(home, found.core_id)
    return render(request, "event.html", question=question, event=found, page=page, core=core)


@router.get("/sources/{source_id}")
def source(request: Request, home: TheHome, source_id: str) -> Response:
    return render(request, "source.html", source=sources.get_source(home, source_id))


@router.get("/entities/{key:path}")
def entity(request: Request, home: TheHome, key: str, paging: Paged) -> Response:
    found = entities.get_entity(home, key)
    top = entities.entity_events(home, key, Paging(limit=8))
    page = sources.entity_sources(home, key, paging)
    return render(request, "entity.html", question=paging, entity=found, events=top, page=page)


@router.get("/search")
def search(request: Request, home: TheHome, question: Annotated[SearchQuestion, Query()]) -> Response:
    try:
        page, trouble = searching.find(home, question), None
    except UnavailableError as error:  # such as the image model; the other kinds of search are a click away
        page, trouble = page_of([], question, more=False), str(error)
    named = collections.list_collections(home)
    return render(request, "search.html", question=question, page=page, trouble=trouble, collections=named)


@router.get("/corrections")
def correction_list(request: Request, home: TheHome, paging: Paged) -> Response:
    return render(request, "corrections.html", question=paging, page=events.list_corrections(home, paging))


@router.get("/batches")
def batch_list(request: Request, home: TheHome, paging: Paged) -> Response:
    page = batches.list_batches(home, paging)
    return render(request, "batches.html", question=paging, page=page, receive_dir=home.settings.receive_dir)


@router.get("/batches/{batch}")
def batch(request: Request, home: TheHome, batch: str, paging: Paged) -> Response:
    page = batches.list_rejects(home, batch, paging)
    return render(request, "batch.html", question=paging, batch=batches.get_batch(home, batch), page=page)


@router.get("/collections")
def collection_list(request: Request, home: TheHome) -> Response:
    return render(request, "collections.html", collections=collections.list_collections(home))


@router.get("/collections/{name}")
def collection(request: Request, home: TheHome, name: str, paging: Paged) -> Response:
    return render(
        request,
        "collection.html",
        question=paging,
        name=name,
        page=searching.list_documents(home, name, paging),
        suffixes=collections.SUFFIXES,
        megabytes=home.settings.upload_mb,
    )


@router.get("/api/docs")
def api_docs(request: Request) -> Response:
    return render(request, "api.html")
