"""Corrections of events and stories from a page, which may be out of date or sent twice.

If things already stand as asked, each does nothing. If they no longer stand as the page showed them, it is refused.
An id that is returned is of the event or story to show next.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import sqlalchemy as sa

from alignment_assets.events import corrections
from alignment_assets.events.exports import resolve_event
from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.stories import corrections as stories
from alignment_assets.stories.exports import successor_of
from eventalign.web.sessions import AUTHOR
from resources.home import Home
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Event_Bind
from resources.mysql.story_schema import T_Story_Bind

Bind = T_Event_Bind.c


def merge(home: Home, event_id: str, other_id: str) -> str:
    with turn(home):
        with _settled(home) as connection:
            event, other = resolve_event(connection, event_id), resolve_event(connection, other_id)
        if event.event_id == other.event_id and event_id != other_id:
            return event.event_id
        corrections.merge(home.db, home.text_model, [event_id, other_id], AUTHOR, as_seen=True)
        return event_id


def move(home: Home, source_ids: Sequence[str], origin: str | None, target: str | None) -> str | None:
    """Move sources from the event where the page showed them. None stands for no event."""
    with turn(home):
        with _settled(home) as connection:
            target = target and resolve_event(connection, target).event_id
            is_done = _events_of(connection, source_ids) == {target} and target != origin
        if not is_done:
            corrections.move(home.db, home.text_model, source_ids, target, AUTHOR, origin=origin)
        return target or origin


def split(home: Home, source_ids: Sequence[str], origin: str) -> str | None:
    with turn(home):
        with _settled(home) as connection:
            present = _events_of(connection, source_ids)
            last = connection.execute(corrections.IN_FORCE.limit(1)).first()
            if last and last.kind == "split" and last.event_ids == [*present, origin]:
                return last.event_ids[0]
        return corrections.split(home.db, home.text_model, origin, source_ids, AUTHOR, as_seen=True).event_id


def add_to_story(home: Home, story_or_event_id: str, event_id: str) -> str:
    with turn(home):
        with _settled(home) as connection:
            present = _story_of(connection, event_id)
            wanted = (
                story_or_event_id if story_or_event_id.startswith("s") else _story_of(connection, story_or_event_id)
            )
            if present and wanted and present == successor_of(connection, wanted):
                return present
        return stories.add_event(home.db, home.text_model, story_or_event_id, event_id, AUTHOR).story_id


def remove_from_story(home: Home, story_id: str, event_id: str) -> None:
    with turn(home):
        with _settled(home) as connection:
            corrections.require_unmerged(connection, event_id)
            present = _story_of(connection, event_id)
        if present:
            stories.remove_event(home.db, home.text_model, event_id, AUTHOR, story_id)


def turn(home: Home) -> AbstractContextManager[bool]:
    """The second of two clicks waits here until the first is done."""
    return home.db.lock("corrections from pages")


@contextmanager
def _settled(home: Home) -> Iterator[sa.Connection]:
    """The events as they stand once any batch that is being aligned is done."""
    with home.db.lock(EVENTS_LOCK), home.db.read() as connection:
        yield connection


def _events_of(connection: sa.Connection, source_ids: Sequence[str]) -> set[str | None]:
    return {row.event_id for row in rows_in(connection, sa.select(Bind.event_id), Bind.source_id, source_ids)}


def _story_of(connection: sa.Connection, event_id: str) -> str | None:
    event_id = resolve_event(connection, event_id).event_id
    return connection.scalar(sa.select(T_Story_Bind.c.story_id).filter_by(event_id=event_id))
