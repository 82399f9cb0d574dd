"""A feed's items: how each is recognised, and the text of its page."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from eventalign.feeds.fetching import FetchError
from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.fields.ids import host_of
from preprocessing_assets.sources.fields.names import Record
from resources.mysql.database import Database, rows_in
from resources.mysql.feed_schema import T_Feed_Item
from resources.stamps import stamp

_FRONT_PAGE = re.compile(r"\w+://[^/?#]+/?")


@dataclass
class Item:
    """A row of T_Feed_Item, with its record."""

    item: str
    version: str
    record: Record
    is_known: bool = False
    has_page: bool = False
    page_tries: int = 0

    @property
    def has_text(self) -> bool:
        return any(self.record[name] for name in ("title", "summary", "content"))


def identify(db: Database, records: Sequence[Record]) -> list[Item]:
    """The records as items, with what is known of each. Like a source, an item is the same in every feed of its site.

    A new title or time of change makes a new version. Other changes do not, since feeds put counters in their text.
    """
    _mend_ids(records)
    items = {}
    for record in records:
        link = record["link"]
        key = (
            stamp(host_of(link or "") or record["feed"], record["id"] or link),
            stamp(record["title"], record["updated"]),
        )
        items[key] = Item(*key, record)
    with db.read() as connection:
        for row in rows_in(connection, sa.select(T_Feed_Item), T_Feed_Item.c.item, {item for item, _ in items}):
            if known := items.get((row.item, row.version)):
                known.is_known, known.has_page, known.page_tries = True, row.has_page, row.page_tries
    return list(items.values())


def _mend_ids(records: Sequence[Record]) -> None:
    """Some feeds give all items one id, or link them all to the front page. Each would then replace the last."""
    pages_per_id = Counter(name for name, _ in {(record["id"], record["link"]) for record in records})
    for record in records:
        if pages_per_id[record["id"]] > 1:
            record["id"] = None
    links = Counter(record["link"] for record in records if not record["id"])
    for record in records:
        link = record["link"]
        if not record["id"] and (not link or links[link] > 1 or link == record["feed"] or _FRONT_PAGE.fullmatch(link)):
            record["id"] = stamp(record["title"] or record["summary"] or record["content"], record["published"])


def with_pages(db: Database, items: Iterable[Item]) -> set[str]:
    """The items of which some version was delivered with its page."""
    query = sa.select(T_Feed_Item.c.item).where(T_Feed_Item.c.has_page)
    with db.read() as connection:
        return {row.item for row in rows_in(connection, query, T_Feed_Item.c.item, {item.item for item in items})}


def add_page(item: Item, text: str) -> None:
    """Put a page's main text in the record. Raises FetchError if it has no more than the feed, as with a paywall."""
    if len(text) <= len(clean(item.record["summary"] or "")):
        raise FetchError("it has no more text than the feed")
    if len(text) > len(clean(item.record["content"] or "")):
        item.record["content"] = "".join(f"<p>{html.escape(part, quote=False)}</p>" for part in text.split("\n\n"))
    item.has_page = True
