"""Entities: where they are mentioned, and merging and parting them."""

from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from alignment_assets.entities import corrections
from eventalign.web import regrouping
from eventalign.web.parameters import CurrentHome, FormField, Number, Paged, Paging, Signed, Word
from eventalign.web.queries import entities, events, sources
from eventalign.web.queries.corrections import is_undone
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, redirect
from eventalign.web.sessions import AUTHOR
from resources.errors import UserError

api = APIRouter(tags=["entities"])
pages = APIRouter()


class EntityMerge(Signed):
    name: Word = Field(description="The name, QID or key of the entity that joins the other.")
    into: Word = Field(description="Likewise, of the one that stays.")


class Parting(Signed):
    name: Word = Field(description="A name or key among an entity's `joined`.")


class EntityCorrected(BaseModel):
    correction: int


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


@api.post("/corrections/entities/merge", status_code=201)
def merge_entities(home: CurrentHome, body: EntityMerge) -> EntityCorrected:
    return EntityCorrected(correction=corrections.merge_entities(home.db, body.name, body.into, body.author))


@api.post("/corrections/entities/part", status_code=201)
def part_name(home: CurrentHome, body: Parting) -> EntityCorrected:
    return EntityCorrected(correction=corrections.part_name(home.db, body.name, body.author))


@api.post("/corrections/entities/{correction}/undo", status_code=204)
def undo_entity_correction(home: CurrentHome, correction: Number) -> None:
    corrections.undo_correction(home.db, correction)


@pages.get("/entities/{key:path}")
def entity_page(request: Request, home: CurrentHome, key: str, paging: Paged) -> Response:
    found = entities.get_entity(home, key)
    if found.key != key:  # not permanently: they may be parted
        return RedirectResponse(f"/entities/{quote(found.key, safe='')}", 302)
    top = events.entity_events(home, key, Paging(limit=8))
    page = sources.entity_sources(home, key, paging)
    return render(request, "entity.html", params=paging, entity=found, events=top, page=page)


@pages.post("/corrections/entities/merge")
def merge_entities_form(home: CurrentHome, key: FormField, other: FormField) -> Response:
    with regrouping.turn(home):
        if corrections.find_entity(home.db, other).key != entities.get_entity(home, key).key:
            corrections.merge_entities(home.db, other, key, AUTHOR)
    return redirect("entities", key)


@pages.post("/corrections/entities/part")
def part_name_form(home: CurrentHome, key: FormField, name: FormField) -> Response:
    with regrouping.turn(home):
        if corrections.find_entity(home.db, name).key == key:
            corrections.part_name(home.db, name, AUTHOR)
    return redirect("corrections")  # the entity may have had no mentions but by that name


@pages.post("/corrections/entities/{correction}/undo")
def undo_entity_correction_form(home: CurrentHome, correction: Number, key: FormField = "") -> Response:
    with regrouping.turn(home):
        if not is_undone(home, "entities", correction):
            corrections.undo_correction(home.db, correction)
    with suppress(UserError):
        return redirect("entities", entities.get_entity(home, key).key)
    return redirect("corrections")
