"""Making fingerprints again, for sources that waited for Wikidata, or whose text or aliases a removal changed."""

import sqlalchemy as sa

from alignment_assets.events.aligning import settle
from alignment_assets.fingerprint import learned_aliases
from alignment_assets.fingerprint.derive import CHUNK, derive_again
from alignment_assets.vectors.topics import store_topics
from resources.home import Home
from resources.mysql.database import chunks, execute_in, rows_in
from resources.mysql.schema import T_Derived, T_Event_Bind, T_Outdated, T_Source

Outdated = T_Outdated.c


def ask_again(home: Home) -> None:
    """Ask Wikidata for the names that it could not answer before, for as long as it answers."""
    waiting = sa.select(Outdated.source_id).where(Outdated.cause == "wikidata").order_by(Outdated.source_id)
    for ids in chunks((source_id for (source_id,) in home.db.all(waiting)), CHUNK):
        with home.db.read() as connection:
            rows = rows_in(connection, sa.select(T_Derived.c.entities), T_Derived.c.source_id, ids)
        if not learned_aliases.ask_wikidata(home, [row._asdict() for row in rows]).answered:
            return
        with home.db.write() as connection:
            execute_in(connection, T_Outdated.delete().filter_by(cause="wikidata"), Outdated.source_id, ids)
            learned_aliases.mark_outdated(connection, ids, "input")


def refresh_outdated(home: Home) -> None:
    """Take sources whose text or aliases have changed through to their events. The caller holds the events' lock."""
    query = sa.select(T_Source.c.number, T_Source.c.source_id, T_Event_Bind.c.stamp).select_from(T_Outdated)
    query = query.join(T_Source, T_Source.c.source_id == Outdated.source_id).where(Outdated.cause == "input")
    query = query.outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == Outdated.source_id)
    for rows in chunks(home.db.all(query.order_by(T_Source.c.number)), CHUNK):
        numbers = [row.number for row in rows]
        derive_again(home, numbers)
        store_topics(home, numbers)
        if bound := [row.source_id for row in rows if row.stamp is not None]:
            settle(home, bound, "after its fingerprint changed")
        with home.db.write() as connection:
            done = T_Outdated.delete().filter_by(cause="input")
            execute_in(connection, done, Outdated.source_id, [row.source_id for row in rows])
