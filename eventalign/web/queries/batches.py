"""Queries about batches and their rejects, and what can be done about a failed batch."""

from dataclasses import dataclass
from math import inf
from time import monotonic
from typing import Annotated
from uuid import uuid4
from weakref import WeakKeyDictionary

import sqlalchemy as sa
from pydantic import Field

from eventalign.status import Backlog, BatchStatus, batch_statuses, count_backlog
from eventalign.web.parameters import Paging
from eventalign.web.responses import Model, Page, page_of, page_slice, read_page
from preprocessing_assets import batches
from preprocessing_assets.batches import failures
from preprocessing_assets.sources.exports import REJECTS
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Database
from resources.mysql.schema import T_Batch, T_Reject

# Scripts poll the list during an ingest. A large home's backlog is slow to count, so it is reused for this many times
# as long as it took to count. That keeps counting to a twentieth of a core. States and counts are always current.
BACKLOG_REUSE = 20
_backlogs: WeakKeyDictionary[Database, tuple[Backlog, float]] = WeakKeyDictionary()  # each with when it expires


@dataclass
class _Named:
    """A base of its own, so that the name is the first field."""

    batch: str


@dataclass
class Batch(BatchStatus, _Named):
    """A batch's name and status. `note` says in words why it has its state, and what is stuck or waiting."""


@dataclass(kw_only=True)
class BatchDetail(Batch):
    run_id: Annotated[str | None, Field(description="Of its last run in Dagster.")]


class Reject(Model):
    file: str
    line: int | None
    reason: str


def list_batches(home: Home, paging: Paging) -> Page[Batch]:
    """Failed ones first, then those that changed last."""
    statuses = batch_statuses(home, _recent_backlog(home.db))
    names = sorted(statuses, key=lambda name: _urgency(statuses[name]), reverse=True)
    shown = page_slice(names, paging)
    items = (Batch(batch=name, **vars(statuses[name])) for name in shown.items)
    return page_of(items, paging, shown.next_offset is not None)


def get_batch(home: Home, batch: str) -> BatchDetail:
    if status := batch_statuses(home, _recent_backlog(home.db)).get(batch):
        last_run = sa.select(T_Batch.c.run_id).where(T_Batch.c.batch == batch, T_Batch.c.state != "removed")
        return BatchDetail(batch=batch, run_id=home.db.scalar(last_run), **vars(status))
    raise UserError(f"There is no batch named {batch}.")


def list_rejects(home: Home, batch: str, paging: Paging) -> Page[Reject]:
    batches.find(home.db, batch)
    return read_page(home.db, REJECTS.where(T_Reject.c.batch == batch), paging, Reject)


def retry(home: Home, batch: str) -> None:
    """The sensor starts the run at its next tick."""
    failures.request_retry(home.db, batch, uuid4().hex)


def dismiss(home: Home, batch: str) -> None:
    failures.dismiss(home.db, batch)
    batches.write_status(home.db, home.settings)


def _recent_backlog(db: Database) -> Backlog:
    start = monotonic()
    if db not in _backlogs or _backlogs[db][1] < start:
        _backlogs[db] = count_backlog(db), start + BACKLOG_REUSE * (monotonic() - start)
    return _backlogs[db][0]


def _urgency(status: BatchStatus) -> tuple[bool, float]:
    return status.state == "failed", status.changed_at.timestamp() if status.changed_at else inf
