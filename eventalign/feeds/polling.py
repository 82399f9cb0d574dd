"""Polling feeds side by side. Nothing is stored here: `delivery` does that."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta

import httpx

from eventalign.feeds.addresses import starred
from eventalign.feeds.fetching import AT_ONCE, Answer, Fetcher, FetchError, open_fetcher
from eventalign.feeds.items import Item, add_page, identify
from eventalign.feeds.listing import Feed, State
from eventalign.feeds.parsing import feed_in, main_text
from preprocessing_assets.sources.cleaning import clean, storable
from resources import workers
from resources.errors import UserError, WorkerError
from resources.mysql.columns import now
from resources.mysql.database import Database

GATHER_SECONDS = 10  # feeds that answer within this share a batch, and a slower one gets the next
PAGES_SECONDS = 300  # for one feed's pages in one poll
PAGE_TRIES = 3
ACCEPT = "application/atom+xml, application/rss+xml, application/xml;q=0.9, text/xml;q=0.9, */*;q=0.1"
log = logging.getLogger(__name__)


@dataclass
class Polled:
    """A feed's new state, and the items that it lists. They are None if it was unchanged, or could not be read."""

    state: State
    items: list[Item] | None = None


async def poll_feeds(
    db: Database, feeds: Sequence[Feed], parse_seconds: float, deliver: Callable[[list[Polled]], None]
) -> None:
    # A name that does not resolve holds a thread for long, so there are more threads than requests.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(3 * AT_ONCE))
    async with open_fetcher() as fetcher:
        pending = {asyncio.create_task(_poll(db, fetcher, feed, parse_seconds)) for feed in feeds}
        while pending:
            done, pending = await asyncio.wait(pending, timeout=GATHER_SECONDS)
            if done:
                group = sorted((task.result() for task in done), key=lambda polled: polled.state.feed_id)
                await asyncio.to_thread(deliver, group)


async def _poll(db: Database, fetcher: Fetcher, feed: Feed, parse_seconds: float) -> Polled:
    polled = Polled(state := feed.state)
    state.polled_at, state.retry_at = now(), None
    conditions = {"If-None-Match": state.etag, "If-Modified-Since": state.last_modified, "Accept": ACCEPT}
    try:
        answer = await fetcher.get(feed.url, listed=True, headers={k: v for k, v in conditions.items() if v})
        address = str(answer.url.copy_with(userinfo=b"", query=None))  # it goes into records
        parsed = None if answer.is_unchanged else await _parse(parse_seconds, feed_in, answer, address)
    except FetchError as error:
        state.failures += 1
        _note(state, "The feed could not be read", error)
        return polled
    state.failures, state.problem = 0, None
    if parsed:
        state.title = " ".join(clean(parsed.title[:1000]).split()) or None
        polled.items = await asyncio.to_thread(identify, db, parsed.records)
        wanted = [item for item in polled.items if feed.full_text and _wants_page(item)]
        await _fetch_pages(fetcher, state, wanted, parse_seconds)
        if parsed.is_cut:
            state.problem = "The feed is cut short."
        # A conditional request would not bring back the items that are still to be done.
        headers = httpx.Headers() if parsed.is_cut or any(map(_wants_page, wanted)) else answer.headers
        state.etag, state.last_modified = headers.get("etag"), headers.get("last-modified")
    return polled


async def _parse[T](seconds: float, parser: Callable[..., T], answer: Answer, *more: str) -> T:
    content_type = answer.headers.get("content-type", "")
    try:
        return await asyncio.to_thread(workers.run, seconds, parser, answer.body, content_type, *more)
    except UserError as error:
        raise FetchError(starred(str(error))) from None
    except WorkerError:  # a bug of ours that one site brings out must not stop the other feeds
        log.exception("An answer from %s could not be parsed.", answer.url.host)
        raise FetchError("it could not be parsed") from None


def _wants_page(item: Item) -> bool:
    return bool(item.record["link"]) and not item.has_page and item.page_tries < PAGE_TRIES


async def _fetch_pages(fetcher: Fetcher, state: State, items: Sequence[Item], parse_seconds: float) -> None:
    """One at a time, for the site's sake. Those that there is no time for wait for the next poll."""
    deadline = time.monotonic() + PAGES_SECONDS
    for item in sorted(items, key=lambda item: item.page_tries):
        if state.retry_at or time.monotonic() > deadline:
            return
        item.page_tries += 1
        try:
            answer = await fetcher.get(item.record["link"], listed=False)
            await asyncio.to_thread(add_page, item, await _parse(parse_seconds, main_text, answer))
        except FetchError as error:
            _note(state, "An item's page could not be read", error)


def _note(state: State, failure: str, error: FetchError) -> None:
    state.problem = storable(f"{failure}: {error}.")
    state.retry_at = now() + timedelta(seconds=error.wait) if error.wait else None
