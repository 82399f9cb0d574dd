"""Reading events' briefs. They are made from the sources as those now stand, so a removed source leaves no trace."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import sqlalchemy as sa

from alignment_assets.briefs.compose import brief, worth_reading
from alignment_assets.briefs.model import Brief, Source
from resources.mysql.database import Row, rows_in
from resources.mysql.schema import T_Derived, T_Event_Bind, T_Source

TEXT_LENGTH = 2500  # characters that are read of each source

Bind, Stored = T_Event_Bind.c, T_Source.c
SOURCES = (
    sa.select(
        Bind.event_id,
        # From here on, in the order of Source's fields.
        *Stored["source_id", "source_type"],
        *T_Derived.c["language", "voice"],
        *Stored["published_at", "url", "author", "relation"],
        *Bind["duplicate_of", "score"],
        Stored.title,
    )
    .select_from(T_Event_Bind)
    .join(T_Source, Stored.source_id == Bind.source_id)
    .join(T_Derived, T_Derived.c.source_id == Bind.source_id)
)
TEXTS = sa.select(Stored.source_id, sa.func.substr(Stored.tweet_topic, 1, TEXT_LENGTH))


def read_brief(connection: sa.Connection, event: Row) -> Brief:
    """The brief of a row of T_Event."""
    return read_briefs(connection, [event])[0]


def read_briefs(connection: sa.Connection, events: Sequence[Row]) -> list[Brief]:
    return briefs_from(connection, events, read_sources(connection, events))


def briefs_from(connection: sa.Connection, events: Sequence[Row], members: dict[str, list[Source]]) -> list[Brief]:
    """The same, for a caller that has `read_sources` already."""
    to_read = {s.source_id: s for event in events for s in worth_reading(members[event.event_id], event.core_id)}
    for source_id, text in rows_in(connection, TEXTS, Stored.source_id, to_read):
        to_read[source_id].text = text
    days = [date.fromisoformat(event.happened_on) if event.happened_on else None for event in events]
    return [brief(members[event.event_id], event.core_id, day) for event, day in zip(events, days, strict=True)]


def read_sources(connection: sa.Connection, events: Sequence[Row]) -> dict[str, list[Source]]:
    """Each event's sources, without their text. An absurd time, which the event's span leaves out, counts as none."""
    members = defaultdict(list)
    spans = {event.event_id: (event.start, event.end) for event in events}
    for event_id, *fields in rows_in(connection, SOURCES.order_by(Bind.source_id), Bind.event_id, spans):
        members[event_id].append(source := Source(*fields))
        start, end = spans[event_id]
        if source.published_at and start and not start <= source.published_at <= end:
            source.published_at = None
    return members
