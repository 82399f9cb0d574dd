"""Watches, their alerts as a page and as an Atom feed, and what is new since the last look."""

import hmac
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Path, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field

from eventalign.watches import saved
from eventalign.watches.alerts import Alert, alerts_of, read_alerts
from eventalign.watches.atom import atom_feed
from eventalign.watches.news import News, news_since
from eventalign.watches.saved import NewWatch, Watch
from eventalign.web.parameters import CurrentHome, Number, Paging
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, page_of, page_rows, redirect
from eventalign.web.sessions import needs_token, signature
from resources.home import Home
from resources.mysql.columns import now
from resources.settings import Settings

SEEN_COOKIE = "eventalign_seen"
FIRST_LOOK = timedelta(hours=24)  # what counts as new for somebody who has never marked anything as seen
FEED_ENTRIES = 100
api = APIRouter(tags=["watches"])
pages = APIRouter()
WatchId = Annotated[int | None, Field(ge=1, le=2**62, description="Only the alerts of the watch with this id.")]


class AlertParams(Paging):
    watch: WatchId = None


@api.get("/watches")
def list_watches(home: CurrentHome) -> list[Watch]:
    return saved.list_watches(home.db)


@api.post("/watches", status_code=201)
def create_watch(home: CurrentHome, body: NewWatch) -> Watch:
    """It raises alerts for what arrives from now on."""
    return saved.create_watch(home, body)


@api.delete("/watches/{watch_id}", status_code=204)
def delete_watch(
    home: CurrentHome, watch_id: Annotated[int, Path(ge=1, le=2**62, description="The watch's id.")]
) -> None:
    """Its alerts go with it."""
    saved.delete_watch(home.db, watch_id)


@api.get("/alerts")
def list_alerts(home: CurrentHome, params: Annotated[AlertParams, Query()]) -> Page[Alert]:
    """The newest first."""
    return json_or_csv(home, _alerts(home, params), params, Alert)


@pages.get("/alerts")
def alert_list_page(request: Request, home: CurrentHome, params: Annotated[AlertParams, Query()]) -> Response:
    return render(
        request,
        "alerts.html",
        params=params,
        page=_alerts(home, params),
        watches=saved.list_watches(home.db),
        targets=list(home.settings.alert_targets),
        feed_key=_feed_key(home.settings),
    )


@pages.post("/watches")
def create_watch_form(home: CurrentHome, form: Annotated[NewWatch, Form()]) -> Response:
    saved.create_watch(home, form)
    return redirect("alerts")


@pages.post("/watches/{watch_id}/delete")
def delete_watch_form(home: CurrentHome, watch_id: Number) -> Response:
    saved.delete_watch(home.db, watch_id)
    return redirect("alerts")


@pages.get("/alerts.atom")
def alert_feed(
    request: Request, home: CurrentHome, key: str = "", watch: Annotated[WatchId, Query()] = None
) -> Response:
    """A feed reader cannot sign in, so the guard leaves this open, and the address has a key."""
    if not request.state.access and not hmac.compare_digest(key.encode(), _feed_key(home.settings).encode()):
        raise HTTPException(403, "The key is missing or out of date. Copy the feed's address from the page of alerts.")
    alerts = _alerts(home, AlertParams(watch=watch, limit=FEED_ENTRIES)).items
    site = str(home.settings.explorer_url or request.base_url).rstrip("/")
    return Response(atom_feed(alerts, site, watch, home.settings.alert_language), media_type="application/atom+xml")


@pages.get("/seen")
def mark_as_seen(until: Annotated[float, Query(ge=0, le=2**33)]) -> Response:
    """Each browser keeps its own mark, so a token that may only read can set it too."""
    response = RedirectResponse("/", 303)
    response.set_cookie(SEEN_COOKIE, repr(until), max_age=365 * 86400, httponly=True)
    return response


def news_for(request: Request, home: Home) -> tuple[datetime, News] | None:
    """The time of the last look and what is new since, for the first page while it is not filtered."""
    if request.query_params:
        return None
    since = now() - FIRST_LOOK
    with suppress(KeyError, ValueError, OverflowError, OSError):  # there is no mark, or it is not ours
        since = min(datetime.fromtimestamp(max(float(request.cookies[SEEN_COOKIE]), 0), UTC), now())
    return since, news_since(home.db, since)


def _alerts(home: Home, params: AlertParams) -> Page[Alert]:
    with home.db.read() as connection:
        rows, more = page_rows(connection, alerts_of(params.watch), params)
        return page_of(read_alerts(connection, rows), params, more)


def _feed_key(settings: Settings) -> str:
    """It opens only the feed, so a reader's service never holds a token. It changes when a token does."""
    return signature(settings, "alerts.atom")[:32] if needs_token(settings) else ""
