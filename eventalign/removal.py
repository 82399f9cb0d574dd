"""Removing batches and uploads from everything that holds a part of them, for the command and the API alike."""

import os
from contextlib import suppress

import sqlalchemy as sa

from alignment_assets.removal import PURGING, REMOVED, remove_batch
from paper_assets.catalogue import update_catalogue
from paper_assets.keywords import erase_index, refresh_index
from preprocessing_assets.batches import write_status
from resources.home import Home
from resources.schema import T_Batch
from resources.sqlite import erase_deleted_rows
from search_assets import collections
from search_assets.keywords import erase_keywords


def remove(home: Home, batch: str, *, purge: bool) -> bool:
    """Returns whether it was purged. An upload always is, since nothing else lists its file."""
    if collections.is_upload(home, batch):
        collections.delete_uploads(home, [batch])
        purge = True
    else:
        remove_batch(home, batch, purge=purge)
    if update_catalogue(home):
        refresh_index(home)
    _erase_traces(home)
    return purge


def delete_document(home: Home, document_id: str) -> None:
    collections.delete_document(home, document_id)
    _erase_traces(home)


def delete_collection(home: Home, name: str) -> None:
    collections.delete_collection(home, name)
    _erase_traces(home)


def _erase_traces(home: Home) -> None:
    """Finish every purge that has begun. Deleting leaves words behind in indexes, histories and free pages."""
    unfinished = T_Batch.c.state == "removed", T_Batch.c.reason == PURGING
    if not (purged := [row.batch for row in home.db.all(sa.select(T_Batch.c.batch).where(*unfinished))]):
        return
    from eventalign.history import forget_runs

    folder = home.settings.home
    erase_keywords(home)
    erase_index(home)
    forget_runs(home, purged)
    with suppress(FileNotFoundError):
        os.truncate(folder / "dagster.log", 0)
    for report in folder.glob("reports/*.json"):  # a failed audit names damaged files
        if any(f'"{batch}/'.encode() in report.read_bytes() for batch in purged):
            report.unlink()
    if home.db.kind == "sqlite":
        erase_deleted_rows(str(home.db.url.database))
    with home.db.write() as connection:
        connection.execute(T_Batch.update().where(*unfinished, T_Batch.c.batch.in_(purged)).values(reason=REMOVED))
    write_status(home)
