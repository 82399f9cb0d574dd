"""Finding the earlier sources that new ones may belong with, at a cost that does not grow with history."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import sqlalchemy as sa

from alignment_assets.events.loading import load_items
from alignment_assets.events.searching import search_history
from alignment_assets.matching.items import Item
from alignment_assets.matching.photos import SAME_PHOTO_BITS
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Picture, T_Source

SMALL_HOME = 4000  # up to this many sources are all recalled, which is quicker than choosing among them
SAMPLE_SIZE = 400  # a larger event is represented by this many of its sources
RECENT_SOURCES = 2000  # from either side of the batch's time. They also steady the term weights
MAX_RECALLED = 6000  # sources, and two more for each new one. The events of parents and replies come on top

Bind = T_Event_Bind.c
BOUND = sa.select(Bind.source_id, Bind.event_id).join(T_Source, T_Source.c.source_id == Bind.source_id)


@dataclass(frozen=True)
class Recalled:
    items: list[Item]  # oldest first, including the fresh ones
    fresh: set[str]  # ids of the new or changed sources
    sampled: dict[str, int]  # the true sizes of the events that only a sample represents


def recall(
    connection: sa.Connection,
    vectors: Vectors | None,
    text_model: TextModel,
    source_ids: Iterable[str],
    event_ids: Sequence[str] = (),
) -> Recalled:
    """Load these sources, and the members of the events that they may belong to, which include `event_ids`."""
    return recall_for(connection, vectors, text_model, load_items(connection, source_ids), event_ids)


def recall_for(
    connection: sa.Connection,
    vectors: Vectors | None,
    text_model: TextModel,
    fresh: list[Item],
    event_ids: Sequence[str] = (),
) -> Recalled:
    """The same for items, oldest first, which need not be stored."""
    ids = {item.source_id for item in fresh}
    sampled: dict[str, int] = {}
    if not connection.execute(sa.select(Bind.source_id).offset(SMALL_HOME).limit(1)).first():
        found = set(connection.scalars(sa.select(Bind.source_id)))
    else:
        found, sampled = _choose(connection, vectors, text_model, fresh, event_ids)
    items = fresh + load_items(connection, found - ids)
    # A reply is placed by its thread, so a sample must hold its ancestors too.
    found |= ids
    generation = items if sampled else []
    while parents := {item.parent_source_id for item in generation if item.parent_source_id} - found:
        found |= parents
        generation = [item for item in load_items(connection, parents) if item.event_id in sampled]
        items = items + generation
    return Recalled(sorted(items, key=Item.order), ids, sampled)


def _choose(
    connection: sa.Connection,
    vectors: Vectors | None,
    text_model: TextModel,
    fresh: Sequence[Item],
    event_ids: Sequence[str],
) -> tuple[set[str], dict[str, int]]:
    """The sources to recall, and the true sizes of the events of which those are only a sample."""
    linked = _linked_sources(connection, fresh)
    recent = _recent_sources(connection, fresh)
    searched = search_history(connection, vectors, text_model, fresh)
    needed = {event_id for event_id in (*(item.event_id for item in fresh), *linked.values(), *event_ids) if event_id}
    at_the_time = [event_id for event_id in recent.values() if event_id]
    query = sa.select(*T_Event.c["event_id", "size"])
    rows = rows_in(connection, query, T_Event.c.event_id, sorted({*needed, *searched.events, *at_the_time}))
    sizes = {event_id: size for event_id, size in rows}
    costs = {event_id: min(size, SAMPLE_SIZE) for event_id, size in sizes.items()}
    # Large events match by chance more often, and each takes the room of hundreds of small ones.
    likeliest = sorted(searched.events, key=lambda event_id: -searched.events[event_id] / costs[event_id] ** 0.5)

    room, chosen = MAX_RECALLED + 2 * len(fresh), []
    for event_id in dict.fromkeys([*sorted(needed), *likeliest, *at_the_time]):
        if room > 0 or event_id in needed:
            chosen.append(event_id)
            room -= costs[event_id]
    large = {event_id: sizes[event_id] for event_id in chosen if sizes[event_id] > SAMPLE_SIZE}
    members = rows_in(connection, sa.select(Bind.source_id), Bind.event_id, [e for e in chosen if e not in large])
    found = {source_id for (source_id,) in members} | linked.keys()
    for event_id in large:
        found.update(sample_of(connection, event_id))
    unbound = searched.unbound | {source_id for source_id, event_id in recent.items() if event_id is None}
    return found | unbound | descendants(connection, unbound, Bind.event_id.is_(None)).keys(), large


def sample_of(connection: sa.Connection, event_id: str) -> list[str]:
    """An event's sources up to SAMPLE_SIZE, pinned ones first. Ids are hashes, so the lowest are a fair sample."""
    query = sa.select(Bind.source_id).where(Bind.event_id == event_id).order_by(Bind.pinned.desc(), Bind.source_id)
    return list(connection.scalars(query.limit(SAMPLE_SIZE)))


