"""Making the headings that are missing or out of date."""

from collections.abc import Sequence

import sqlalchemy as sa

from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Event, T_Store

HEADING_VERSION = 4  # raise it when the same sources would give other headings, and homes make them again
FILLED_AT_ONCE = 1000


def fill_headings(db: Database) -> None:
    """Make the headings that an earlier version left out, or that may quote a deleted source. Mostly none is due."""
    outdated = sa.select(T_Event).where(T_Event.c.heading_version < HEADING_VERSION)
    count = db.scalar(outdated.with_only_columns(sa.func.count()).select_from(T_Event))
    if not count or db.scalar(sa.select(T_Store.c.closed)):
        return
    # These are slow to import, and every command that shows an event comes here.
    from alignment_assets.briefs.storage.headings import rewrite_headings
    from resources.progress import progress

    def fill() -> Sequence[Row]:
        with db.write() as connection:
            if events := connection.execute(outdated.limit(FILLED_AT_ONCE)).all():
                rewrite_headings(connection, events)
        return events

    for _ in progress(iter(fill, []), "Writing briefs", count):
        pass
