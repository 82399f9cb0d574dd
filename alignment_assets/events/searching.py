"""Searching all of history for what new sources may belong with: in SQL by words and names, and in Milvus by topic."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.events.keys import match_events, total_weights
from alignment_assets.matching.items import Item
from alignment_assets.matching.terms import topics_of
from alignment_assets.vectors.topics import SPACE, TOPICS_VERSION
from resources.errors import UserError
from resources.milvus.vectors import SHARD, Vectors
from resources.models.text import TextModel
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Event_Bind, T_Source, T_Store

SOURCES_BY_TOPIC = 4  # for each source that searches
MIN_TOPIC_COSINE = 0.45
LONG_APART = timedelta(days=30)
MIN_COSINE_LONG_APART = 0.7  # over the years, every topic has come up before
MAX_TOPIC_SEARCHES = 250  # of a larger batch, those sources search whose words and names found least
TOPIC_SHARDS = 2  # only the newest are searched, so that the cost stops growing

BOUND_NUMBERS = sa.select(T_Source.c.number).join(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)


class Found(NamedTuple):
    events: dict[str, float]  # by id, how strongly they matched
    unbound: set[str]  # ids of sources that are in no event


def search_history(
    connection: sa.Connection, vectors: Vectors | None, text_model: TextModel, fresh: Sequence[Item]
) -> Found:
    """What these sources find. Without `vectors`, they search only by words and names."""
    by_keys = match_events(connection, fresh)
    rows = [row for row, item in enumerate(fresh) if item.relation != "retweet"]
    rows.sort(key=lambda row: by_keys[row][0][1] if by_keys[row] else 0.0)
    searching = [fresh[row] for row in rows[:MAX_TOPIC_SEARCHES]]
    nearest = _search_by_topic(connection, vectors, text_model, searching) if vectors and searching else []
    by_topic = [[(row.event_id, cosine) for row, cosine in near if row.event_id] for near in nearest]
    unbound = {row.source_id for near in nearest for row, _ in near if not row.event_id}
    return Found(total_weights(by_keys + by_topic), unbound)


def _search_by_topic(
    connection: sa.Connection, vectors: Vectors, text_model: TextModel, fresh: Sequence[Item]
) -> list[list[tuple[Row, float]]]:
    """For each source, the bindings of the nearest ones, with their cosines."""
    store = connection.execute(sa.select(T_Store)).one()
    if store.reindexing or store.topics_version != TOPICS_VERSION:
        raise UserError("The topic vectors are being rebuilt. If that has stopped, run `eventalign reindex`.")
    # Milvus also has the sources that still wait to be aligned. Most have later numbers, and the rest are dropped here.
    last = connection.scalar(BOUND_NUMBERS.order_by(T_Source.c.number.desc()).limit(1)) or 0
    numbers = range(max(0, last // SHARD + 1 - TOPIC_SHARDS) * SHARD, last + 1)
    nearest = vectors.nearest(SPACE, text_model.name, topics_of(fresh, text_model.words), 3 * SOURCES_BY_TOPIC, numbers)
    query = BOUND_NUMBERS.add_columns(*T_Event_Bind.c["event_id", "source_id"], T_Source.c.published_at)
    rows = rows_in(connection, query, T_Source.c.number, sorted({number for near in nearest for number, _ in near}))
    found = {row.number: row for row in rows}
    close = ([(found[n], round(cosine, 3)) for n, cosine in near if n in found] for near in nearest)
    return [
        [(row, cosine) for row, cosine in near if cosine >= _least_cosine(item, row)][:SOURCES_BY_TOPIC]
        for item, near in zip(fresh, close, strict=True)
    ]


def _least_cosine(item: Item, other: Row) -> float:
    long_apart = item.published_at and other.published_at and abs(item.published_at - other.published_at) > LONG_APART
    return MIN_COSINE_LONG_APART if long_apart else MIN_TOPIC_COSINE
