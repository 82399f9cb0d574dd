"""Removing batches and uploads from everything that holds a part of them, for the command and the API alike."""

import os
from contextlib import suppress

from eventalign.maintenance.withdrawal import PURGING, REMOVED, remove_batch
from eventalign.papers.catalogue import update_catalogue
from eventalign.papers.keywords import erase_index, refresh_index
from eventalign.search import collections
from eventalign.search.keywords.index import erase_keywords
from preprocessing_assets.batches import write_status
from resources.home import Home
from resources.mysql.database import execute_in
from resources.mysql.schema import T_Batch
from resources.mysql.sqlite import erase_deleted_rows


def remove(home: Home, batch: str, *, purge: bool) -> bool:
    """Returns whether it was purged. An upload always is, since nothing else lists its file."""
    if collections.is_upload(home, batch):
        collections.delete_uploads(home, [batch])
        purge = True
    else:
        remove_batch(home, batch, purge=purge)
    if update_catalogue(home.db):
        refresh_index(home.db, home.settings)
    if purge:
        _erase_traces(home, [batch])
    return purge


def delete_document(home: Home, document_id: str) -> None:
    _erase_traces(home, [collections.delete_document(home, document_id)])


def delete_collection(home: Home, name: str) -> None:
    _erase_traces(home, collections.delete_collection(home, name))


def _erase_traces(home: Home, purged: list[str]) -> None:
    """Finish the purge of these batches. Deleting leaves words behind in indexes, histories and free pages."""
    from eventalign.orchestration.history import forget_runs  # Dagster is slow to import

    folder = home.settings.home
    if purged:
        erase_keywords(home)
        erase_index(home.db, home.settings)
        forget_runs(home, purged)
    with suppress(FileNotFoundError):
        os.truncate(folder / "dagster.log", 0)
    for report in folder.glob("reports/*.json"):  # a failed audit names damaged files
        if any(f'"{batch}/'.encode() in report.read_bytes() for batch in purged):
            report.unlink()
    if home.db.kind == "sqlite":
        erase_deleted_rows(str(home.db.url.database))
    with home.db.write() as connection:
        execute_in(
            connection, T_Batch.update().filter_by(reason=PURGING).values(reason=REMOVED), T_Batch.c.batch, purged
        )
    write_status(home.db, home.settings)
