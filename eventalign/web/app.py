"""The explorer's application: its routes, middleware and error handler."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import InterfaceError, OperationalError
from starlette.exceptions import HTTPException

from eventalign.search.collections import NotFoundError, TooLargeError
from eventalign.web.guard import AccessControl, OwnSiteOnly, needs_token
from eventalign.web.rendering import FOLDER, render
from eventalign.web.routes import batches, collections, corrections, entities, events, search, sources, visitors
from resources.errors import UnavailableError, UserError, describe
from resources.home import Home

SUBJECTS = (events, sources, entities, search, corrections, batches, collections)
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
)


def create_app(home: Home) -> FastAPI:
    app = FastAPI(
        title="eventalign",
        summary="Events, their sources and entities, search, corrections, batches and document collections.",
        version=version("eventalign"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # it would load Swagger UI from another host
        redoc_url=None,
        exception_handlers=dict.fromkeys(HANDLED, _error_response),
    )
    app.state.home = home
    guarded = needs_token(home.settings)
    # AccessControl checks the token. This only tells OpenAPI of it.
    token = [Depends(HTTPBearer(auto_error=False))] if guarded else []
    for subject in SUBJECTS:
        app.include_router(subject.api, prefix="/api", dependencies=token)
        app.include_router(subject.pages, include_in_schema=False)
    app.include_router(visitors.pages, include_in_schema=False)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(directory=FOLDER / "static"))
    app.add_middleware(AccessControl, home.settings)
    app.add_middleware(OwnSiteOnly, POLICY, any_host=guarded)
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
    else:
        cause, transient = describe(error) or (str(error), False)
        # Answer 404 to a UserError in a GET or DELETE by id: its only cause is that the id is unknown.
        missing = isinstance(error, NotFoundError) or (request.path_params and request.method in ("GET", "DELETE"))
        status = 503 if transient else 413 if isinstance(error, TooLargeError) else 404 if missing else 400
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": cause}, status, headers)
    return render(request, "error.html", status, code=status, cause=cause)
