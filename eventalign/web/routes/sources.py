"""Sources and their pictures."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from eventalign.search.search import shortened
from eventalign.web.parameters import CurrentHome, Number
from eventalign.web.queries import events, pictures, sources
from eventalign.web.queries.excerpts import excerpt_of
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv

api = APIRouter(tags=["sources"])
pages = APIRouter()
InCollection = Annotated[str | None, Query(description="A collection, whose own name for the document is then given.")]
Offset = Annotated[int, Query(ge=0)]


@api.get("/sources")
def list_sources(home: CurrentHome, params: Annotated[sources.SourceParams, Query()]) -> Page[sources.Source]:
    return json_or_csv(home, sources.list_sources(home, params), params, sources.Source)


@api.get("/sources/{source_id}")
def get_source(home: CurrentHome, source_id: str, collection: InCollection = None) -> sources.SourceDetail:
    return sources.get_source(home, source_id, collection)


@api.get("/pictures/{picture_id}", response_class=Response)
def get_picture(home: CurrentHome, picture_id: Number) -> Response:
    """A JPEG thumbnail."""
    headers = {"Cache-Control": "private, max-age=3600"}
    return Response(pictures.thumbnail(home, picture_id), media_type="image/jpeg", headers=headers)


@pages.get("/sources/{source_id}")
def source_page(
    request: Request,
    home: CurrentHome,
    source_id: str,
    collection: InCollection = None,
    start: Offset = 0,
    end: Offset = 0,
) -> Response:
    source = sources.get_source(home, source_id, collection)
    excerpt = excerpt_of(source, start, end, whole=bool(request.query_params.get("all")))
    compared = ((source.evidence or {}).get(side) for side in ("event", "runner_up"))
    titles = events.titles_of(home, [side["event_id"] for side in compared if side])
    title = shortened(source.title or "")
    return render(request, "source.html", source=source, excerpt=excerpt, title=title, event_titles=titles)
