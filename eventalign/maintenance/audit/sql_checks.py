"""The rules that hold in SQL after every transaction. Each query lists the rows that break one."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from preprocessing_assets.sources.mapping import unaccounted
from resources.mysql.columns import metadata
from resources.mysql.database import Query, rows_in
from resources.mysql.schema import (
    T_Batch,
    T_Bind_Change,
    T_Correction,
    T_Delivery,
    T_Derived,
    T_Entity_Bind,
    T_Event,
    T_Event_Bind,
    T_Event_Key,
    T_File,
    T_Local_Id,
    T_Mention,
    T_Reject,
    T_Revision,
    T_Round,
    T_Round_Item,
    T_Source,
    T_Wash_Cursor,
)

type Problems = Iterator[tuple[str, list[str]]]  # a check's name, and what breaks it
Source, Bind, Event, Revision = T_Source.c, T_Event_Bind.c, T_Event.c, T_Revision.c

# The stages commit one by one, so a source may lack their rows until each revision that delivered it is aligned.
UNALIGNED = sa.select(T_Delivery.c.source_id).join(T_Revision, Revision.revision == T_Delivery.c.revision)
UNALIGNED = UNALIGNED.where(~Revision.aligned)
SETTLED = Source.source_id.not_in(UNALIGNED)


def problems(connection: sa.Connection) -> Problems:
    if connection.dialect.name == "sqlite":
        yield "database_file_is_sound", file_damage(connection)
    for name, query in (_batches() | _sources() | _rounds() | _events()).items():
        yield name, [str(value) for value in connection.scalars(query)]
    yield "merged_ids_resolve", _unresolved(connection)
    yield "corrections_hold", _broken_corrections(connection)


def file_damage(connection: sa.Connection) -> list[str]:
    """What SQLite finds wrong with its own file."""
    return [line for line in connection.exec_driver_sql("PRAGMA quick_check").scalars() if line != "ok"]


def unmatched(column: sa.Column[Any], other: sa.Column[Any], *conditions: Any) -> Query:
    """The column's values that are not in the other column."""
    return sa.select(column).where(column.is_not(None), ~sa.exists().where(other == column, *conditions))


def _batches() -> dict[str, Any]:
    batch = T_Batch.c
    return {
        "records_are_accounted_for": unaccounted().with_only_columns(Revision.batch),
        "ingested_batches_have_revisions": unmatched(batch.batch, Revision.batch).where(batch.state == "ingested"),
        "revisions_have_batches_and_files": sa.union(
            unmatched(Revision.batch, batch.batch),
            unmatched(Revision.revision, T_File.c.revision).with_only_columns(Revision.batch),
        ),
        "rows_have_revisions": sa.union(
            *(unmatched(table.c.revision, Revision.revision) for table in (T_File, T_Reject, T_Delivery, T_Local_Id))
        ),
        "removed_batches_left_nothing": sa.intersect(
            sa.select(batch.batch).where(batch.state == "removed"), sa.select(Revision.batch)
        ),
    }


def _sources() -> dict[str, Any]:
    own_version = T_Delivery.c.revision == Source.revision, T_Delivery.c.content == Source.content
    current = T_Derived.c.stamp.startswith(Source.content)
    of_source = [table for table in metadata.tables.values() if table.info["of_source"] and table is not T_Source]
    return {
        "delivered_sources_exist": unmatched(T_Delivery.c.source_id, Source.source_id),
        "sources_were_delivered": unmatched(Source.source_id, T_Delivery.c.source_id, *own_version).where(SETTLED),
        "sources_are_derived": unmatched(Source.source_id, T_Derived.c.source_id, current).where(SETTLED),
        "sources_have_bindings": unmatched(Source.source_id, Bind.source_id).where(SETTLED),
        "rows_have_sources": sa.union(*(unmatched(table.c.source_id, Source.source_id) for table in of_source)),
        "entities_match_mentions": sa.union(
            unmatched(T_Mention.c.entity_key, T_Entity_Bind.c.entity_key),
            unmatched(T_Entity_Bind.c.entity_key, T_Mention.c.entity_key),
        ),
    }


