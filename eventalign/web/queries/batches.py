"""Queries about batches and their rejects, and putting a failed batch back in line."""

from uuid import uuid4

from eventalign.cli.reports import full_status
from eventalign.web.answers import Batch, Page, Reject, page_of, page_rows, page_slice
from eventalign.web.questions import Paging
from preprocessing_assets import batches
from preprocessing_assets.sources.exports import REJECTS
from resources.errors import UserError
from resources.home import Home
from resources.mysql.schema import T_Reject


def list_batches(home: Home, paging: Paging) -> Page[Batch]:
    """Failed ones first, then those that changed last."""
    entries = [Batch(**entry, batch=name) for name, entry in full_status(home).items()]
    entries.sort(key=lambda batch: (batch.state == "failed", str(batch.changed_at)), reverse=True)
    return page_slice(entries, paging)


def get_batch(home: Home, batch: str) -> Batch:
    if entry := full_status(home).get(batch):
        return Batch(**entry, batch=batch)
    raise UserError(f"There is no batch named {batch}.")


def list_rejects(home: Home, batch: str, paging: Paging) -> Page[Reject]:
    batches.find(home.db, batch)
    with home.db.read() as connection:
        rows, more = page_rows(connection, REJECTS.where(T_Reject.c.batch == batch), paging)
    return page_of(map(Reject.model_validate, rows), paging, more)


def retry(home: Home, batch: str) -> None:
    """The sensor starts the run at its next tick."""
    batches.request_retry(home.db, batch, uuid4().hex)
