"""Making fingerprints again, for sources that waited for Wikidata, or whose text or aliases a removal changed.

Such a source has a row in T_Outdated. Its cause goes from "wikidata" (the names are still to be asked for) to "input"
(the fingerprint is to be made) to "event" (the vector and the binding are to follow).
"""

import sqlalchemy as sa

from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.derive import CHUNK, derive_again
from alignment_assets.fingerprint.model import Entity
from resources.mysql.database import Database, chunks, execute_in, rows_in
from resources.mysql.schema import T_Derived, T_Outdated, T_Source
from resources.settings import Settings

Outdated = T_Outdated.c
OUTDATED = sa.select(Outdated.source_id).where(Outdated.cause == "event")


def ask_again(db: Database, settings: Settings) -> None:
    """Ask Wikidata for the names that it could not answer before, for as long as it answers."""
    waiting = sa.select(Outdated.source_id).where(Outdated.cause == "wikidata").order_by(Outdated.source_id)
    for ids in chunks((source_id for (source_id,) in db.all(waiting)), CHUNK):
        with db.read() as connection:
            rows = rows_in(connection, sa.select(T_Derived.c.entities), T_Derived.c.source_id, ids)
        entities = [Entity.from_json(entity) for row in rows for entity in row.entities]
        if not learned.ask_wikidata(db, settings, entities).answered:
            return
        _advance(db, ids, "wikidata", "input")


def derive_outdated(db: Database, settings: Settings) -> None:
    """Make the fingerprints of the sources whose text or aliases have changed."""
    query = sa.select(*T_Source.c["number", "source_id"]).join(T_Outdated, Outdated.source_id == T_Source.c.source_id)
    for rows in chunks(db.all(query.where(Outdated.cause == "input").order_by(T_Source.c.number)), CHUNK):
        derive_again(db, settings, [row.number for row in rows])
        _advance(db, [row.source_id for row in rows], "input", "event")


def _advance(db: Database, source_ids: list[str], old: str, new: str) -> None:
    with db.write() as connection:
        execute_in(connection, T_Outdated.delete().filter_by(cause=old), Outdated.source_id, source_ids)
        learned.mark_outdated(connection, source_ids, new)
