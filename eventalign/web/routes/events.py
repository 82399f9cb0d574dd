"""Events: the list, each event, and the feed of changes."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from eventalign import event_filters
from eventalign.web.parameters import CurrentHome
from eventalign.web.queries import events, sources
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv

api = APIRouter(tags=["events"])
pages = APIRouter()


@api.get("/events")
def list_events(home: CurrentHome, params: Annotated[events.EventParams, Query()]) -> Page[events.ListedEvent]:
    """Events that overlap the period. In order of growth, only those that grew in its last 24 hours."""
    return json_or_csv(home, events.list_events(home, params), params, events.ListedEvent)


@api.get("/events/{event_id}")
def get_event(home: CurrentHome, event_id: str) -> events.EventDetail:
    """The id of a merged event gives its successor."""
    return events.get_event(home, event_id)


@api.get("/events/{event_id}/sources")
def event_sources(
    home: CurrentHome, event_id: str, params: Annotated[sources.MemberParams, Query()]
) -> Page[sources.Source]:
    return json_or_csv(home, sources.event_sources(home, event_id, params), params, sources.Source)


@api.get("/changes")
def changes(
    home: CurrentHome,
    cursor: Annotated[int, Query(ge=0, le=2**62, description="As the last answer gave it. 0 is the beginning.")] = 0,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most changes in one answer.")] = 100,
) -> events.Feed:
    """Every change to an event after the cursor, oldest first."""
    return events.changes_since(home, cursor, limit)


@pages.get("/")
def event_list_page(request: Request, home: CurrentHome, params: Annotated[events.EventParams, Query()]) -> Response:
    page = events.list_events(home, params)
    return render(
        request,
        "events.html",
        params=params,
        page=page,
        has_sources=events.has_sources(home),
        totals=event_filters.totals(home, params),
        growth_ends=params.order == "growth" and event_filters.growth_ends(home, params),
        receive_dir=home.settings.receive_dir,
    )


@pages.get("/events/{event_id}")
def event_page(
    request: Request, home: CurrentHome, event_id: str, params: Annotated[sources.MemberParams, Query()]
) -> Response:
    found = events.get_event(home, event_id)
    if found.event_id != event_id:  # not permanently: the merge may be undone
        return RedirectResponse(f"/events/{found.event_id}?merged=1", 302)
    page = sources.event_sources(home, event_id, params)
    core = found.core_id and sources.preview(home, found.core_id)
    return render(request, "event.html", params=params, event=found, page=page, core=core)
