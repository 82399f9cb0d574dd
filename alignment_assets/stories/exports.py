"""Stories, as outside programs see them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypedDict

import sqlalchemy as sa

from resources.errors import UserError
from resources.mysql.columns import iso
from resources.mysql.database import Condition, Database, Row, chunks, rows_in
from resources.mysql.schema import T_Event
from resources.mysql.story_schema import T_Story_Bind, T_Story_Merge

Bind = T_Story_Bind.c
STORY_IDS = sa.select(Bind.story_id).where(Bind.story_id.is_not(None)).group_by(Bind.story_id)
TIMELINE = (
    sa.select(T_Event, Bind.story_id)
    .join(T_Story_Bind, Bind.event_id == T_Event.c.event_id)
    .where(T_Event.c.size > 0)
    .order_by(T_Event.c.start.is_(None), T_Event.c.start, T_Event.c.event_id)
)


class StoryItem(TypedDict):
    story_id: str
    title: str  # this and the next two are of its largest event
    title_en: str | None
    title_zh: str | None
    event_ids: list[str]  # oldest first
    start: str | None
    end: str | None
    size: int  # sources


def successor_of(connection: sa.Connection, story_id: str) -> str:
    """The id itself, unless its story was merged into another."""
    return connection.scalar(sa.select(T_Story_Merge.c.merged_into).filter_by(story_id=story_id)) or story_id


def resolve_story(connection: sa.Connection, story_id: str) -> str:
    """The id of this story or, after merges, of its successor."""
    found = connection.scalar(STORY_IDS.where(Bind.story_id == successor_of(connection, story_id)))
    if not found:
        raise UserError(f"There is no story {story_id}. `eventalign stories list` lists them.")
    return found


def story_events(connection: sa.Connection, story_id: str) -> Sequence[Row]:
    """The story's rows of T_Event, oldest first."""
    return connection.execute(TIMELINE.where(Bind.story_id == resolve_story(connection, story_id))).all()


def story_items(connection: sa.Connection, story_ids: Sequence[str]) -> list[StoryItem]:
    timelines = defaultdict(list)
    for event in rows_in(connection, TIMELINE, Bind.story_id, story_ids):
        timelines[event.story_id].append(event)
    return [
        {
            "story_id": story_id,
            "title": (largest := max(events, key=lambda event: event.size)).title,
            "title_en": largest.title_en,
            "title_zh": largest.title_zh,
            "event_ids": [event.event_id for event in events],
            "start": iso(events[0].start),
            "end": iso(max((event.end for event in events if event.end), default=None)),
            "size": sum(event.size for event in events),
        }
        for story_id in story_ids
        if (events := timelines[story_id])
    ]


def stories(db: Database, *conditions: Condition) -> Iterator[StoryItem]:
    """With conditions on T_Event, the stories that have an event which meets them."""
    chosen = STORY_IDS.join(T_Event, T_Event.c.event_id == Bind.event_id).where(*conditions)
    with db.read() as connection:
        for chunk in chunks(sorted(connection.scalars(chosen)), 1000):
            yield from story_items(connection, chunk)
