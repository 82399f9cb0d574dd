"""Which feeds are listed, how each one fares, and when it is due."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

import sqlalchemy as sa

from eventalign.feeds.addresses import address, starred
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, execute_in, replace
from resources.mysql.feed_schema import T_Feed, T_Feed_State
from resources.settings import Settings
from resources.stamps import stamp

LOCK = "feeds"  # held for the length of a poll
LONGEST_BACK_OFF = timedelta(hours=6)


@dataclass
class State:
    """A row of T_Feed_State."""

    feed_id: str
    title: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    polled_at: datetime | None = None
    retry_at: datetime | None = None
    failures: int = 0
    problem: str | None = None
    delivered: int = 0
    delivered_at: datetime | None = None


@dataclass
class Feed:
    url: str = field(repr=False)
    full_text: bool
    in_config: bool
    state: State

    def due_at(self, settings: Settings) -> datetime | None:
        """None before the first poll. Polls fall on the same ticks of the clock, so that feeds share a run."""
        if not (polled_at := self.state.polled_at):
            return None
        interval = timedelta(minutes=settings.feed_minutes)
        tick = polled_at - (polled_at - datetime.fromtimestamp(0, UTC)) % interval
        intervals = min(2 ** max(self.state.failures - 1, 0), max(LONGEST_BACK_OFF // interval, 1))
        return max(tick + intervals * interval, self.state.retry_at or tick)


@dataclass
class FeedStatus:
    """A feed as people see it. Passwords and keys in its address are starred out."""

    feed_id: str
    url: str
    title: str | None
    full_text: bool
    in_config: bool
    state: Literal["waiting", "working", "failing"]
    problem: str | None
    delivered: int
    delivered_at: datetime | None
    polled_at: datetime | None
    due_at: datetime | None


def list_feeds(db: Database, settings: Settings) -> list[Feed]:
    """Those of config.yaml first. A feed that was added too is as config.yaml says."""
    listed = {address(str(feed.url)): (feed.full_text, True) for feed in settings.feeds}
    for row in db.all(sa.select(T_Feed).order_by(T_Feed.c.url)):
        listed.setdefault(row.url, (row.full_text, False))
    states = {row.feed_id: State(**row._asdict()) for row in db.all(sa.select(T_Feed_State))}
    return [Feed(url, *how, states.get(_id(url)) or State(_id(url))) for url, how in listed.items()]


def due_feeds(db: Database, settings: Settings) -> list[Feed]:
    return [feed for feed in list_feeds(db, settings) if not (due := feed.due_at(settings)) or due <= now()]


def feed_statuses(db: Database, settings: Settings) -> list[FeedStatus]:
    """Failing feeds come first."""
    return [
        FeedStatus(
            feed_id=feed.state.feed_id,
            url=starred(feed.url),
            title=feed.state.title,
            full_text=feed.full_text,
            in_config=feed.in_config,
            state="failing" if feed.state.failures else "working" if feed.state.polled_at else "waiting",
            problem=feed.state.problem,
            delivered=feed.state.delivered,
            delivered_at=feed.state.delivered_at,
            polled_at=feed.state.polled_at,
            due_at=feed.due_at(settings),
        )
        for feed in sorted(list_feeds(db, settings), key=lambda feed: not feed.state.failures)
    ]


def add_feeds(db: Database, settings: Settings, urls: Iterable[str], full_text: bool | None = None) -> int:
    """List the feeds, and return how many were not listed yet. The others change only if `full_text` is given."""
    listed = {feed.url: feed for feed in list_feeds(db, settings)}
    wanted = list(dict.fromkeys(map(address, urls)))
    changed = [
        url for url in wanted if url not in listed or (full_text is not None and full_text != listed[url].full_text)
    ]
    _require_not_in_config(listed[url] for url in changed if url in listed)
    rows = [{"feed_id": _id(url), "url": url, "full_text": bool(full_text)} for url in changed]
    with db.write() as connection:
        replace(connection, T_Feed.c.feed_id, rows)
        unconditional = T_Feed_State.update().values(etag=None, last_modified=None)  # so that pages are fetched
        execute_in(connection, unconditional, T_Feed_State.c.feed_id, map(_id, changed))
    return sum(url not in listed for url in wanted)


def remove_feeds(db: Database, settings: Settings, names: Iterable[str]) -> None:
    """Stop polling the feeds with these addresses or ids. What they delivered stays."""
    listed = {feed.state.feed_id: feed for feed in list_feeds(db, settings)}
    feed_ids = {_id(address(name)) if ":" in name else name: name for name in names}
    for feed_id, name in feed_ids.items():
        if feed_id not in listed:
            raise UserError(f"There is no feed {starred(name)}. `eventalign feeds list` shows them.")
    _require_not_in_config(listed[feed_id] for feed_id in feed_ids)
    with db.write() as connection:
        for table in (T_Feed, T_Feed_State):
            execute_in(connection, table.delete(), table.c.feed_id, feed_ids)


def _require_not_in_config(feeds: Iterable[Feed]) -> None:
    for feed in feeds:
        if feed.in_config:
            raise UserError(f"{starred(feed.url)} is listed in config.yaml, so change it there.")


def _id(url: str) -> str:
    return stamp(url)[:12]
