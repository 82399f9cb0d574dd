"""Searching all of history for what new sources may belong with: in SQL by words and names, and in Milvus by topic."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.matching.items import Item
from alignment_assets.matching.terms import name_terms, topics_of
from alignment_assets.vectors.topics import SPACE, TOPICS_VERSION
from resources.errors import UserError
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event_Bind, T_Event_Key, T_Source, T_Store

MAX_EVENTS_PER_KEY = 30  # skip keys of more events: they match too much to be useful
EVENTS_BY_KEYS = 3  # for each source
SOURCES_BY_TOPIC = 4  # likewise
MIN_TOPIC_COSINE = 0.45
MAX_TOPIC_SEARCHES = 250  # of a larger batch, those sources search whose words and names found least
TOPIC_MEMORY = 100_000  # the latest sources are searched by topic, so that the cost stops growing

BOUND_NUMBERS = sa.select(T_Source.c.number).join(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)


class Hit(NamedTuple):
    """An event or an unbound source that a search found. Hits sort from the likeliest."""

    rank: int  # among the hits of the source that searched
    weakness: float
    event_id: str = ""
    source_id: str = ""


def word_key(term: str) -> int:
    return zlib.crc32(term.encode())


def search_history(
    connection: sa.Connection, vectors: Vectors | None, text_model: TextModel, fresh: Sequence[Item]
) -> list[Hit]:
    """What these sources find, the likeliest first. Without `vectors`, they search only by words and names."""
    by_keys = search_by_keys(connection, fresh, T_Event_Key.c.event_id)
    hits = [hit for found in by_keys for hit in found]
    rows = [row for row, item in enumerate(fresh) if item.relation != "retweet"]
    rows.sort(key=lambda row: -by_keys[row][0].weakness if by_keys[row] else 0.0)
    if vectors and (searching := [fresh[row] for row in rows[:MAX_TOPIC_SEARCHES]]):
        hits += _search_by_topic(connection, vectors, text_model, searching)
    return sorted(hits)


def search_by_keys(
    connection: sa.Connection, fresh: Sequence[Item], owner: sa.Column[str], skip: Container[str] = ()
) -> list[list[Hit]]:
    """For each source, the events or stories whose keys it shares. A key counts for less the more of them have it."""
    words = [{word_key(term) for term in item.words.split(maxsplit=150)[:150] + name_terms(item)} for item in fresh]
    word = owner.table.c.word
    rare = sa.select(word).group_by(word).having(sa.func.count() <= MAX_EVENTS_PER_KEY)
    rare_keys = [key for (key,) in rows_in(connection, rare, word, sorted(set().union(*words)))]
    events = defaultdict(list)
    for event_id, key in sorted(map(tuple, rows_in(connection, sa.select(owner, word), word, rare_keys))):
        if event_id not in skip:
            events[key].append(event_id)
    hits = []
    for keys in words:
        shared: defaultdict[str, float] = defaultdict(float)
        for key in sorted(keys & events.keys()):
            for event_id in events[key]:
                shared[event_id] += len(events[key]) ** -0.5
        best = enumerate(Counter(shared).most_common(EVENTS_BY_KEYS))
        hits.append([Hit(rank, -weight, event_id) for rank, (event_id, weight) in best if weight >= 0.5])
    return hits


def _search_by_topic(
    connection: sa.Connection, vectors: Vectors, text_model: TextModel, fresh: Sequence[Item]
) -> list[Hit]:
    store = connection.execute(sa.select(T_Store)).one()
    if store.reindexing or store.topics_version != TOPICS_VERSION:
        raise UserError("The topic vectors are being rebuilt. If that has stopped, run `eventalign reindex`.")
    # Milvus also has the sources that still wait to be aligned. Most have later numbers, and the rest are dropped here.
    last = connection.scalar(BOUND_NUMBERS.order_by(T_Source.c.number.desc()).limit(1)) or 0
    numbers = range(max(0, last - TOPIC_MEMORY), last + 1)
    nearest = vectors.nearest(SPACE, text_model.name, topics_of(fresh, text_model.words), 3 * SOURCES_BY_TOPIC, numbers)
    query = BOUND_NUMBERS.add_columns(T_Event_Bind.c.event_id, T_Event_Bind.c.source_id)
    rows = rows_in(connection, query, T_Source.c.number, sorted({number for near in nearest for number, _ in near}))
    found = {row.number: (row.event_id, "") if row.event_id else ("", row.source_id) for row in rows}
    return [
        Hit(rank, -round(cosine, 3), *found[number])
        for near in nearest
        for rank, (number, cosine) in enumerate([hit for hit in near if hit[0] in found][:SOURCES_BY_TOPIC])
        if cosine >= MIN_TOPIC_COSINE
    ]
