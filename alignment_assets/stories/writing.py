"""Writing which story each event is in."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.stories.grouping import story_ids
from alignment_assets.stories.recall import samples_of
from resources.mysql.database import execute_in, insert, replace, rows_in
from resources.mysql.schema import T_Event_Key
from resources.mysql.story_schema import T_Story_Bind, T_Story_Key, T_Story_Merge

STORY_KEYS = 16
Bind = T_Story_Bind.c


class StoryBinding(NamedTuple):
    """A row of T_Story_Bind."""

    event_id: str
    story_id: str | None
    core_id: str
    pinned: bool = False


def story_bindings(connection: sa.Connection, column: sa.Column[str], values: Iterable[str]) -> list[StoryBinding]:
    return [StoryBinding(**row._asdict()) for row in rows_in(connection, sa.select(T_Story_Bind), column, values)]


def new_story_ids(connection: sa.Connection, first_events: Sequence[str]) -> list[str]:
    def taken(ids: list[str]) -> set[str]:
        columns = Bind.story_id, T_Story_Merge.c.story_id
        return {row[0] for column in columns for row in rows_in(connection, sa.select(column), column, ids)}

    return story_ids(first_events, taken)


def merge_stories(connection: sa.Connection, successors: Mapping[str, str]) -> None:
    for story_id, successor in successors.items():
        connection.execute(T_Story_Bind.update().filter_by(story_id=story_id).values(story_id=successor))
        connection.execute(T_Story_Merge.update().filter_by(merged_into=story_id).values(merged_into=successor))
    insert(connection, T_Story_Merge, ({"story_id": old, "merged_into": new} for old, new in successors.items()))
    execute_in(connection, T_Story_Key.delete(), T_Story_Key.c.story_id, successors)


def rebind(connection: sa.Connection, bindings: Sequence[StoryBinding], closed: Iterable[str] = ()) -> None:
    """Write these bindings, and drop those of the `closed` events. A story that is left with one event ends."""
    closed = list(closed)
    former = story_bindings(connection, Bind.event_id, [*closed, *(binding.event_id for binding in bindings)])
    execute_in(connection, T_Story_Bind.delete(), Bind.event_id, closed)
    replace(connection, Bind.event_id, [binding._asdict() for binding in bindings])
    samples = samples_of(connection, sorted({row.story_id for row in (*former, *bindings) if row.story_id}))
    ended = [story_id for story_id, sample in samples.items() if len(sample) < 2]
    execute_in(connection, T_Story_Bind.update().values(story_id=None, pinned=False), Bind.story_id, ended)
    execute_in(connection, T_Story_Key.delete(), T_Story_Key.c.story_id, samples)
    _write_keys(connection, {story_id: sample for story_id, sample in samples.items() if len(sample) > 1})


def _write_keys(connection: sa.Connection, samples: Mapping[str, list[str]]) -> None:
    """A story's keys are the commonest of its events' keys."""
    story_of = {event_id: story_id for story_id, sample in samples.items() for event_id in sample}
    counts: defaultdict[str, Counter[int]] = defaultdict(Counter)
    query = sa.select(*T_Event_Key.c["event_id", "word"])
    for event_id, word in sorted(map(tuple, rows_in(connection, query, T_Event_Key.c.event_id, story_of))):
        counts[story_of[event_id]][word] += 1
    keys = ((story_id, word) for story_id in counts for word, _ in counts[story_id].most_common(STORY_KEYS))
    insert(connection, T_Story_Key, ({"story_id": story_id, "word": word} for story_id, word in keys))
