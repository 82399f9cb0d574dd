"""The feeds that are polled, and how each one fares."""

from fastapi import APIRouter, Request, Response

from eventalign.feeds.listing import FeedStatus, feed_statuses
from eventalign.web.parameters import CurrentHome, Paged
from eventalign.web.rendering import render
from eventalign.web.responses import Page, json_or_csv, page_slice

api = APIRouter(tags=["feeds"])
pages = APIRouter()


@api.get("/feeds")
def list_feeds(home: CurrentHome, paging: Paged) -> Page[FeedStatus]:
    """The feeds that are polled, failing ones first."""
    return json_or_csv(home, page_slice(feed_statuses(home.db, home.settings), paging), paging, FeedStatus)


@pages.get("/feeds")
def feed_list_page(request: Request, home: CurrentHome) -> Response:
    return render(
        request, "feeds.html", feeds=feed_statuses(home.db, home.settings), minutes=home.settings.feed_minutes
    )
