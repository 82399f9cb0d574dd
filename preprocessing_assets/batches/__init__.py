"""A batch's states, its attempts, and folder_status.json."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from preprocessing_assets.sources.paper_records import files_of
from preprocessing_assets.sources.readers.files import is_clutter
from resources.errors import UserError
from resources.files import write_atomically
from resources.mysql.columns import iso, now
from resources.mysql.database import Database, Row, execute_in
from resources.mysql.paper_schema import T_Paper_Change
from resources.mysql.schema import T_Attempt, T_Batch, T_Delivery, T_Reject, T_Revision
from resources.settings import Settings

UPLOAD = "upload-"  # how the batch of an uploaded document is named
STATUS_FILE = "folder_status.json"
READY = ("stable", "copied")  # the states of a batch that waits for a run, or is in one
USABLE = ("new", "updated", "duplicates")
COUNTS = ("read", *USABLE, "rejects")


def printable(name: str) -> str:
    """A file name that can be stored, with any bytes that are not UTF-8 spelled as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def name_of(db: Database, folder: Path) -> str:
    """The name of a folder's batch. MySQL ignores a final space when it compares names, so there it is escaped."""
    name = printable(folder.name)
    return f"{name[:-1]}\\x20" if name.endswith(" ") and db.kind == "mysql" else name


def is_batch(path: Path | os.DirEntry[str]) -> bool:
    return path.is_dir() and not path.is_symlink() and not path.name.startswith(".") and not is_clutter(path.name)


def find(db: Database, batch: str) -> Row:
    for row in db.all(sa.select(T_Batch).where(T_Batch.c.batch == batch)):
        return row
    raise UserError(f"There is no batch named {batch}. `eventalign status` lists them.")


def in_state(db: Database, *states: str) -> list[Row]:
    return list(db.all(sa.select(T_Batch).where(T_Batch.c.state.in_(states)).order_by(T_Batch.c.changed_at)))


def revisions(db: Database, batch: str) -> list[Row]:
    return list(db.all(sa.select(T_Revision).where(T_Revision.c.batch == batch).order_by(T_Revision.c.revision)))


def ready(db: Database) -> list[Row]:
    """The batches that wait for a run: first those that were archived already, in that order, then as they came."""
    unaligned = sa.select(sa.func.min(T_Revision.c.revision)).where(~T_Revision.c.aligned)
    first = unaligned.where(T_Revision.c.batch == T_Batch.c.batch).scalar_subquery()
    query = sa.select(T_Batch).where(T_Batch.c.state.in_(READY))
    return list(db.all(query.order_by(first.is_(None), first, T_Batch.c.changed_at)))


def delivered(*names: str) -> sa.Select[str]:
    """The ids of the sources that these batches delivered, as a subquery."""
    of_batch = T_Delivery.join(T_Revision, T_Revision.c.revision == T_Delivery.c.revision)
    return sa.select(T_Delivery.c.source_id).select_from(of_batch).where(T_Revision.c.batch.in_(names))


def update(db: Database, batch: str, **values: Any) -> None:
    with db.write() as connection:
        values["changed_at"] = now()
        if not connection.execute(T_Batch.update().where(T_Batch.c.batch == batch).values(values)).rowcount:
            connection.execute(T_Batch.insert().values(batch=batch, **values))


def accept(db: Database, folder: Path, signature: str, round_key: str, **values: Any) -> str:
    """Take a folder as a complete batch, and return the batch's name."""
    batch = name_of(db, folder)
    values |= {"state": "stable", "reason": None, "accepted": signature, "round": round_key, "launches": 0}
    update(db, batch, origin=printable(str(folder)), source_folder=None, **values)
    return batch


def is_dismissed(row: Row) -> bool:
    return bool(row.dismissed_at) and row.dismissed_at >= row.changed_at


def stop_watching(db: Database, batch: str) -> None:
    """Forget a change whose files went away before they were archived."""
    if archived := revisions(db, batch):
        state = "ingested" if archived[-1].aligned else "copied"
        update(db, batch, state=state, reason=None, seen=None, accepted=find(db, batch).copied)
    else:
        with db.write() as connection:
            connection.execute(T_Batch.delete().where(T_Batch.c.batch == batch))


def count_launches(db: Database, names: Sequence[str]) -> None:
    if names:
        with db.write() as connection:
            execute_in(connection, T_Batch.update().values(launches=T_Batch.c.launches + 1), T_Batch.c.batch, names)


