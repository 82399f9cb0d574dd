"""Bringing stories up to date with the events that changed. The caller holds EVENTS_LOCK."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

import sqlalchemy as sa

from alignment_assets.events.bindings import assign_ids, touched_clusters
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import load_scorer
from alignment_assets.stories.grouping import STORY_SCORER, group
from alignment_assets.stories.pins import repinned
from alignment_assets.stories.recall import load_outlines, recall_events
from alignment_assets.stories.writing import StoryBinding, merge_stories, new_story_ids, rebind, story_bindings
from resources.models.text import TextModel
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Event, T_Event_Change
from resources.mysql.story_schema import T_Story_Bind, T_Story_Cursor

BLOCK = 30_000  # changes to events that are handled together
Bind, Change = T_Story_Bind.c, T_Event_Change.c
UNSEEN = sa.select(Change.id, Change.event_id).where(
    Change.id > sa.select(sa.func.coalesce(sa.func.max(T_Story_Cursor.c.change), 0)).scalar_subquery()
)


def update_stories(db: Database, text_model: TextModel) -> int:
    """Place the events that are new or have another core source, and return how many there were."""
    placed = 0
    while changes := db.all(UNSEEN.order_by(Change.id).limit(BLOCK)):
        with db.write() as connection:
            cores = _catch_up(connection, {change.event_id for change in changes})
        with db.read() as connection:
            fresh = load_outlines(connection, cores)
            earlier, sizes = recall_events(connection, fresh)
        outlines = sorted(fresh + earlier, key=Item.order)
        clusters = _touched_clusters(outlines, set(cores), text_model) if fresh else {}
        with db.write() as connection:
            _commit(connection, clusters, cores, sizes)
            connection.execute(T_Story_Cursor.delete())
            connection.execute(T_Story_Cursor.insert().values(change=changes[-1].id))
        placed += len(fresh)
    return placed


def _catch_up(connection: sa.Connection, event_ids: Collection[str]) -> dict[str, str]:
    """Take closed events out of their stories, and return the core source of each event that is to be placed."""
    events = sorted(rows_in(connection, sa.select(*T_Event.c["event_id", "core_id"]), T_Event.c.event_id, event_ids))
    bound = {row.event_id: row for row in story_bindings(connection, Bind.event_id, event_ids)}
    pins = repinned(connection, events, bound)
    rebind(connection, pins, [event.event_id for event in events if not event.core_id and event.event_id in bound])
    bound |= {row.event_id: row for row in pins}
    return {
        event_id: core_id
        for event_id, core_id in events
        if core_id and not (event_id in bound and (bound[event_id].pinned or bound[event_id].core_id == core_id))
    }


def _touched_clusters(outlines: Sequence[Item], fresh: set[str], text_model: TextModel) -> dict[int, list[Item]]:
    cluster = group(outlines, fresh, text_model.words, load_scorer(STORY_SCORER))
    members = defaultdict(list)
    for one, number in zip(outlines, cluster.tolist(), strict=True):
        members[number].append(one)
    return {number: members[number] for number in touched_clusters(outlines, cluster, fresh)}


def _commit(
    connection: sa.Connection, clusters: Mapping[int, list[Item]], cores: Mapping[str, str], sizes: Mapping[str, int]
) -> None:
    stories = {number: members for number, members in clusters.items() if len(members) > 1}
    ids, successors = assign_ids(stories, sizes, partial(new_story_ids, connection))
    story_of = {one.source_id: ids.get(number) for number, members in clusters.items() for one in members}
    # An event that moved alone takes no story with it.
    staying = {one.event_id for number in clusters.keys() - stories.keys() for one in clusters[number]}
    merge_stories(connection, {old: new for old, new in successors.items() if old not in staying})
    earlier = story_bindings(connection, Bind.event_id, story_of.keys() - cores.keys())
    moved = [row._replace(story_id=story_of[row.event_id]) for row in earlier if row.story_id != story_of[row.event_id]]
    rebind(connection, moved + [StoryBinding(event, story_of.get(event), core) for event, core in cores.items()])
