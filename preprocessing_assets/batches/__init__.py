"""A batch's states, its attempts, and folder_status.json."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from preprocessing_assets.sources.readers.files import is_clutter
from resources.errors import UserError
from resources.files import write_atomically
from resources.home import Home
from resources.mysql.columns import iso, now
from resources.mysql.database import Row
from resources.mysql.schema import T_Attempt, T_Batch, T_Delivery, T_Revision

UPLOAD = "upload-"  # how the batch of an uploaded document is named
COUNTS = ("read", "new", "updated", "duplicates", "rejects")


def printable(name: str) -> str:
    """A file name that can be stored, with any bytes that are not UTF-8 spelled as escapes."""
    return os.fsencode(name).decode(errors="backslashreplace")


def name_of(home: Home, folder: Path) -> str:
    """The name of a folder's batch. MySQL ignores a final space when it compares names, so there it is escaped."""
    name = printable(folder.name)
    return f"{name[:-1]}\\x20" if name.endswith(" ") and home.db.kind == "mysql" else name


def is_batch(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and not path.name.startswith(".") and not is_clutter(path.name)


def find(home: Home, batch: str) -> Row:
    for row in home.db.all(sa.select(T_Batch).where(T_Batch.c.batch == batch)):
        return row
    raise UserError(f"There is no batch named {batch}. `eventalign status` lists them.")


def in_state(home: Home, *states: str) -> list[Row]:
    return list(home.db.all(sa.select(T_Batch).where(T_Batch.c.state.in_(states)).order_by(T_Batch.c.changed_at)))


def revisions(home: Home, batch: str) -> list[Row]:
    return list(home.db.all(sa.select(T_Revision).where(T_Revision.c.batch == batch).order_by(T_Revision.c.revision)))


def delivered(batch: str) -> sa.Select[str]:
    """The ids of the sources that a batch delivered, as a subquery."""
    of_batch = T_Delivery.join(T_Revision, T_Revision.c.revision == T_Delivery.c.revision)
    return sa.select(T_Delivery.c.source_id).select_from(of_batch).where(T_Revision.c.batch == batch)


def update(home: Home, batch: str, **values: Any) -> None:
    with home.db.write() as connection:
        values["changed_at"] = now()
        if not connection.execute(T_Batch.update().where(T_Batch.c.batch == batch).values(values)).rowcount:
            connection.execute(T_Batch.insert().values(batch=batch, **values))


def accept(home: Home, folder: Path, signature: str, round_key: str, **values: Any) -> str:
    """Take a folder as a complete batch, and return the batch's name."""
    batch = name_of(home, folder)
    values |= {"state": "stable", "reason": None, "accepted": signature, "round": round_key, "launches": 0}
    update(home, batch, origin=printable(str(folder)), **values)
    return batch


def request_retry(home: Home, batch: str, round_key: str) -> None:
    """Put a failed batch back in line."""
    row = find(home, batch)
    if row.state != "failed":
        raise UserError(f"{batch} has not failed: it is {row.state}.")
    state = "copied" if row.copied == row.accepted else "stable"
    update(home, batch, state=state, reason=None, round=round_key, launches=0)


def stop_watching(home: Home, batch: str) -> None:
    """Forget a change whose files went away before they were archived."""
    if archived := revisions(home, batch):
        state = "ingested" if archived[-1].aligned else "copied"
        update(home, batch, state=state, reason=None, seen=None, accepted=find(home, batch).copied)
    else:
        with home.db.write() as connection:
            connection.execute(T_Batch.delete().where(T_Batch.c.batch == batch))


def begin_attempt(home: Home, batch: str) -> None:
    with home.db.write() as connection:
        connection.execute(_running(batch).values(outcome="interrupted"))
        connection.execute(T_Attempt.insert().values(batch=batch, started_at=now(), outcome="running"))


def end_attempt(home: Home, batch: str, state: str, reason: str | None = None) -> None:
    with home.db.write() as connection:
        connection.execute(_running(batch).values(outcome=state, reason=reason, ended_at=now()))
        change = T_Batch.update().where(T_Batch.c.batch == batch, T_Batch.c.state != "removed")
        # A backfill, however it ends, must not hide a change that is still on its way in.
        change = change.where(T_Batch.c.state != "watching")
        if state == "ingested":
            change = change.where(T_Batch.c.state != "ingested", T_Batch.c.copied == T_Batch.c.accepted)
        connection.execute(change.values(state=state, reason=reason, changed_at=now()))
    write_status(home)


def _running(batch: str) -> sa.Update:
    return T_Attempt.update().where(T_Attempt.c.batch == batch, T_Attempt.c.outcome == "running")


def status(home: Home) -> dict[str, dict[str, Any]]:
    """Each batch's state and counts. Whatever lies in the receive folder and is no batch is listed too."""
    counts = (sa.func.coalesce(sa.func.sum(T_Revision.c[name]), 0).label(name) for name in COUNTS)
    columns = T_Batch.c["batch", "state", "reason", "changed_at"]
    query = sa.select(*columns, sa.func.count(T_Revision.c.revision).label("revisions"), *counts).group_by(*columns)
    query = query.outerjoin(T_Revision, T_Revision.c.batch == T_Batch.c.batch).order_by(T_Batch.c.batch)
    found = {
        row.batch: {"state": row.state, "reason": row.reason, "changed_at": iso(row.changed_at)}
        | {name: int(getattr(row, name)) for name in ("revisions", *COUNTS)}
        for row in home.db.all(query)
    }
    for path in sorted(home.settings.receive_dir.glob("[!.]*")):
        if not is_batch(path) and not is_clutter(path.name):
            reason = "it is a link" if path.is_symlink() else "it lies loose in the receive folder"
            found[printable(path.name)] = {"state": "ignored", "reason": f"{reason}; a batch is a folder"}
    return found


def write_status(home: Home) -> None:
    def content() -> Iterator[bytes]:
        yield orjson.dumps(status(home), option=orjson.OPT_INDENT_2)

    write_atomically(home.settings.home / "folder_status.json", content())
