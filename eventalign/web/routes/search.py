"""Search."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from eventalign.search import collections
from eventalign.search.query import Hit
from eventalign.web.parameters import CurrentHome
from eventalign.web.queries import search
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, page_of
from resources.errors import UnavailableError

api = APIRouter(tags=["search"])
pages = APIRouter()


@api.get("/search", name="search")
def search_all(home: CurrentHome, params: Annotated[search.SearchParams, Query()]) -> Page[Hit]:
    return json_or_csv(home, search.find(home, params), params, Hit)


@pages.get("/search")
def search_page(request: Request, home: CurrentHome, params: Annotated[search.SearchParams, Query()]) -> Response:
    try:
        page, trouble = search.find(home, params), None
    except UnavailableError as error:  # such as the image model; the other kinds of search are a click away
        page, trouble = page_of([], params, more=False), str(error)
    named = collections.list_collections(home)
    return render(request, "search.html", params=params, page=page, trouble=trouble, collections=named)
