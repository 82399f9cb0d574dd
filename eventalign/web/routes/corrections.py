"""People's corrections to events, and undoing them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field

from alignment_assets.events import corrections
from eventalign.web import regrouping
from eventalign.web.parameters import CurrentHome, FormField, Number, Signed, Word, typed_id
from eventalign.web.queries import corrections as history
from eventalign.web.queries.corrections import Correction, CorrectionParams, Subject
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, redirect
from eventalign.web.sessions import AUTHOR
from resources.home import Home

api = APIRouter(tags=["corrections"])
pages = APIRouter()


class Merge(Signed):
    event_ids: list[Word] = Field(min_length=2, description="The first one stays.")


class Split(Signed):
    event_id: Word = Field(description="The event that has the sources now.")
    source_ids: list[Word] = Field(description="They make the new event, with their replies.")


class Move(Signed):
    event_id: Word | None = Field(description="Null takes the sources out of all events.")
    source_ids: list[Word] = Field(description="Their replies go with them.")
    origin: Word | None = Field(None, description="If given, the sources must all still be in this event.")


class AllCorrections(CorrectionParams):
    subject: Subject | Literal["all"] = "all"


class CorrectionMade(BaseModel):
    correction: int
    event_id: str | None = Field(description="The event that received the sources.")


@api.get("/corrections")
def list_corrections(home: CurrentHome, params: Annotated[CorrectionParams, Query()]) -> Page[Correction]:
    """Newest first."""
    return json_or_csv(home, history.list_corrections(home, params), params, Correction)


@api.post("/corrections/merge", status_code=201)
def merge(home: CurrentHome, body: Merge) -> CorrectionMade:
    return _made(*corrections.merge(home.db, home.text_model, body.event_ids, body.author))


@api.post("/corrections/split", status_code=201)
def split(home: CurrentHome, body: Split) -> CorrectionMade:
    return _made(*corrections.split(home.db, home.text_model, body.event_id, body.source_ids, body.author))


@api.post("/corrections/move", status_code=201)
def move(home: CurrentHome, body: Move) -> CorrectionMade:
    origin = body.origin or ...  # which means any event, while None means no event
    return _made(
        *corrections.move(home.db, home.text_model, body.source_ids, body.event_id, body.author, origin=origin)
    )


def _made(correction: int, event_id: str | None) -> CorrectionMade:
    return CorrectionMade(correction=correction, event_id=event_id)


@api.post("/corrections/{correction}/undo", status_code=204)
def undo(home: CurrentHome, correction: Number, body: Signed | None = None) -> None:
    corrections.undo(home.db, home.text_model, home.settings, correction, (body or Signed()).author)


@pages.get("/corrections")
def correction_list_page(request: Request, home: CurrentHome, params: Annotated[AllCorrections, Query()]) -> Response:
    return render(request, "corrections.html", params=params, page=history.list_corrections(home, params))


def _redirect_to_event(home: Home, event_id: str | None) -> Response:
    """Redirect to the event or, if it is now empty, to the corrections, where that can be undone."""
    with home.db.read() as connection:
        found = history.living_event(connection, event_id)
    return redirect("events", found.event_id) if found else redirect("corrections")


@pages.post("/events/{event_id}/merge")
def merge_form(home: CurrentHome, event_id: str, other: FormField) -> Response:
    return _redirect_to_event(home, regrouping.merge(home, event_id, typed_id(other)))


@pages.post("/events/{event_id}/sources")
def regroup_form(
    home: CurrentHome,
    event_id: str,
    action: Annotated[Literal["split", "move", "unbind"], Form()],
    source: Annotated[list[Word], Form(default_factory=list)],
    other: FormField = "",
) -> Response:
    if action == "split":
        return _redirect_to_event(home, regrouping.split(home, source, event_id))
    target = typed_id(other) if action == "move" else None
    return _redirect_to_event(home, regrouping.move(home, source, event_id, target))


@pages.post("/sources/{source_id}/move")
def move_form(home: CurrentHome, source_id: str, other: FormField, origin: FormField = "") -> Response:
    """`origin` is the event in which the page showed the source."""
    return _redirect_to_event(home, regrouping.move(home, [source_id], origin or None, typed_id(other)))


@pages.post("/corrections/{correction}/undo")
def undo_form(home: CurrentHome, correction: Number, event_id: FormField = "") -> Response:
    with regrouping.turn(home):
        if not history.is_undone(home, "events", correction):
            corrections.undo(home.db, home.text_model, home.settings, correction, AUTHOR)
    return _redirect_to_event(home, event_id)
