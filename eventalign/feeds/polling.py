"""Polling feeds side by side. Nothing is stored here: `delivery` does that."""

import asyncio
import html
import logging
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

import httpx

from eventalign.feeds.fetching import AT_ONCE, Answer, Fetcher, FetchError, open_fetcher
from eventalign.feeds.items import Item, add_page, identify
from eventalign.feeds.listing import Feed, State, starred
from preprocessing_assets.sources.cleaning import clean, storable
from preprocessing_assets.sources.markup.page import is_page
from preprocessing_assets.sources.readers.formats.feeds import ParsedFeed, parse_feed
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database

GATHER_SECONDS = 10  # feeds that answer within this share a batch, and a slower one gets the next
PAGES_SECONDS = 300  # for one feed's pages in one poll
PAGE_TRIES = 3
ACCEPT = "application/atom+xml, application/rss+xml, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.1"
_FEED_LINK = re.compile(r"""<link(?=[^<>]*(?:rss|atom)\+xml)[^<>]*\shref=["']?([^"'\s<>]+)""", re.I)
log = logging.getLogger(__name__)


@dataclass
class Polled:
    """A feed's new state, and its items that are new or whose page was tried."""

    state: State
    items: list[Item] = field(default_factory=list)


async def poll_feeds(db: Database, feeds: Sequence[Feed], deliver: Callable[[list[Polled]], None]) -> None:
    # A name that does not resolve holds a thread for long, so there are more threads than requests.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * AT_ONCE))
    async with open_fetcher() as fetcher:
        pending = {asyncio.create_task(_poll(db, fetcher, feed)) for feed in feeds}
        while pending:
            done, pending = await asyncio.wait(pending, timeout=GATHER_SECONDS)
            if done:
                await asyncio.to_thread(deliver, sorted((task.result() for task in done), key=_feed_id))


async def _poll(db: Database, fetcher: Fetcher, feed: Feed) -> Polled:
    polled = Polled(state := feed.state)
    state.polled_at, state.retry_at = now(), None
    conditions = {"If-None-Match": state.etag, "If-Modified-Since": state.last_modified, "Accept": ACCEPT}
    try:
        answer = await fetcher.get(feed.url, listed=True, headers={k: v for k, v in conditions.items() if v})
        parsed = None if answer.is_unchanged else await _read(_parse, answer)
    except FetchError as error:
        state.failures += 1
        _note(state, "The feed could not be read", error)
        return polled
    state.failures, state.problem = 0, None
    if parsed:
        state.title = " ".join(clean(parsed.title[:1000]).split()) or None
        items = await asyncio.to_thread(identify, db, parsed.records)
        wanted = [item for item in items if feed.full_text and _wants_page(item)]
        polled.items = [item for item in items if not item.is_known or (feed.full_text and _wants_page(item))]
        await _fetch_pages(fetcher, state, wanted)
        if parsed.is_cut:
            state.problem = "The feed is cut short."
        # A conditional request would not bring back the items that are still to be done.
        headers = httpx.Headers() if parsed.is_cut or any(map(_wants_page, wanted)) else answer.headers
        state.etag, state.last_modified = headers.get("etag"), headers.get("last-modified")
    return polled


async def _read[T](reader: Callable[[Answer], T], answer: Answer) -> T:
    """The parsers may fail in any way, and whatever one site sends must not stop the other feeds."""
    try:
        return await asyncio.to_thread(reader, answer)
    except FetchError:
        raise
    except UserError as error:
        raise FetchError(str(error)) from None
    except Exception as error:
        log.warning("An answer from %s could not be parsed.", answer.url.host, exc_info=True)
        raise FetchError(f"it is malformed ({type(error).__name__})") from error


def _parse(answer: Answer) -> ParsedFeed:
    text = answer.text()
    if parsed := parse_feed(text, str(answer.url.copy_with(userinfo=b"", query=None))):
        return parsed
    if is_page(text) and (link := _FEED_LINK.search(text)):
        raise FetchError(f"it is a web page, which gives its feed as {starred(html.unescape(link[1]))[:200]}")
    raise FetchError("it is not RSS or Atom")


def _wants_page(item: Item) -> bool:
    return bool(item.record["link"]) and not item.has_page and item.page_tries < PAGE_TRIES


async def _fetch_pages(fetcher: Fetcher, state: State, items: Sequence[Item]) -> None:
    """One at a time, for the site's sake. Those that there is no time for wait for the next poll."""
    deadline = time.monotonic() + PAGES_SECONDS
    for item in sorted(items, key=lambda item: item.page_tries):
        if state.retry_at or time.monotonic() > deadline:
            return
        item.page_tries += 1
        try:
            await _read(partial(add_page, item), await fetcher.get(item.record["link"], listed=False))
        except FetchError as error:
            _note(state, "An item's page could not be read", error)


def _note(state: State, failure: str, error: FetchError) -> None:
    state.problem = storable(f"{failure}: {error}.")
    state.retry_at = now() + timedelta(seconds=error.wait) if error.wait else None


def _feed_id(polled: Polled) -> str:
    return polled.state.feed_id
