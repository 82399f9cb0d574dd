"""Search."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from eventalign.search import collections
from eventalign.search.query import Hit
from eventalign.search.syntax import parse
from eventalign.web.parameters import CurrentHome
from eventalign.web.queries import events, search
from eventalign.web.rendering import render
from eventalign.web.responses import json_or_csv
from resources.errors import UnavailableError, UserError

api = APIRouter(tags=["search"])
pages = APIRouter()


@api.get("/search", name="search")
def search_all(home: CurrentHome, params: Annotated[search.SearchParams, Query()]) -> search.Hits:
    """Search by keywords and meaning, across Chinese and English. The best hits come first."""
    return json_or_csv(home, search.find(home, params), params, Hit)


@pages.get("/search")
def search_page(request: Request, home: CurrentHome, params: Annotated[search.SearchParams, Query()]) -> Response:
    page, trouble, words, status = search.Hits(items=[], next_offset=None, waiting=0), None, "", 200
    try:  # the reader keeps the query and its filters, and the other kinds of search are a click away
        page, words = search.find(home, params), parse(params.q).text
    except UnavailableError as error:  # such as the image model
        trouble = str(error)
    except UserError as error:
        trouble, status = str(error), 400
    titles = events.titles_of(home, [hit.event_id for hit in page.items if hit.kind == "events"])
    shown = {"page": page, "event_titles": titles, "trouble": trouble, "words": words, "refused": status == 400}
    return render(
        request, "search.html", status, params=params, collections=collections.list_collections(home), **shown
    )
