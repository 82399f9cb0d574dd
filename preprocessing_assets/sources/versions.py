"""Keep in T_Source the latest version of each source that any revision delivered."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from preprocessing_assets.sources.records import SourceRow
from resources.mysql.columns import metadata
from resources.mysql.database import chunks, execute_in, insert, rows_in
from resources.mysql.schema import (
    T_Delivery,
    T_Entity_Bind,
    T_Event,
    T_Event_Bind,
    T_Media,
    T_Mention,
    T_Picture,
    T_Revision,
    T_Source,
    T_Stale_Vector,
)
from resources.mysql.search_schema import T_Passage, T_Split

NEVER_EDITED = datetime.min.replace(tzinfo=UTC)


class Delivery(NamedTuple):
    """The version of a source that one revision gave."""

    source_id: str
    revision: int
    content: str
    edited_at: datetime | None


def store_sources(connection: sa.Connection, revision: int, rows: list[SourceRow], *, washed: bool) -> Counter[str]:
    """Store rows in the order that they were read, and count them as new, updated or duplicates.

    If the revision was `washed` before, only the sources that change will enter a round again.
    """
    ids = sorted({row["source_id"] for row in rows})
    query = sa.select(*T_Source.c["source_id", "number", "content", "revision"])
    stored = {row.source_id: row for row in rows_in(connection, query, T_Source.c.source_id, ids)}
    deliveries = _deliveries(connection, stored)
    again = [source_id for source_id, versions in deliveries.items() if revision in versions]
    counts: Counter[str] = Counter()
    winners = {}
    for row in rows:
        versions = deliveries[source_id := row["source_id"]]
        mine = Delivery(source_id, revision, row["content"], row["edited_at"])
        if not versions:
            versions[revision], winners[source_id] = mine, row
            continue
        latest = max(versions.values(), key=_recency)
        wins = _recency(mine) >= _recency(latest)
        changes = wins and latest.content != mine.content
        counts["updated" if changes else "duplicates"] += 1
        if revision not in versions or _recency(mine) >= _recency(versions[revision]):
            versions[revision] = mine
        if wins and (changes or source_id not in winners):
            winners[source_id] = row
    counts["new"] = len(rows) - counts.total()

    # A duplicate leaves the row alone, unless that row came from a revision that has been removed.
    written = {
        source_id: row
        for source_id, row in winners.items()
        if not (old := stored.get(source_id))
        or old.content != row["content"]
        or old.revision not in deliveries[source_id]
    }
    updated = [source_id for source_id in written if source_id in stored]
    if updated:
        execute_in(connection, T_Source.delete(), T_Source.c.source_id, updated)
        for table in (T_Media, T_Picture):  # they name files in the archive of one batch
            delete_rows(connection, table, updated)
        for table in (T_Passage, T_Split):
            delete_rows(connection, table, [i for i in updated if stored[i].content != written[i]["content"]])
        insert(connection, T_Source, ({**written[i], "number": stored[i].number} for i in updated))
    insert(connection, T_Source, (row for source_id, row in written.items() if source_id not in stored))
    paths = {source_id: row["media"] for source_id, row in written.items() if row["media"]}
    media = ({"source_id": i, "position": n, "path": path} for i in paths for n, path in enumerate(paths[i]))
    insert(connection, T_Media, media)
    execute_in(connection, T_Delivery.delete().where(T_Delivery.c.revision == revision), T_Delivery.c.source_id, again)
    delivered = (
        {
            "source_id": i,
            "revision": revision,
            "content": content,
            "edited_at": at,
            "washed": washed and i not in written,
        }
        for i, _, content, at in (deliveries[i][revision] for i in ids)
    )
    insert(connection, T_Delivery, delivered)
    return counts


def withdraw(connection: sa.Connection, source_ids: Iterable[str]) -> set[str]:
    """Update sources that may have lost a delivery, and return the batches that must be mapped again.

    A source with no delivery left is deleted. One that lost its latest version reverts when those batches are mapped.
    """
    reverting = set()
    for ids in chunks(source_ids):
        deliveries = _deliveries(connection, ids)
        query = sa.select(*T_Source.c["source_id", "content", "revision"])
        for row in rows_in(connection, query, T_Source.c.source_id, list(deliveries)):
            latest = max(deliveries[row.source_id].values(), key=_recency)
            if latest.content != row.content or row.revision not in deliveries[row.source_id]:
                reverting.add(latest.revision)
        delete_sources(connection, [source_id for source_id in ids if source_id not in deliveries])
    execute_in(connection, T_Revision.update().values(mapped=None, aligned=False), T_Revision.c.revision, reverting)
    return {row.batch for row in rows_in(connection, sa.select(T_Revision.c.batch), T_Revision.c.revision, reverting)}


def delete_rows(connection: sa.Connection, table: sa.Table, source_ids: Sequence[str]) -> None:
    """Delete the rows of these sources from a table. Their vectors go at the next sweep."""
    if space := table.info["space"]:
        numbers = rows_in(connection, sa.select(*table.primary_key), table.c.source_id, source_ids)
        insert(connection, T_Stale_Vector, ({"space": space, "id": number} for (number,) in numbers))
    entities = (
        rows_in(connection, sa.select(table.c.entity_key), table.c.source_id, source_ids) if table is T_Mention else []
    )
    execute_in(connection, table.delete(), table.c.source_id, source_ids)
    unmentioned = T_Entity_Bind.delete().where(~sa.exists().where(T_Mention.c.entity_key == T_Entity_Bind.c.entity_key))
    execute_in(connection, unmentioned, T_Entity_Bind.c.entity_key, {key for (key,) in entities})


def delete_sources(connection: sa.Connection, ids: list[str]) -> None:
    events = rows_in(connection, sa.select(T_Event_Bind.c.event_id).distinct(), T_Event_Bind.c.source_id, ids)
    stale = T_Event.update().values(stale=True, heading_version=0)  # its title may be a deleted source's
    execute_in(connection, stale, T_Event.c.event_id, [row.event_id for row in events])
    copies = T_Event_Bind.update().where(T_Event_Bind.c.event_id.in_([row.event_id for row in events]))
    execute_in(connection, copies.values(duplicate_of=None), T_Event_Bind.c.duplicate_of, ids)
    for table in metadata.tables.values():
        if table.info["of_source"]:
            delete_rows(connection, table, ids)


def _deliveries(connection: sa.Connection, ids: Iterable[str]) -> defaultdict[str, dict[int, Delivery]]:
    found: defaultdict[str, dict[int, Delivery]] = defaultdict(dict)
    for row in rows_in(connection, sa.select(*T_Delivery.c[Delivery._fields]), T_Delivery.c.source_id, ids):
        found[row.source_id][row.revision] = Delivery(*row)
    return found


def _recency(delivery: Delivery) -> tuple[datetime, int]:
    return delivery.edited_at or NEVER_EDITED, delivery.revision
