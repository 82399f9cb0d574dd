"""Making batches of what is new in feeds.

One transaction records a batch, its items and the feeds' validators. So a poll that is killed loses nothing,
and one that is repeated delivers nothing twice.
"""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import orjson
import sqlalchemy as sa

from eventalign.feeds.items import Item, forget_old_items, remember, with_pages
from eventalign.feeds.listing import LOCK, due_feeds, list_feeds
from eventalign.feeds.polling import Polled, poll_feeds
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import archive_as_new, inspect_files
from preprocessing_assets.batches.manifest import Manifest
from resources.archive import Archive
from resources.mysql.columns import now
from resources.mysql.database import Database, replace
from resources.mysql.feed_schema import T_Feed_State
from resources.settings import Settings

PREFIX = "feeds-"  # of their batches' names


def poll(db: Database, archive: Archive, settings: Settings, *, only_due: bool = False) -> dict[str, int]:
    """Poll the feeds whose servers have not asked for a wait. Returns the new batches, with their numbers of items."""
    made: dict[str, int] = {}
    with db.lock(LOCK):
        listed = (due_feeds if only_due else list_feeds)(db, settings)
        if feeds := [feed for feed in listed if not feed.state.retry_at or feed.state.retry_at <= now()]:
            asyncio.run(
                poll_feeds(db, feeds, settings.parse_seconds, lambda group: made.update(_deliver(db, archive, group)))
            )
            forget_old_items(db, [feed.state.feed_id for feed in list_feeds(db, settings)])
    if made:
        batches.write_status(db, settings)
    return made


def _deliver(db: Database, archive: Archive, group: Sequence[Polled]) -> dict[str, int]:
    items = [item for polled in group for item in polled.items or ()]
    # A summary never takes the place of a page, which another feed or an earlier version may have brought.
    paged = with_pages(db, items) | {item.item for item in items if item.has_new_page}
    files = {}
    for polled in group:
        fresh = [item for item in polled.items or () if item.has_new_page or not (item.is_known or item.item in paged)]
        if fresh := [item for item in fresh if item.has_text]:
            files[f"news-feeds/{polled.state.feed_id}.jsonl"] = fresh
            polled.state.delivered += sum(not item.is_known for item in fresh)
            polled.state.delivered_at = now()
    batch = f"{PREFIX}{now():%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    with _archived(db, archive, batch, files) if files else db.write() as connection:
        replace(connection, T_Feed_State.c.feed_id, [asdict(polled.state) for polled in group])
        for polled in group:
            if polled.items is not None:
                remember(connection, polled.state.feed_id, polled.items)
    return {batch: sum(map(len, files.values()))} if files else {}


@contextmanager
def _archived(db: Database, archive: Archive, batch: str, files: dict[str, list[Item]]) -> Iterator[sa.Connection]:
    with TemporaryDirectory(prefix="eventalign-") as temporary:
        root, manifest = Path(temporary), Manifest(files={}, mode="increment")
        for file, items in files.items():
            (root / file).parent.mkdir(exist_ok=True)
            (root / file).write_bytes(b"".join(orjson.dumps(item.record) + b"\n" for item in items))
        with archive_as_new(db, archive, batch, root, manifest, inspect_files(root, manifest)) as connection:
            yield connection
