"""Withdrawing a batch. Each step may be repeated, so the same command finishes an interrupted removal."""

import sqlalchemy as sa

from alignment_assets.briefs.storage.set_titles import forget_titles
from alignment_assets.entities.corrections import forget_corrections
from alignment_assets.entities.mentions import forget_links
from alignment_assets.events.revisions import EVENTS_LOCK, align_outdated, repair_events
from alignment_assets.fingerprint.aliases.learned import forget_unsupported, mark_outdated
from alignment_assets.fingerprint.outdated import OUTDATED, derive_outdated
from alignment_assets.stories.updating import update_stories
from alignment_assets.vectors.topics import represent_texts
from preprocessing_assets import batches
from preprocessing_assets.sources.mapping import REVERTING, revert_sources
from preprocessing_assets.sources.paper_records import withdraw_papers
from preprocessing_assets.sources.versions import withdraw
from preprocessing_assets.wash.iterator import write_iterator
from preprocessing_assets.wash.rounds import write_wash
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.paper_schema import T_Paper_File
from resources.mysql.schema import (
    T_Attempt,
    T_Batch,
    T_Delivery,
    T_File,
    T_Local_Id,
    T_Reject,
    T_Revision,
    T_Source,
    T_Wash_Cursor,
)

REMOVED = "the sensor ignores this name; `eventalign ingest` takes it again"
PURGING = "its purge is unfinished; `eventalign remove --purge` finishes it"


def remove_batch(home: Home, batch: str, *, purge: bool = False) -> None:
    """Leave a tombstone. A source that another batch delivered too reverts to that version.

    With `purge`, the archived files go too, and the tombstone says that the rest is still to be erased.
    """
    batches.find(home.db, batch)
    revisions = sa.select(T_Revision.c.revision).where(T_Revision.c.batch == batch)
    with home.db.lock(f"batch {batch}"), home.db.lock(EVENTS_LOCK):
        with home.db.write() as connection:
            source_ids = sorted(set(connection.scalars(batches.delivered(batch))))
            withdraw_papers(connection, T_Paper_File.c.revision.in_(revisions))
            for table in (T_Delivery, T_File, T_Local_Id):
                connection.execute(table.delete().where(table.c.revision.in_(revisions)))
            for table in (T_Reject, T_Revision):
                connection.execute(table.delete().where(table.c.batch == batch))
            forget_links(connection)
            withdraw(connection, source_ids)
            tombstone = {"state": "removed", "reason": PURGING if purge else REMOVED, "changed_at": now()}
            tombstone |= dict.fromkeys(("accepted", "copied", "origin"))
            if purge:  # an attempt's reason can name a file
                connection.execute(T_Attempt.update().where(T_Attempt.c.batch == batch).values(reason=None))
            connection.execute(T_Batch.update().where(T_Batch.c.batch == batch).values(tombstone))
        repair_events(home.db, home.vectors, home.text_model)
    _revert_to_other_batches(home, batch)
    forget_unsupported(home.db)
    derive_outdated(home.db, home.settings)
    represent_texts(home.db, home.vectors, home.text_model, OUTDATED)
    with home.db.lock(EVENTS_LOCK):
        align_outdated(home.db, home.vectors, home.text_model, home.settings)
        update_stories(home.db, home.text_model)
    if purge:
        forget_titles(home.db)
        forget_corrections(home.db)
        home.archive.remove(batch)
    write_json_files(home)


def write_json_files(home: Home) -> None:
    """Write wash.json and the status files, which outside programs read."""
    write_wash(home.db, home.settings)
    if home.db.all(sa.select(T_Wash_Cursor)):
        write_iterator(home.db, home.settings)
    batches.write_status(home.db, home.settings)


def _revert_to_other_batches(home: Home, batch: str) -> None:
    """Read again the batches whose versions of a source are the latest once more."""
    unmapped = sa.select(T_Revision.c.batch).join(T_Batch, T_Batch.c.batch == T_Revision.c.batch).distinct()
    unmapped = unmapped.where(REVERTING).order_by(T_Revision.c.batch)
    if others := [other for (other,) in home.db.all(unmapped.where(T_Batch.c.state != "failed"))]:
        from eventalign.orchestration.runs import backfill  # Dagster is slow to import

        backfill(home, others)
    # What is left reverts to the version of a failed batch, whose own stages will not run.
    if left := [row.source_id for row in home.db.all(sa.select(T_Source.c.source_id).filter_by(batch=batch))]:
        with home.db.write() as connection:
            mark_outdated(connection, left, "input")
        for (other,) in home.db.all(unmapped):
            with home.db.lock(f"batch {other}"):
                revert_sources(home.db, home.archive, home.settings, other)