def _linked_sources(connection: sa.Connection, fresh: Sequence[Item]) -> dict[str, str | None]:
    """Parents, replies that arrived earlier, and sources with the same photo, each with its event."""
    parents = {item.parent_source_id for item in fresh if item.parent_source_id}
    hashes = {phash for item in fresh for phash in item.pictures}
    with_photo = BOUND.join(T_Picture, T_Picture.c.source_id == Bind.source_id)
    rows = rows_in(connection, BOUND, Bind.source_id, sorted(parents))
    rows += rows_in(connection, with_photo, T_Picture.c.phash, similar_hashes(connection, hashes))[:SAMPLE_SIZE]
    found = {source_id: event_id for source_id, event_id in rows}
    return dict(sorted((found | descendants(connection, [item.source_id for item in fresh], sa.true())).items()))


def similar_hashes(connection: sa.Connection, hashes: Collection[str]) -> list[str]:
    """The stored hashes of the same photos. A copy's hash is often a few bits off, so equality would miss it."""
    stored = list(connection.scalars(sa.select(T_Picture.c.phash).distinct())) if hashes else []
    numbers = np.frombuffer(bytes.fromhex("".join(stored)), ">u8").astype(np.uint64)
    near = np.zeros(len(stored), bool)
    for phash in hashes:
        near |= np.bitwise_count(numbers ^ np.uint64(int(phash, 16))) <= SAME_PHOTO_BITS
    return sorted(stored[index] for index in np.flatnonzero(near))


def descendants(connection: sa.Connection, ids: Iterable[str], only: sa.ColumnElement[bool]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    # As a WHERE clause, `only` would make SQLite read all sources that pass it, such as every unbound one.
    replies = BOUND.add_columns(sa.case((only, 1)))
    while rows := rows_in(connection, replies, T_Source.c.parent_source_id, sorted(ids)):
        generation = {source_id: event_id for source_id, event_id, passes in rows if passes and source_id not in found}
        found |= generation
        ids = generation
    return found


def _recent_sources(connection: sa.Connection, fresh: Sequence[Item]) -> dict[str, str | None]:
    """Sources published around the same time, and for undated ones those that were aligned last."""
    times = [item.published_at for item in fresh if item.published_at]
    queries = []
    if times:
        published, middle = T_Source.c.published_at, times[len(times) // 2]
        near = BOUND.where(published.between(times[0] - timedelta(days=30), times[-1] + timedelta(days=30)))
        queries += [
            near.where(published <= middle).order_by(published.desc()),
            near.where(published > middle).order_by(published),
        ]
    if len(times) < len(fresh):
        queries.append(BOUND.order_by(T_Source.c.number.desc()))
    rows = (row for query in queries for row in connection.execute(query.limit(RECENT_SOURCES)).all())
    return {source_id: event_id for source_id, event_id in rows}
