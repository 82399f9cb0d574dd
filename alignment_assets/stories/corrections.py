"""People's corrections of stories. Each pins the events involved, so that no later run overrides it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.events.corrections import undoable
from alignment_assets.events.exports import find_event, resolve_event
from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.events.writing import log_changes
from alignment_assets.stories.exports import resolve_story, successor_of
from alignment_assets.stories.pins import IN_FORCE
from alignment_assets.stories.updating import update_stories
from alignment_assets.stories.writing import StoryBinding, new_story_ids, rebind, story_bindings
from resources.errors import UserError
from resources.models.text import TextModel
from resources.mysql.columns import now
from resources.mysql.database import Database
from resources.mysql.story_schema import T_Story_Bind, T_Story_Correction

Bind, Correction = T_Story_Bind.c, T_Story_Correction.c


class Applied(NamedTuple):
    number: int  # of the correction
    story_id: str


def add_event(db: Database, text_model: TextModel, story_or_event_id: str, event_id: str, author: str) -> Applied:
    """Add an event to a story, or to that of another event. If that one stands alone, the two found a story."""
    with _locked_transaction(db, text_model) as connection:
        added = _binding_of(connection, event_id)
        if story_or_event_id.startswith("s"):
            members = story_bindings(connection, Bind.story_id, [resolve_story(connection, story_or_event_id)])
        else:
            members = _with_its_story(connection, _binding_of(connection, story_or_event_id))
        if added in members:
            raise UserError(f"The event {added.event_id} is in that story already.")
        story_id = members[0].story_id or new_story_ids(connection, [members[0].event_id])[0]
        left = [row for row in _with_its_story(connection, added) if row != added]  # whose story may end
        rebind(connection, [row._replace(story_id=story_id, pinned=True) for row in (added, *members)])
        return _record(connection, "add", author, story_id, [added, *members, *left])


def remove_event(
    db: Database, text_model: TextModel, event_id: str, author: str, story_id: str | None = None
) -> Applied:
    """Take an event out of its story for good. With `story_id`, refuse if it has since gone to another."""
    with _locked_transaction(db, text_model) as connection:
        removed = _binding_of(connection, event_id)
        if not removed.story_id or (story_id and successor_of(connection, story_id) != removed.story_id):
            raise UserError(f"The event {removed.event_id} is not in {'that' if story_id else 'a'} story.")
        others = [row for row in _with_its_story(connection, removed) if row != removed]
        rebind(connection, [removed._replace(story_id=None, pinned=True)])
        return _record(connection, "remove", author, removed.story_id, [removed, *others])


def undo(db: Database, text_model: TextModel, correction: int | None) -> int:
    """Undo a correction of a story, by default the last, and return its number."""
    with _locked_transaction(db, text_model) as connection:
        made = undoable(connection, IN_FORCE, correction, lambda made: {row["event_id"] for row in made.before})
        before = {row["event_id"]: StoryBinding(**row) for row in made.before}
        restored = [before[row.event_id] for row in story_bindings(connection, Bind.event_id, before)]
        successors = {one: successor_of(connection, one) for one in {row.story_id for row in restored} if one}
        rebind(connection, [row._replace(story_id=row.story_id and successors[row.story_id]) for row in restored])
        connection.execute(T_Story_Correction.update().filter_by(id=made.id).values(undone_at=now()))
        # An event that has been merged since handed its pin on. The next update takes it from the successor.
        merged = before.keys() - {row.event_id for row in restored}
        log_changes(connection, {heir.event_id: "updated" for one in merged if (heir := find_event(connection, one))})
        return made.id


@contextmanager
def _locked_transaction(db: Database, text_model: TextModel) -> Iterator[sa.Connection]:
    with db.lock(EVENTS_LOCK):
        update_stories(db, text_model)  # so that every event has its row
        with db.write() as connection:
            yield connection
        update_stories(db, text_model)


def _binding_of(connection: sa.Connection, event_id: str) -> StoryBinding:
    return story_bindings(connection, Bind.event_id, [resolve_event(connection, event_id).event_id])[0]


def _with_its_story(connection: sa.Connection, binding: StoryBinding) -> list[StoryBinding]:
    return story_bindings(connection, Bind.story_id, [binding.story_id]) if binding.story_id else [binding]


def _record(
    connection: sa.Connection, kind: str, author: str, story_id: str, before: Sequence[StoryBinding]
) -> Applied:
    """The first of `before` is the event that was added or removed."""
    values = {"kind": kind, "author": author[:255], "at": now(), "story_id": story_id, "event_id": before[0].event_id}
    connection.execute(T_Story_Correction.insert().values(**values, before=[row._asdict() for row in before]))
    return Applied(connection.execute(sa.select(sa.func.max(Correction.id))).scalar_one(), story_id)
