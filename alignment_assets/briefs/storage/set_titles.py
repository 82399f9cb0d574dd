"""Titles that people set."""

import sqlalchemy as sa

from alignment_assets.briefs.model import Language
from alignment_assets.briefs.sentences import is_written_in
from alignment_assets.briefs.storage.headings import rewrite_headings, titles_set
from alignment_assets.events.exports import find_event, resolve_event
from alignment_assets.events.writing import log_changes
from preprocessing_assets.sources.cleaning import storable
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, execute_in
from resources.mysql.schema import T_Title

MAX_TITLE = 300


def set_title(db: Database, event_id: str, title: str, language: Language | None, author: str) -> str:
    """Set the event's `title` and its title in a language, by default the text's own. Returns the event's id."""
    title = " ".join(storable(title).split())
    if not 0 < len(title) <= MAX_TITLE:
        raise UserError(f"A title has 1 to {MAX_TITLE} characters, and this one has {len(title):,}.")
    language = language or ("zh" if is_written_in("zh", title) else "en")
    with db.write() as connection:
        event = resolve_event(connection, event_id)
        connection.execute(T_Title.delete().filter_by(event_id=event.event_id, language=language))
        values = {"event_id": event.event_id, "language": language, "title": title, "author": author[:255], "at": now()}
        connection.execute(T_Title.insert().values(values))
        _apply(connection, event)
    return event.event_id


def clear_title(db: Database, event_id: str, language: Language | None) -> str:
    """Go back to the sources' title, by default in both languages. Returns the event's id."""
    with db.write() as connection:
        event = resolve_event(connection, event_id)
        rows = titles_set(connection, {event.event_id}).get(event.event_id, [])
        if ids := [row.id for row in rows if language in (None, row.language)]:
            execute_in(connection, T_Title.delete(), T_Title.c.id, ids)
            _apply(connection, event)
    return event.event_id


def forget_titles(db: Database) -> None:
    """Delete the titles of events that have no source left. Nobody could see or clear them, and they may quote one."""
    with db.write() as connection:
        for event_id in connection.scalars(sa.select(T_Title.c.event_id).distinct()).all():
            if not find_event(connection, event_id):
                connection.execute(T_Title.delete().filter_by(event_id=event_id))


def _apply(connection: sa.Connection, event: Row) -> None:
    rewrite_headings(connection, [event])
    log_changes(connection, {event.event_id: "updated"})
