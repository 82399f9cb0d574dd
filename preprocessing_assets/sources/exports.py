"""Sources and rejects, as outside programs see them."""

from collections.abc import Iterator

import sqlalchemy as sa

from resources.mysql.columns import iso
from resources.mysql.database import Condition, Database, Row
from resources.mysql.schema import T_Reject, T_Source

SOURCE_FIELDS = (
    *("source_id", "source_type", "original_id", "batch", "title", "tweet_topic", "published_at", "url", "author"),
    *("parent_source_id", "relation", "file", "line", "warning"),
)
SOURCES = sa.select(*T_Source.c[SOURCE_FIELDS])
REJECTS = sa.select(*T_Reject.c["batch", "file", "line", "reason"]).where(T_Reject.c.current).order_by(T_Reject.c.id)


def source_item(row: Row) -> dict[str, object]:
    """A row that starts with the columns of SOURCES."""
    item = dict(zip(SOURCE_FIELDS, row, strict=False))
    item["published_at"] = iso(item["published_at"])
    return item


def sources(db: Database, *conditions: Condition) -> Iterator[dict[str, object]]:
    return map(source_item, db.stream(SOURCES.where(*conditions).order_by(T_Source.c.number)))


def rejects(db: Database, *conditions: Condition) -> Iterator[dict[str, object]]:
    return (row._asdict() for row in db.stream(REJECTS.where(*conditions)))
