"""A feed's items: how each is recognised, how long it is remembered, and the text of its page."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from eventalign.feeds.addresses import starred
from eventalign.feeds.fetching import FetchError
from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.fields.ids import host_of
from preprocessing_assets.sources.fields.names import Record
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, execute_in, insert, rows_in
from resources.mysql.feed_schema import T_Feed_State, T_Polled_Item
from resources.stamps import stamp

REMEMBERED = timedelta(days=90)  # after its feed has stopped listing an item
MANY_REDATED = 5  # if all of a feed's known items are redated, and there are this many, its times are those of the poll
TEXT_FIELDS = ("title", "summary", "content")
Stored = T_Polled_Item.c
_FRONT_PAGE = re.compile(r"\w+://[^/?#]+/?")


@dataclass
class Item:
    """A row of T_Polled_Item, with its record."""

    item: str
    version: str
    text: str
    record: Record
    page: str | None = None
    has_page: bool = False
    page_tries: int = 0
    is_known: bool = False
    has_new_page: bool = False

    @property
    def has_text(self) -> bool:
        return any(self.record[name] for name in TEXT_FIELDS)


def identify(db: Database, records: Sequence[Record]) -> list[Item]:
    """The records as items, with what is known of each. Like a source, an item is the same in every feed of its site.

    An item is new again if it has a new title, or both a new text and a new time of change. Neither is enough alone:
    some feeds put counters in their text, and some give every item the time of the request.
    """
    _mend_ids(records)
    stored = defaultdict(list)
    with db.read() as connection:
        formers = rows_in(connection, sa.select(Stored.item), Stored.item, {_key(r, r["feed"]) for r in records})
        known = {row.item for row in formers}
        items = {(item.item, item.version): item for item in (_item(record, known) for record in records)}.values()
        for version in rows_in(connection, sa.select(T_Polled_Item), Stored.item, {item.item for item in items}):
            stored[version.item].append(version)
    redated = []
    for item in items:
        if row := _same_item(item, stored[item.item]):
            item.is_known, item.page, item.has_page, item.page_tries = True, row.page, row.has_page, row.page_tries
            item.text = row.text or item.text  # as it was delivered
            if row.version != item.version:
                redated.append(item)
    if len(redated) < max(MANY_REDATED, sum(item.is_known for item in items)):
        for item in redated:  # its page may have changed, though its summary has not
            item.has_page, item.page_tries = False, 0
    return list(items)


def _item(record: Record, known: Container[str]) -> Item:
    """A feed that names no site is named by its address. A secret in that must not be archived, and may be changed."""
    feed = record["feed"]
    record["feed"] = feed and starred(feed, shown=0)
    item, former = _key(record, record["feed"]), _key(record, feed)
    if item != former and former in known:  # older homes have the secret in these ids, and they must stay
        item, record["feed"] = former, f"{starred(feed)}#{stamp(feed)}"
    return Item(item, stamp(record["title"], record["updated"]), stamp(*map(record.get, TEXT_FIELDS)), record)


def _key(record: Record, feed: str | None) -> str:
    return stamp(host_of(record["link"] or "") or feed, record["id"] or record["link"])


def _same_item(item: Item, rows: Sequence[Row]) -> Row | None:
    """An older version's text does not count, since an edit may bring that text back."""
    latest = [row for row in rows if not row.unlisted_at] or rows
    same = [row for row in rows if row.version == item.version] or [row for row in latest if row.text == item.text]
    return max(same, key=lambda row: (row.has_page, row.page_tries), default=None)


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


def remember(connection: sa.Connection, feed_id: str, items: Sequence[Item]) -> None:
    """Store what the feed lists now. A redated item takes the place of its old row, so that rows do not pile up."""
    own, keys = Stored.feed_id == feed_id, {item.item for item in items}
    connection.execute(T_Polled_Item.update().where(own, Stored.unlisted_at.is_(None)).values(unlisted_at=now()))
    listed = {(item.item, name) for item in items for name in (item.version, item.text)}
    earlier = rows_in(connection, sa.select(T_Polled_Item).where(own), Stored.item, keys)
    rows = [row._asdict() for row in earlier if listed.isdisjoint({(row.item, row.version), (row.item, row.text)})]
    rows += [vars(item) | {"feed_id": feed_id, "unlisted_at": None} for item in items]
    execute_in(connection, T_Polled_Item.delete().where(own), Stored.item, keys)
    insert(connection, T_Polled_Item, ({name: row[name] for name in Stored.keys()} for row in rows))  # noqa: SIM118


def forget_old_items(db: Database, feed_ids: Collection[str]) -> None:
    """`feed_ids` are those of all listed feeds. The items of any other feed count as unlisted from now on."""
    state = T_Feed_State.c
    with db.write() as connection:
        gone = set(connection.scalars(sa.select(Stored.feed_id).distinct())).difference(feed_ids)
        unlist = T_Polled_Item.update().where(Stored.unlisted_at.is_(None)).values(unlisted_at=now())
        execute_in(connection, unlist, Stored.feed_id, gone)
        # If such a feed is listed again, it must be read whole to claim its items.
        execute_in(connection, T_Feed_State.update().values(etag=None, last_modified=None), state.feed_id, gone)
        connection.execute(T_Polled_Item.delete().where(Stored.unlisted_at < now() - REMEMBERED))


def with_pages(db: Database, items: Iterable[Item]) -> set[str]:
    """The items of which some version was delivered with its page."""
    query = sa.select(Stored.item).where(Stored.page.is_not(None))
    with db.read() as connection:
        return {row.item for row in rows_in(connection, query, Stored.item, {item.item for item in items})}


def add_page(item: Item, text: str) -> None:
    """Put a page's main text in the record. Raises FetchError if it has no more than the feed, as with a paywall."""
    if len(text) <= len(clean(item.record["summary"] or "")):
        raise FetchError("it has no more text than the feed")
    if len(text) > len(clean(item.record["content"] or "")):
        item.record["content"] = "".join(f"<p>{html.escape(part, quote=False)}</p>" for part in text.split("\n\n"))
    item.has_page, item.has_new_page, item.page = True, stamp(text) != item.page, stamp(text)
