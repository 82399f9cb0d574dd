"""The explorer's application: its routes, middleware and error handler."""

from collections.abc import Mapping
from importlib.metadata import version
from itertools import chain
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import InterfaceError, OperationalError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from alignment_assets.briefs.storage.filling import fill_headings
from alignment_assets.events.corrections import OutOfDateError
from eventalign.search.collections import NotFoundError, TooLargeError
from eventalign.web.guard import READS, AccessControl, OwnSiteOnly, Uncached, page_address
from eventalign.web.rendering import FOLDER, render
from eventalign.web.routes import (
    batches,
    collections,
    corrections,
    downloads,
    entities,
    events,
    feeds,
    match,
    search,
    sources,
    stories,
    visitors,
    watches,
)
from eventalign.web.sessions import needs_token
from resources.errors import UnavailableError, UserError, describe
from resources.home import Home

SUBJECTS = (
    events,
    stories,
    sources,
    entities,
    search,
    match,
    watches,
    corrections,
    batches,
    feeds,
    collections,
    downloads,
)
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HANDLED = (
    HTTPException,
    RequestValidationError,
    UserError,
    UnavailableError,
    OperationalError,
    InterfaceError,
    OSError,
    Exception,  # it is raised again after the answer, and so reaches the log
)
STATUSES: dict[type, int] = {NotFoundError: 404, OutOfDateError: 409, TooLargeError: 413}
UNFORESEEN = "eventalign itself failed. The output of `eventalign serve` has the cause."
# A parameter in a path means the same in every route.
PATH_PARAMETERS = {
    "batch": "The batch's name.",
    "correction": "The correction's number.",
    "document_id": "As the upload's answer gave it.",
    "event_id": "The event's id. That of a merged event stands for its successor.",
    "key": "The entity's key, which is its QID if it has one.",
    "name": "The name that it was given.",
    "picture_id": "As an event, a source or a hit gives it.",
    "source_id": "The source's id in this home, which is not the one that its platform gave it.",
    "story_id": "The story's id, as its events give it.",
}


class Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        for operations in schema["paths"].values():
            for parameter in chain.from_iterable(each.get("parameters", ()) for each in operations.values()):
                if parameter["in"] == "path" and parameter["name"] in PATH_PARAMETERS:
                    parameter.setdefault("description", PATH_PARAMETERS[parameter["name"]])
        return schema


def create_app(home: Home, dagster_url: str | None = None) -> FastAPI:
    app = Application(
        title="eventalign",
        summary="Events, their sources and entities, search, match, corrections, batches and document collections.",
        version=version("eventalign"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # it would load Swagger UI from another host
        redoc_url=None,
        exception_handlers=dict.fromkeys(HANDLED, _error_response),
    )
    app.state.home, app.state.dagster_url = home, dagster_url
    fill_headings(home.db)
    guarded = needs_token(home.settings)
    # AccessControl checks the token. This only tells OpenAPI of it.
    token = [Depends(HTTPBearer(auto_error=False))] if guarded else []
    for subject in SUBJECTS:
        app.include_router(subject.api, prefix="/api", dependencies=token)
        app.include_router(subject.pages, include_in_schema=False)
    app.include_router(visitors.pages, include_in_schema=False)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    app.add_middleware(AccessControl, home.settings, _refusal)
    app.add_middleware(OwnSiteOnly, POLICY, any_host=guarded, refuse=_refusal)
    app.add_middleware(Uncached)
    return app


async def _error_response(request: Request, error: Any) -> Response:
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5]
        )
        status, cause = 422, " ".join(faults)
    elif known := describe(error):
        cause, transient = known
        # Answer 404 to a UserError in a GET or DELETE by id: its only cause is that the id is unknown.
        by_id = request.path_params.keys() - {"table"} and request.method in ("GET", "DELETE")
        status = 503 if transient else STATUSES.get(type(error), 404 if by_id else 400)
    else:
        status, cause = 500, UNFORESEEN
    return _refusal(request.scope, status, cause, headers)


def _refusal(scope: Scope, status: int, cause: str, headers: Mapping[str, str] | None = None) -> Response:
    """JSON for the API, and a page for all else."""
    if scope["type"] != "http" or scope["path"].startswith("/api/"):
        return JSONResponse({"detail": cause}, status, headers)
    request = Request(scope)
    back = "/" if request.method in READS else page_address(request)
    return render(request, "error.html", status, code=status, cause=cause, back=back)
