"""Queries about stories: the list, and one story's timeline."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.briefs.model import Sentence
from alignment_assets.briefs.storage.reading import read_briefs
from alignment_assets.stories.exports import TIMELINE, resolve_story, story_items
from eventalign.event_filters import EVENTS, latest_first
from eventalign.web.parameters import Paging
from eventalign.web.queries import corrections
from eventalign.web.queries.corrections import Correction
from eventalign.web.queries.events import Event, event_fields
from eventalign.web.responses import Model, Page, page_of, page_rows, page_slice
from resources.home import Home
from resources.mysql.schema import T_Event
from resources.mysql.story_schema import T_Story_Bind

Bind = T_Story_Bind.c


class Story(Model):
    story_id: str
    title: str = Field(description="This and the next two are of its largest event.")
    title_en: str | None
    title_zh: str | None
    event_ids: list[str] = Field(description="Oldest first.")
    start: datetime | None
    end: datetime | None
    size: int = Field(description="Its number of sources.")


class StoryDetail(Story):
    corrections: list[Correction]


class StoryEvent(Event):
    summary_en: list[Sentence]
    summary_zh: list[Sentence]


def list_stories(home: Home, paging: Paging) -> Page[Story]:
    """Those with the latest source first."""
    query = EVENTS.with_only_columns(Bind.story_id).outerjoin_from(
        T_Event, T_Story_Bind, Bind.event_id == T_Event.c.event_id
    )
    query = query.order_by(latest_first(home), Bind.story_id)
    with home.db.read() as connection:
        for limit in (1000, 20_000, None):  # the latest events mostly have enough stories for the page
            of_events = connection.scalars(query.limit(limit)).all()
            page = page_slice(list(dict.fromkeys(filter(None, of_events))), paging)
            if page.next_offset or len(of_events) != limit:
                break
        return page_of(_stories(connection, page.items), paging, bool(page.next_offset))


def get_story(home: Home, story_id: str) -> StoryDetail:
    with home.db.read() as connection:
        (story,) = _stories(connection, [resolve_story(connection, story_id)])
        return StoryDetail(**dict(story), corrections=corrections.of_story(connection, story.story_id))


def timeline(home: Home, story_id: str, paging: Paging) -> Page[StoryEvent]:
    """Oldest first."""
    with home.db.read() as connection:
        rows, more = page_rows(connection, TIMELINE.where(Bind.story_id == resolve_story(connection, story_id)), paging)
        parts = zip(event_fields(connection, rows), read_briefs(connection, rows), strict=True)
        items = [StoryEvent(**fields, summary_en=b.summary_en, summary_zh=b.summary_zh) for fields, b in parts]
    return page_of(items, paging, more)


def _stories(connection: sa.Connection, story_ids: Sequence[str]) -> list[Story]:
    return [Story.model_validate(item) for item in story_items(connection, story_ids)]
