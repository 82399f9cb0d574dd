"""The status of batches, for `eventalign status`, the pages and the API."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.fingerprint.aliases.learned import waiting_for_wikidata
from eventalign.search import indexing
from preprocessing_assets import batches
from resources.home import Home
from resources.mysql.columns import now
from resources.mysql.database import Database
from resources.mysql.schema import T_Picture, T_Source

STUCK_AFTER = timedelta(hours=1)
_PICTURES_WAITING = (
    sa.select(T_Source.c.batch, sa.func.count())
    .join(T_Picture, T_Picture.c.source_id == T_Source.c.source_id)
    .where(T_Picture.c.vector.is_(None))
    .group_by(T_Source.c.batch)
)


@dataclass
class BatchStatus:
    """An entry of folder_status.json, with what is stuck or waiting. `note` says all of that in words.

    The API's CSV has its columns in this order, so add new fields at the end.
    """

    state: str
    note: str = ""
    changed_at: datetime | None = None
    revisions: int = 0
    read: int = 0
    new: int = 0
    updated: int = 0
    duplicates: int = 0
    rejects: int = 0
    reason: str | None = None
    stuck: bool = False
    pictures_waiting: int = 0
    index_waiting: int = 0


class Backlog(NamedTuple):
    """Work that is left after an ingest, counted by batch. Counting it reads every source and picture."""

    pictures: dict[str, int]
    wikidata: dict[str, int]
    unindexed: dict[str, int]


def count_backlog(db: Database) -> Backlog:
    pictures = {batch: count for batch, count in db.all(_PICTURES_WAITING)}
    return Backlog(pictures, waiting_for_wikidata(db), indexing.waiting(db))


def batch_statuses(home: Home, backlog: Backlog | None = None) -> dict[str, BatchStatus]:
    pictures, unasked, index = backlog or count_backlog(home.db)
    statuses, long_ago = {}, now() - STUCK_AFTER
    for name, entry in batches.status(home.db, home.settings).items():
        statuses[name] = status = BatchStatus(**entry)
        if "changed_at" in entry:  # a loose file has none
            status.changed_at = datetime.fromisoformat(entry["changed_at"])
            status.stuck = status.state in ("watching", *batches.READY) and status.changed_at < long_ago
        status.pictures_waiting, status.index_waiting = pictures.get(name, 0), index.get(name, 0)
        notes = [
            status.reason,
            status.stuck and "no progress for over an hour",
            name in pictures and f"{pictures[name]} pictures wait for the image model; a backfill completes them",
            name in unasked and f"{unasked[name]:,} sources wait for Wikidata; a later batch or a backfill asks again",
            name in index and f"{index[name]:,} sources wait for `eventalign index` or `serve`",
        ]
        status.note = "; ".join(str(note) for note in notes if note)
    return statuses