def start_afresh(db: Database, names: Sequence[str]) -> None:
    """Forget the runs of these batches, which ended through no fault of theirs."""
    with db.write() as connection:
        execute_in(connection, T_Attempt.delete().filter_by(outcome="running"), T_Attempt.c.batch, names)
        execute_in(connection, T_Batch.update().values(launches=0), T_Batch.c.batch, names)


def begin_attempt(db: Database, batch: str, run_id: str | None = None) -> None:
    with db.write() as connection:
        connection.execute(T_Batch.update().filter_by(batch=batch).values(run_id=run_id))
        connection.execute(_running(batch).values(outcome="interrupted"))
        connection.execute(T_Attempt.insert().values(batch=batch, started_at=now(), outcome="running"))


def end_attempt(db: Database, batch: str, state: str, reason: str | None = None) -> None:
    with db.write() as connection:
        connection.execute(_running(batch).values(outcome=state, reason=reason, ended_at=now()))
        change = T_Batch.update().where(T_Batch.c.batch == batch, T_Batch.c.state != "removed")
        # A backfill, however it ends, must not hide a change that is still on its way in.
        change = change.where(T_Batch.c.state != "watching")
        if state == "ingested":
            change = change.where(T_Batch.c.state != "ingested", T_Batch.c.copied == T_Batch.c.accepted)
        connection.execute(change.values(state=state, reason=reason, changed_at=now()))


def finish_if_whole(db: Database, batch: str) -> None:
    """A batch is ingested once its sources are aligned and its papers catalogued, whichever comes last."""
    own = sa.select(T_Revision.c.revision).where(T_Revision.c.batch == batch)
    has_papers = sa.exists(files_of(batch))
    uncatalogued = sa.select(T_Paper_Change).where(has_papers)
    if not db.all(own.where(~T_Revision.c.aligned)) and not db.all(uncatalogued.limit(1)):
        end_attempt(db, batch, "ingested")


def last_attempt(db: Database) -> int:
    return db.scalar(sa.select(sa.func.max(T_Attempt.c.id))) or 0


def failures_since(db: Database, attempt: int, names: Sequence[str]) -> dict[str, str]:
    """Why each of these batches failed, if it did in a later attempt than this one."""
    query = sa.select(*T_Attempt.c["batch", "reason"]).where(T_Attempt.c.id > attempt, T_Attempt.c.reason.is_not(None))
    return {batch: reason for batch, reason in db.all(query.where(T_Attempt.c.batch.in_(names)))}


def _running(batch: str) -> sa.Update:
    return T_Attempt.update().where(T_Attempt.c.batch == batch, T_Attempt.c.outcome == "running")


def status(db: Database, settings: Settings) -> dict[str, dict[str, Any]]:
    """Each batch's state and counts. Whatever lies in the receive folder and is no batch is listed too.

    A reject that a later revision mended or deleted no longer counts, also among those read.
    """
    sums = (sa.func.sum(T_Revision.c[name]).label(name) for name in USABLE)
    usable = sa.select(T_Revision.c.batch, sa.func.count().label("revisions"), *sums).group_by(T_Revision.c.batch)
    rejected = sa.select(T_Reject.c.batch, sa.func.count()).where(T_Reject.c.current).group_by(T_Reject.c.batch)
    found: dict[str, dict[str, Any]] = {}
    with db.read() as connection:
        totals = {row.batch: row._asdict() for row in connection.execute(usable)}
        rejects = {batch: count for batch, count in connection.execute(rejected)}
        for row in connection.execute(sa.select(T_Batch).order_by(T_Batch.c.batch)):
            own = totals.get(row.batch, {})
            counts = {name: int(own.get(name, 0)) for name in USABLE} | {"rejects": rejects.get(row.batch, 0)}
            found[row.batch] = {
                "state": "dismissed" if is_dismissed(row) else row.state,
                "reason": row.reason,
                "changed_at": iso(row.changed_at),
                "revisions": own.get("revisions", 0),
                "read": sum(counts.values()),
                **counts,
            }
    for path in sorted(settings.receive_dir.glob("[!.]*")):
        if not is_batch(path) and not is_clutter(path.name):
            reason = "it is a link" if path.is_symlink() else "it lies loose in the receive folder"
            found[printable(path.name)] = {"state": "ignored", "reason": f"{reason}; a batch is a folder"}
    return found


def write_status(db: Database, settings: Settings) -> None:
    def content() -> Iterator[bytes]:
        yield orjson.dumps(status(db, settings), option=orjson.OPT_INDENT_2)

    write_atomically(settings.home / STATUS_FILE, content())
