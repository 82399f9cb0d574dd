"""Middleware that checks each request's origin, token and size."""

import hmac
from dataclasses import dataclass
from hashlib import sha256
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlencode, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resources.settings import Settings

Access = Literal["read", "write"]
COOKIE = "eventalign_key"
READS = ("GET", "HEAD")
OPEN = ("/login", "/logout", "/language/", "/static/")
FORM_BYTES = 2**20  # for all but uploads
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


@dataclass
class OwnSiteOnly:
    """Refuses what another site's page asks for, and holds our pages to a content security policy."""

    app: ASGIApp
    policy: str
    any_host: bool = False  # safe only with tokens, which a DNS-rebinding page does not have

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
            return _refuse(403, "This server answers only as localhost. The explorer takes other names with tokens.")
        # Browsers send Sec-Fetch-Site only to HTTPS and loopback. Elsewhere Origin tells.
        foreign = site not in ("same-origin", "none") if site else origin and origin.partition("://")[2] != host
        followed_link = request.scope.get("method") in READS and request.headers.get("sec-fetch-dest") == "document"
        if foreign and not followed_link:
            return _refuse(403, "Requests from other sites' pages are refused.")
        if "\0" in request.scope["path"] or b"%00" in request.scope["query_string"]:
            return _refuse(400, "An address cannot hold a NUL character.")
        return None


def key_of(token: str) -> str:
    """The token's hash, which the cookie holds in place of the token."""
    return sha256(token.strip().encode()).hexdigest()


def access_of(key: str, settings: Settings) -> Access | None:
    if not needs_token(settings):
        return "write"
    for token in (settings.write_token, settings.read_token):
        if token and hmac.compare_digest(key.encode(), key_of(token.get_secret_value()).encode()):
            return "write" if token is settings.write_token else "read"
    return None


def needs_token(settings: Settings) -> bool:
    return bool(settings.read_token or settings.write_token)


def local_path(target: str) -> str:
    """Where a redirect may lead: to this site only."""
    plain = target.startswith("/") and target.isprintable() and not target.startswith(("//", "/\\"))
    return target if plain and not urlsplit(target).netloc else "/"


@dataclass
class AccessControl:
    """Checks the token before any of a body is read, and stops a body as soon as it is too large."""

    app: ASGIApp
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        key = key_of(token) if scheme.lower() == "bearer" else request.cookies.get(COOKIE, "")
        request.state.access = access_of(key, self.settings)
        return await (self._refusal(request) or self.app)(scope, self._limited(request, receive), send)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path, reading = request.scope["path"], request.scope["method"] in READS
        if path.startswith(OPEN) or request.state.access == "write":
            return None
        if request.state.access == "read":
            return None if reading else _refuse(403, "This token may only read.")
        if path.startswith("/api/") and path != "/api/docs":
            return _refuse(401, "Send a token: `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"})
        wanted = f"{path}?{request.scope['query_string'].decode('latin-1')}".removesuffix("?") if reading else "/"
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)

    def _limited(self, request: HTTPConnection, receive: Receive) -> Receive:
        limit, cause = FORM_BYTES, "The request is larger than the limit of 1 MB."
        path = request.scope["path"]
        if (path.endswith("/documents") or path == "/api/batches") and request.state.access == "write":
            limit += self.settings.upload_mb * 2**20
            cause = f"The upload is larger than {self.settings.upload_mb} MB, the setting upload_mb."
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


def _refuse(status: int, cause: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": cause}, status, headers)
