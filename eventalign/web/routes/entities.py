"""Entities, and where they are mentioned."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from eventalign.web.parameters import CurrentHome, Paged, Paging
from eventalign.web.queries import entities, events, sources
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv

api = APIRouter(tags=["entities"])
pages = APIRouter()


@api.get("/entities")
def list_entities(home: CurrentHome, params: Annotated[entities.EntityParams, Query()]) -> Page[entities.Entity]:
    return json_or_csv(home, entities.list_entities(home, params), params, entities.Entity)


@api.get("/entities/{key:path}/events")
def entity_events(home: CurrentHome, key: str, paging: Paged) -> Page[events.EntityEvent]:
    return json_or_csv(home, events.entity_events(home, key, paging), paging, events.EntityEvent)


@api.get("/entities/{key:path}/sources")
def entity_sources(home: CurrentHome, key: str, paging: Paged) -> Page[sources.Source]:
    return json_or_csv(home, sources.entity_sources(home, key, paging), paging, sources.Source)


@api.get("/entities/{key:path}")
def get_entity(home: CurrentHome, key: str) -> entities.EntityDetail:
    return entities.get_entity(home, key)


@pages.get("/entities/{key:path}")
def entity_page(request: Request, home: CurrentHome, key: str, paging: Paged) -> Response:
    found = entities.get_entity(home, key)
    top = events.entity_events(home, key, Paging(limit=8))
    page = sources.entity_sources(home, key, paging)
    return render(request, "entity.html", params=paging, entity=found, events=top, page=page)
