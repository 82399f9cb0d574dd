"""Finding the earlier events that new ones may share a story with, at a cost that does not grow with history."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from alignment_assets.events.keys import keys_of, matches, owners_of, total_weights
from alignment_assets.events.loading import load_items
from alignment_assets.matching.items import Item
from alignment_assets.stories.grouping import outline
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event, T_Event_Key
from resources.mysql.story_schema import T_Story_Bind, T_Story_Key

STORY_SAMPLE = 40  # a longer story is represented by its latest events
RECENT_EVENTS = 300  # they find what shares no key, and steady the term weights
MAX_RECALLED = 800  # events, and two more for each new one

Bind = T_Story_Bind.c
PLACED = sa.select(Bind.event_id, Bind.story_id, Bind.pinned).join(T_Event, T_Event.c.event_id == Bind.event_id)


def load_outlines(connection: sa.Connection, event_ids: Iterable[str]) -> list[Item]:
    """Oldest first, without the events that a person took out of their story."""
    query = sa.select(*T_Event.c["core_id", "event_id"], Bind.story_id, Bind.pinned).select_from(T_Event)
    query = query.outerjoin(T_Story_Bind, Bind.event_id == T_Event.c.event_id).where(T_Event.c.size > 0)
    rows = rows_in(connection, query, T_Event.c.event_id, event_ids)
    of_core = {row.core_id: row for row in rows if row.story_id or not row.pinned}
    cores = [(core, of_core[core.source_id]) for core in load_items(connection, of_core)]
    return [outline(core, row.event_id, row.story_id, pinned=bool(row.pinned)) for core, row in cores]


def recall_events(connection: sa.Connection, fresh: Sequence[Item]) -> tuple[list[Item], dict[str, int]]:
    """The outlines of the events to compare these with, and the true size of each story among them."""
    ids = {one.source_id for one in fresh}
    room = MAX_RECALLED + 2 * len(fresh)
    wanted = list(connection.scalars(PLACED.order_by(Bind.event_id).limit(room + 1)))
    if len(wanted) > room:  # else all fit, which is quicker than choosing among them
        wanted = _search(connection, fresh) + _recent_events(connection, fresh)
    of_event = {row.event_id: row.story_id for row in rows_in(connection, PLACED, Bind.event_id, set(wanted) - ids)}
    own = {one.event_id for one in fresh if one.event_id}
    units = list(dict.fromkeys([*sorted(own), *(of_event.get(found) or found for found in wanted)]))
    sizes = story_sizes(connection, units)

    chosen = []
    for unit in units:
        if (room > 0 or unit in own) and (unit in sizes or unit in of_event):
            chosen.append(unit)
            room -= min(sizes.get(unit, 1), STORY_SAMPLE)
    sizes = {unit: sizes[unit] for unit in chosen if unit in sizes}
    members = [event_id for sample in samples_of(connection, sizes).values() for event_id in sample]
    return load_outlines(connection, {*members, *chosen} - sizes.keys() - ids), sizes


def _search(connection: sa.Connection, fresh: Sequence[Item]) -> list[str]:
    """The stories and other events that have these events' keys, the likeliest first."""
    keys, ids = list(map(keys_of, fresh)), {one.source_id for one in fresh}
    columns = T_Story_Key.c.story_id, T_Event_Key.c.event_id
    lookups = (owners_of(connection, column, set().union(*keys)) for column in columns)
    return list(total_weights(matches(own, [owners], skip=ids) for owners in lookups for own in keys))


def story_sizes(connection: sa.Connection, story_ids: Iterable[str]) -> dict[str, int]:
    query = sa.select(Bind.story_id, sa.func.count()).group_by(Bind.story_id)
    return {story_id: size for story_id, size in rows_in(connection, query, Bind.story_id, story_ids)}


def samples_of(connection: sa.Connection, story_ids: Collection[str]) -> dict[str, list[str]]:
    """Each story's events up to STORY_SAMPLE: pinned ones first, then the latest."""
    end = T_Event.c.end
    query = PLACED.order_by(Bind.pinned.desc(), end.is_(None), end.desc(), Bind.event_id)
    samples: dict[str, list[str]] = {story_id: [] for story_id in story_ids}
    for row in rows_in(connection, query, Bind.story_id, story_ids):
        if len(sample := samples[row.story_id]) < STORY_SAMPLE:
            sample.append(row.event_id)
    return samples


def _recent_events(connection: sa.Connection, fresh: Sequence[Item]) -> list[str]:
    """The events that ended last before the newest of these, and some undated ones for undated events."""
    end, times = T_Event.c.end, [one.published_at for one in fresh if one.published_at]
    queries = [PLACED.where(end <= max(times)).order_by(end.desc(), Bind.event_id)] if times else []
    if len(times) < len(fresh):
        queries.append(PLACED.where(end.is_(None)).order_by(Bind.event_id))
    return [event_id for query in queries for event_id in connection.scalars(query.limit(RECENT_EVENTS))]
