"""Aligning a batch's revisions in turn. Every function here needs its caller to hold EVENTS_LOCK."""

import math

import sqlalchemy as sa

from alignment_assets.events.aligning import BLOCK, align_sources
from alignment_assets.events.writing import refresh_events
from alignment_assets.fingerprint.outdated import OUTDATED
from preprocessing_assets import batches
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import Database, Row, chunks, execute_in
from resources.mysql.schema import T_Delivery, T_Derived, T_Event, T_Event_Bind, T_Outdated, T_Revision, T_Source
from resources.progress import progress
from resources.settings import Settings

# Dagster's pool keeps runs apart. This lock also covers commands, corrections and removals, which no pool sees.
EVENTS_LOCK = "events"


def align_batch(
    db: Database, vectors: Vectors, text_model: TextModel, settings: Settings, batch: str, *, realign: bool = False
) -> int:
    """Align the batch's new and changed sources, and return how many there were."""
    if realign:
        with db.write() as connection:
            of_batch = T_Event_Bind.c.source_id.in_(batches.delivered(batch))
            connection.execute(T_Event_Bind.update().where(of_batch).values(stamp=""))
    aligned = sum(_align_revision(db, vectors, text_model, settings, row) for row in batches.revisions(db, batch))
    repair_events(db, vectors, text_model)
    return aligned


def repair_events(db: Database, vectors: Vectors, text_model: TextModel) -> None:
    """Mend the events that lost sources, and drop those sources' vectors."""
    stale = [row.event_id for row in db.all(sa.select(T_Event.c.event_id).where(T_Event.c.stale))]
    for chunk in chunks(sorted(stale), 2000):
        with db.write() as connection:
            refresh_events(connection, chunk, text_model)
    vectors.sweep()


def _align_revision(db: Database, vectors: Vectors, text_model: TextModel, settings: Settings, revision: Row) -> int:
    published = T_Source.c.published_at
    query = (
        sa.select(T_Source.c.source_id)
        .join(T_Delivery, T_Delivery.c.source_id == T_Source.c.source_id)
        .join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
        .outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
        .where(T_Delivery.c.revision == revision.revision, T_Event_Bind.c.stamp.is_distinct_from(T_Derived.c.stamp))
        .order_by(published.is_(None), published, T_Source.c.source_id)
    )
    ids = [row.source_id for row in db.all(query)]
    block_size = math.ceil(len(ids) / (math.ceil(len(ids) / BLOCK) or 1))
    for block in progress(chunks(ids, block_size or 1), "Aligning", len(ids)):
        align_sources(db, vectors, text_model, settings, block, f"while aligning {revision.batch}")
    with db.write() as connection:
        connection.execute(T_Revision.update().where(T_Revision.c.revision == revision.revision).values(aligned=True))
    return len(ids)


def align_outdated(db: Database, vectors: Vectors, text_model: TextModel, settings: Settings) -> None:
    """Align again the sources whose fingerprints were made anew."""
    query = OUTDATED.add_columns(T_Event_Bind.c.stamp).order_by(T_Outdated.c.source_id)
    query = query.join(T_Derived, T_Derived.c.source_id == T_Outdated.c.source_id).where(T_Derived.c.in_milvus)
    query = query.outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Outdated.c.source_id)
    for rows in chunks(db.all(query), 2000):
        if bound := [row.source_id for row in rows if row.stamp is not None]:
            align_sources(db, vectors, text_model, settings, bound, "after its fingerprint changed")
        with db.write() as connection:
            done = T_Outdated.delete().filter_by(cause="event")
            execute_in(connection, done, T_Outdated.c.source_id, [row.source_id for row in rows])
