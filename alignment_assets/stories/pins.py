"""Keeping what people decided about stories with the right events, while events merge and merges are undone."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from alignment_assets.events.exports import find_event
from alignment_assets.stories.exports import successor_of
from alignment_assets.stories.writing import StoryBinding
from resources.mysql.database import Row
from resources.mysql.story_schema import T_Story_Correction

Correction = T_Story_Correction.c
IN_FORCE = sa.select(T_Story_Correction).where(Correction.undone_at.is_(None)).order_by(Correction.id.desc())
UNPLACED = ""  # as a binding's core source, it has the event placed anew


def repinned(connection: sa.Connection, events: Sequence[Row], bound: Mapping[str, StoryBinding]) -> list[StoryBinding]:
    """The new bindings of those changed events that gain or lose a pin. `bound` has the present ones."""
    decided = _decided(connection)
    cores = {event.event_id: event.core_id for event in events if event.core_id}
    pinned = {event_id for event_id, row in bound.items() if row.pinned}
    found = {}
    # A merged event hands its pin to its successor, unless that has its own.
    for event in events:
        if not event.core_id and event.event_id in pinned and (heir := find_event(connection, event.event_id)):
            found[heir.event_id] = bound[event.event_id]._replace(event_id=heir.event_id, core_id=heir.core_id)
    found = {event_id: row for event_id, row in found.items() if event_id not in pinned}
    # The successor loses it again once the merge or the correction is undone.
    if heirs := (pinned & cores.keys()) - decided.keys():
        heirs -= {heir.event_id for event_id in decided if (heir := find_event(connection, event_id))}
        found |= {event_id: StoryBinding(event_id, None, UNPLACED) for event_id in heirs}
    # An event that comes back has its pin again. So has its partner, if their story had ended with the merge.
    stories = {decided[event_id] for event_id in (cores.keys() & decided.keys()) - bound.keys()}
    for event_id in (cores.keys() & decided.keys()) - pinned:
        if (story_id := decided[event_id]) in stories:
            found[event_id] = StoryBinding(
                event_id, story_id and successor_of(connection, story_id), cores[event_id], True
            )
    return sorted(found.values())


def _decided(connection: sa.Connection) -> dict[str, str | None]:
    """The story that people put each event in, or None if they took it out. Ids are those of that time."""
    found: dict[str, str | None] = {}
    for correction in reversed(connection.execute(IN_FORCE).all()):
        own, *others = (StoryBinding(**row) for row in correction.before)
        found[own.event_id] = correction.story_id if correction.kind == "add" else None
        # The others are the members of the story that it joined, and of the one that it left.
        found |= {
            row.event_id: correction.story_id for row in others if not own.story_id or row.story_id != own.story_id
        }
    return found
