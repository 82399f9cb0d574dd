"""Middleware that checks each request's origin, token and size, and says what browsers may keep."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import quote, urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eventalign.web.sessions import COOKIE, access_by_cookie, access_by_token
from resources.settings import Settings

type Refuse = Callable[[Scope, int, str], Response]  # makes the answer, from the request, a status and its cause
READS = ("GET", "HEAD")
OPEN = ("/login", "/logout", "/language/", "/static/", "/alerts.atom")  # the feed checks a key of its own
FORM_BYTES = 2**20  # for all but uploads
SEVERAL_FILES_BYTES = 1 << 30  # they wait in the temporary folder, which on some systems is memory
OTHER_HOST = "This server answers only as localhost. The explorer takes other names with tokens."
NO_TOKEN = "Send a token: `Authorization: Bearer TOKEN`."
HEADERS = {
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def refuse_in_json(_: Scope, status: int, cause: str) -> Response:
    return JSONResponse({"detail": cause}, status)


@dataclass
class OwnSiteOnly:
    """Refuses what another site's page asks for, and holds our pages to a content security policy."""

    app: ASGIApp
    policy: str
    any_host: bool = False  # safe only with tokens, which a DNS-rebinding page does not have
    refuse: Refuse = refuse_in_json

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(HEADERS)
                headers.append("Content-Security-Policy", self.policy)  # a browser enforces each one given
            await send(message)

        refusal = scope["type"] != "lifespan" and self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})
        return await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        host, origin, site = (request.headers.get(name, "") for name in ("host", "origin", "sec-fetch-site"))
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not self.any_host and not is_loopback(name):
            return self.refuse(request.scope, 403, OTHER_HOST)
        # Browsers send Sec-Fetch-Site only to HTTPS and loopback. Elsewhere Origin tells.
        foreign = site not in ("same-origin", "none") if site else origin and origin.partition("://")[2] != host
        followed_link = request.scope.get("method") in READS and request.headers.get("sec-fetch-dest") == "document"
        if foreign and not followed_link:
            return self.refuse(request.scope, 403, "Requests from other sites' pages are refused.")
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            return self.refuse(request.scope, 400, "An address cannot hold a NUL character.")
        return None


def local_path(target: str) -> str:
    """Where a redirect may lead: to this site only."""
    plain = target.startswith("/") and target.isprintable() and not target.startswith(("//", "/\\"))
    return target if plain and not urlsplit(target).netloc else "/"


def page_address(request: HTTPConnection) -> str:
    """The address of the page that was asked for or, for a form, of the page that has it."""
    if request.scope["method"] in READS:
        path, query = quote(request.scope["path"]), request.scope["query_string"].decode("latin-1")
    else:
        path, _, query = re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "")).partition("?")
    return local_path(f"{path}?{query}".removesuffix("?"))


@dataclass
class Uncached:
    """Keeps browsers from showing an old copy on going Back, or any copy after signing out."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-cache"  # kept, but checked, since an upgrade changes it
                else:
                    headers.setdefault("Cache-Control", "no-store")
                    headers.add_vary_header("Cookie")
            await send(message)

        await self.app(scope, receive, send_with_headers)


@dataclass
class AccessControl:
    """Checks the token before any of a body is read, and stops a body as soon as it is too large."""

    app: ASGIApp
    settings: Settings
    refuse: Refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            request.state.access = access_by_token(self.settings, token)
        else:
            request.state.access = access_by_cookie(self.settings, request.cookies.get(COOKIE, ""))
        return await (self._refusal(request) or self.app)(scope, self._limited(request, receive), send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path, reading = request.scope["path"], request.scope["method"] in READS
        if path.startswith(OPEN) or request.state.access == "write":
            return None
        if request.state.access == "read":
            return None if reading else self.refuse(request.scope, 403, "This token may only read.")
        if path.startswith("/api/") and path != "/api/docs":
            return JSONResponse({"detail": NO_TOKEN}, 401, {"WWW-Authenticate": "Bearer"})
        wanted = {"next": page_address(request)} | ({} if reading else {"unsaved": "1"})
        return RedirectResponse(f"/login?{urlencode(wanted)}", 303)

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        limit, cause = FORM_BYTES, "The request is larger than the limit of 1 MB."
        path = request.scope["path"]
        if (path.endswith("/documents") or path == "/api/batches") and request.state.access == "write":
            limit += self.settings.upload_mb * 2**20
            cause = f"The upload is larger than {self.settings.upload_mb} MB, the setting upload_mb."
            if not path.startswith("/api/"):  # a form has several files, and each is held to upload_mb on its own
                limit += SEVERAL_FILES_BYTES
                cause = f"The files are larger than {SEVERAL_FILES_BYTES >> 30} GB together. Upload a few at a time."
        declared, received = int(request.headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, cause)

        return receive_within_limit
