"""A source as the aligner sees it, and loading such items from SQL."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from resources.mysql.database import rows_in
from resources.mysql.schema import T_Derived, T_Event_Bind, T_Picture, T_Source

SOCIAL = frozenset({"twitter", "facebook"})


@dataclass(slots=True)
class Item:
    source_id: str
    source_type: str
    published_at: datetime | None
    parent_source_id: str | None
    relation: str | None
    links: list[str]
    headline: str
    language: str
    voice: str
    dates: list[str]
    entities: list[Any]  # as in T_Derived
    hashtags: list[str]
    words: str  # a newline parts its own words from retweeted or quoted ones
    stamp: str = ""
    # Its binding so far.
    event_id: str | None = None
    role: str | None = None
    pinned: bool | None = None  # None before its first binding
    pictures: list[str] = field(default_factory=list)  # their perceptual hashes

    label: str | None = None  # its true event, known only in training

    def order(self) -> tuple[float, str]:
        """Oldest first, undated last, and the same however the sources arrived."""
        return self.published_at.timestamp() if self.published_at else float("inf"), self.source_id


ITEMS = (
    sa.select(
        *T_Source.c["source_id", "source_type", "published_at", "parent_source_id", "relation", "links"],
        sa.func.substr(sa.func.coalesce(T_Source.c.title, T_Source.c.tweet_topic), 1, 300),
        *T_Derived.c["language", "voice", "dates", "entities", "hashtags", "words", "stamp"],
        *T_Event_Bind.c["event_id", "role", "pinned"],
    )
    .join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    .outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
)


def load_items(connection: sa.Connection, source_ids: Iterable[str]) -> list[Item]:
    ids = sorted(source_ids)
    items = {row[0]: Item(*row) for row in rows_in(connection, ITEMS, T_Source.c.source_id, ids)}
    query = sa.select(*T_Picture.c["source_id", "phash"]).order_by(T_Picture.c.id)
    for source_id, phash in rows_in(connection, query, T_Picture.c.source_id, list(items)):
        items[source_id].pictures.append(phash)
    return sorted(items.values(), key=Item.order)
