"""Events: the list, each event, its title, and the feed of changes."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from alignment_assets.briefs.model import Language
from alignment_assets.briefs.storage.set_titles import MAX_TITLE, clear_title, set_title
from alignment_assets.entities.lookup import UnknownNameError
from eventalign import event_filters
from eventalign.web.parameters import CurrentHome, FormField, Signed, Word
from eventalign.web.queries import entities, events, overviews, sources
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, redirect
from eventalign.web.routes.watches import news_for
from eventalign.web.sessions import AUTHOR

api = APIRouter(tags=["events"])
pages = APIRouter()


class Title(Signed):
    title: Word = Field(description=f"Up to {MAX_TITLE} characters.")
    language: Language | None = Field(None, description="By default, the one that it is written in.")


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


@api.put("/events/{event_id}/title")
def put_title(home: CurrentHome, event_id: str, body: Title) -> events.EventDetail:
    """Set a title, which no later batch changes."""
    return events.get_event(home, set_title(home.db, event_id, body.title, body.language, body.author))


@api.delete("/events/{event_id}/title", status_code=204)
def delete_title(
    home: CurrentHome,
    event_id: str,
    language: Annotated[Language | None, Query(description="By default, both.")] = None,
) -> None:
    """Go back to the title from the sources."""
    clear_title(home.db, event_id, language)


@pages.get("/")
def event_list_page(request: Request, home: CurrentHome, params: Annotated[events.EventParams, Query()]) -> Response:
    show = partial(
        render,
        request,
        "events.html",
        params=params,
        has_sources=events.has_sources(home),
        receive_dir=home.settings.receive_dir,
    )
    try:
        page = events.list_events(home, params)
    except UnknownNameError as unknown:  # the filters stay on the page, to be put right
        return show(unknown=unknown)
    with home.db.read() as connection:  # a link from a map or a name filters by a key, which tells a reader nothing
        names = entities.local_names(connection, set(filter(None, (params.place, params.mention, params.entity))))
    return show(
        page=page,
        overview=overviews.overview(home, params),
        growth_ends=params.order == "growth" and event_filters.growth_ends(home, params),
        filter_names=names,
        news=news_for(request, home),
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
    return render(
        request, "event.html", params=params, event=found, page=page, core=core, scenes=overviews.scene_of(found)
    )


@pages.post("/events/{event_id}/title")
def title_form(
    home: CurrentHome, event_id: str, title: FormField, language: Annotated[Language | None, Form()] = None
) -> Response:
    return redirect("events", set_title(home.db, event_id, title, language, AUTHOR))


@pages.post("/events/{event_id}/title/clear")
def clear_title_form(home: CurrentHome, event_id: str, language: Annotated[Language | None, Form()] = None) -> Response:
    return redirect("events", clear_title(home.db, event_id, language))
