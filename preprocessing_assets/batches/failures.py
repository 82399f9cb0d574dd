"""What a person can do about a failed batch: retry it, or dismiss it."""

import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.staging import laid_out
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Attempt, T_Batch


def require_retriable(db: Database, row: Row) -> None:
    """The sensor may have seen the mended files first. The batch is then being watched, or is in line already."""
    outcomes = sa.select(T_Attempt.c.outcome).filter_by(batch=row.batch).order_by(T_Attempt.c.id.desc())
    being_mended = row.state == "watching" and db.scalar(outcomes.limit(1)) == "failed"
    if row.state not in ("failed", *batches.READY) and not being_mended:
        raise _not_failed(row)


def request_retry(db: Database, batch: str, round_key: str) -> None:
    """Put a failed batch back in line, with its files as they are now. If they are gone, the archive's copy serves."""
    row = batches.find(db, batch)
    require_retriable(db, row)
    if row.state in batches.READY:
        return
    accepted = _present_signature(row) or row.copied or row.accepted
    state = "copied" if accepted == row.copied else "stable"
    batches.update(db, batch, state=state, reason=None, accepted=accepted, round=round_key, launches=0)


def dismiss(db: Database, batch: str) -> None:
    """Stop counting a batch as failed. Nothing is deleted, and a retry or a change of its files takes it up again."""
    if (row := batches.find(db, batch)).state != "failed":
        raise _not_failed(row)
    with db.write() as connection:
        connection.execute(T_Batch.update().filter_by(batch=batch).values(dismissed_at=now()))


def _present_signature(row: Row) -> str | None:
    """None if the batch has no files outside the archive."""
    with laid_out(row) as folder:
        found = scan(folder) if folder else None
    if found and found.unfinished:
        raise UserError(f"{found.waiting_for}, so the batch was not read.")
    return found.signature if found and not (found.empty and row.copied) else None


def _not_failed(row: Row) -> UserError:
    return UserError(f"{row.batch} has not failed: it is {row.state}.")
