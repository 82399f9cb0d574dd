"""The handlers of the pages' forms. Each redirects to a page, so that reloading repeats nothing."""

from typing import Annotated, Literal
from urllib.parse import quote, urlsplit

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from fastapi.responses import RedirectResponse

from alignment_assets.events import corrections
from eventalign.maintenance import removal
from eventalign.search import collections
from eventalign.web.guard import COOKIE, access_of, key_of, local_path
from eventalign.web.parameters import CurrentHome, Number, Word
from eventalign.web.queries import batches
from eventalign.web.queries.events import resolve_events
from eventalign.web.rendering import LANGUAGE_COOKIE, render
from resources.errors import UserError
from resources.home import Home

AUTHOR = "explorer"
MONTH = 30 * 86400
Field = Annotated[Word, Form()]
Next = Annotated[str, Query(alias="next")]
router = APIRouter(include_in_schema=False)


def _redirect(*segments: str) -> Response:
    return RedirectResponse("".join(f"/{quote(segment, safe='')}" for segment in segments), 303)


def _redirect_to_event(home: Home, event_id: str) -> Response:
    """Redirect to the event or, if it is now empty, to the corrections, where that can be undone."""
    with home.db.read() as connection:
        found = list(resolve_events(connection, [event_id]))
    return _redirect("events", found[0].event_id) if found else _redirect("corrections")


def _event_id(typed: str) -> str:
    """The event id in what was typed, which may be the event's address."""
    if event_id := typed.strip().partition("?")[0].partition("#")[0].rstrip("/").rpartition("/")[2]:
        return event_id
    raise UserError("Choose the other event first.")


@router.post("/events/{event_id}/merge")
def merge(home: CurrentHome, event_id: str, other: Field) -> Response:
    corrections.merge(home.db, home.text_model, [event_id, _event_id(other)], AUTHOR)
    return _redirect_to_event(home, event_id)


@router.post("/events/{event_id}/sources")
def regroup(
    home: CurrentHome,
    event_id: str,
    action: Annotated[Literal["split", "move", "unbind"], Form()],
    source: Annotated[list[Word], Form(default_factory=list)],
    other: Field = "",
) -> Response:
    if action == "split":
        _, target = corrections.split(home.db, home.text_model, event_id, source, AUTHOR)
    else:
        _, target = corrections.move(
            home.db, home.text_model, source, _event_id(other) if action == "move" else None, AUTHOR
        )
    return _redirect_to_event(home, target or event_id)


@router.post("/sources/{source_id}/move")
def move(home: CurrentHome, source_id: str, other: Field) -> Response:
    _, target = corrections.move(home.db, home.text_model, [source_id], _event_id(other), AUTHOR)
    return _redirect_to_event(home, str(target))


@router.post("/corrections/{correction}/undo")
def undo(home: CurrentHome, correction: Number, event_id: Field = "") -> Response:
    corrections.undo(home.db, home.text_model, home.settings, correction, AUTHOR)
    return _redirect_to_event(home, event_id)


@router.post("/batches/{batch}/retry")
def retry_batch(home: CurrentHome, batch: str) -> Response:
    batches.retry(home, batch)
    return _redirect("batches")


@router.post("/collections")
def create_collection(home: CurrentHome, name: Field) -> Response:
    return _redirect("collections", collections.create_collection(home, name).name)


@router.post("/collections/{name}/delete")
def delete_collection(home: CurrentHome, name: str) -> Response:
    removal.delete_collection(home, name)
    return _redirect("collections")


@router.post("/collections/{name}/documents")
def upload(home: CurrentHome, name: str, file: list[UploadFile]) -> Response:
    refusals = []
    for each in file:
        try:
            collections.upload(home, name, each.filename or "", each.file)
        except UserError as error:
            refusals.append(str(error))
    if refusals:
        raise UserError(" ".join(refusals) + (" The other files were taken." if len(refusals) < len(file) else ""))
    return _redirect("collections", name)


@router.post("/documents/{document_id}/retry")
def retry_document(home: CurrentHome, document_id: str) -> Response:
    return _redirect("collections", collections.retry_document(home, document_id).collection)


@router.post("/documents/{document_id}/delete")
def delete_document(home: CurrentHome, document_id: str) -> Response:
    collection = collections.get_document(home, document_id).collection
    removal.delete_document(home, document_id)
    return _redirect("collections", collection)


@router.get("/language/{language}")
def choose_language(language: Literal["en", "zh"], target: Next = "/") -> Response:
    response = RedirectResponse(local_path(target), 303)
    response.set_cookie(LANGUAGE_COOKIE, language, max_age=12 * MONTH)
    return response


@router.get("/login")
def login_form(request: Request) -> Response:
    return render(request, "login.html", refused=False)


@router.post("/login")
def login(request: Request, home: CurrentHome, token: Field, target: Next = "/") -> Response:
    if not access_of(key_of(token), home.settings):
        return render(request, "login.html", 401, refused=True)
    response = RedirectResponse(local_path(target), 303)
    secure = urlsplit(request.headers.get("origin", "")).scheme == "https"  # the browser knows, where a proxy ends TLS
    response.set_cookie(COOKIE, key_of(token), max_age=MONTH, httponly=True, secure=secure)
    return response


@router.post("/logout")
def logout() -> Response:
    response = _redirect("login")
    response.delete_cookie(COOKIE)
    return response