def _rounds() -> dict[str, Any]:
    item, cursor = T_Round_Item.c, T_Wash_Cursor.c
    taken = sa.select(item.source_id).where(item.outcome == "taken")
    several = taken.with_only_columns(sa.func.count()).correlate(None).scalar_subquery() > 1
    return {
        "sources_were_in_a_round": unmatched(Source.source_id, item.source_id).where(SETTLED),
        "rounds_exist": sa.union(
            unmatched(item.round_id, T_Round.c.id), unmatched(cursor.round_id, T_Round.c.id).where(cursor.round_id > 0)
        ),
        "one_item_is_in_progress": taken.where(several | item.round_id.not_in(sa.select(cursor.round_id))),
    }


def _events() -> dict[str, Any]:
    living = sa.select(Event.event_id).where(Event.size > 0, ~Event.stale)  # a stale one is about to be repaired
    published = Source.published_at
    figures = sa.func.count().label("size"), sa.func.min(published).label("start"), sa.func.max(published).label("end")
    actual = sa.select(Bind.event_id, *figures).join(T_Source, Source.source_id == Bind.source_id)
    members = actual.group_by(Bind.event_id).subquery()
    counted = living.outerjoin(members, members.c.event_id == Event.event_id)
    core = Bind.source_id == Event.core_id, Bind.event_id == Event.event_id, Bind.role == "core"
    changing = sa.select(Bind.event_id).where(Bind.event_id.is_not(None), Bind.source_id.in_(UNALIGNED))
    has_role = sa.func.coalesce(Bind.role, "").in_(("core", "association"))

    def is_wrong(time: sa.ColumnElement[Any], extreme: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
        """An event's span leaves out absurd times, so it may end at another source's time than the extreme one."""
        of_a_source = Bind.event_id == Event.event_id, Bind.source_id == Source.source_id, published == time
        return extreme.is_distinct_from(time) & ~sa.exists().where(*of_a_source)

    return {
        "bindings_lead_to_events": sa.union(
            unmatched(Bind.event_id, Event.event_id, Event.size > 0),
            unmatched(T_Event_Key.c.event_id, Event.event_id, Event.size > 0),
        ),
        "bindings_have_roles": sa.select(Bind.source_id).where(
            (Bind.event_id.is_not(None) & ~has_role) | (Bind.event_id.is_(None) & Bind.role.is_not(None))
        ),
        "events_have_a_core": living.where(~sa.exists().where(*core)),
        "events_match_their_sources": counted.where(
            members.c.size.is_distinct_from(Event.size)
            | (
                (is_wrong(Event.start, members.c.start) | is_wrong(Event.end, members.c.end))
                & Event.event_id.not_in(changing)
            )
        ),
    }


def _unresolved(connection: sa.Connection) -> list[str]:
    """Merged ids that are still in use, lead nowhere, or lead in a circle."""
    successor = T_Event.alias()
    query = sa.select(*Event["event_id", "merged_into", "size"], successor.c.event_id.label("found"))
    query = query.outerjoin(successor, successor.c.event_id == Event.merged_into).where(Event.merged_into.is_not(None))
    merged = {row.event_id: row for row in connection.execute(query)}
    leads = {event_id: row.merged_into for event_id, row in merged.items()}
    for _ in range(len(merged).bit_length()):  # pointer doubling: only ids in a cycle stay merged
        leads = {event_id: leads.get(to, to) for event_id, to in leads.items()}
    return [event_id for event_id, row in merged.items() if row.size or not row.found or leads[event_id] in merged]


def _broken_corrections(connection: sa.Connection) -> list[str]:
    """Sources that a standing correction no longer pins, or that are pinned by none."""
    corrected = defaultdict(list)
    for correction in connection.execute(sa.select(T_Correction).where(T_Correction.c.undone_at.is_(None))):
        for binding in correction.before:
            corrected[binding["source_id"]].append(correction.at)
    pinned = set(connection.scalars(sa.select(Bind.source_id).where(Bind.pinned)))
    change = T_Bind_Change.c
    first_bound = sa.select(change.source_id, sa.func.min(change.at)).group_by(change.source_id)
    loose = rows_in(connection, first_bound, change.source_id, corrected.keys() - pinned)
    # A source that was removed and delivered again starts afresh.
    return sorted(pinned - corrected.keys()) + [source_id for source_id, at in loose if at < max(corrected[source_id])]
