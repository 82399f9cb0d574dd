"""Handing the sources of each round to another program, one at a time."""

import hashlib
from typing import Any, Literal

import orjson
import sqlalchemy as sa

from preprocessing_assets.sources.exports import source_item
from preprocessing_assets.wash.rounds import ITEMS, LATEST_ROUND, Item, write_wash
from resources.errors import UserError
from resources.files import write_atomically
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Round_Item, T_Wash_Cursor
from resources.settings import Settings


def take_next(db: Database, settings: Settings) -> dict[str, Any] | None:
    """The item in progress, else the next one. None after the last."""
    with db.write() as connection:
        if not connection.execute(sa.select(T_Wash_Cursor)).first():
            connection.execute(T_Wash_Cursor.insert().values(round_id=connection.scalar(LATEST_ROUND) or 0))
        if row := _in_progress(connection) or _upcoming(connection):
            connection.execute(T_Round_Item.update().where(Item.position == row.position).values(outcome="taken"))
            connection.execute(T_Wash_Cursor.update().values(round_id=row.round_id))
    write_iterator(db, settings)
    return source_item(row) if row else None


def finish(db: Database, settings: Settings, outcome: Literal["done", "skipped"]) -> dict[str, Any]:
    """Close the item in progress, and return the iterator's status."""
    with db.write() as connection:
        if not (row := _in_progress(connection)):
            raise UserError("No item is in progress. Take one with `eventalign wash next`.")
        connection.execute(T_Round_Item.update().where(Item.position == row.position).values(outcome=outcome))
        connection.execute(T_Wash_Cursor.update().values(last_source_id=row.source_id))
    return write_iterator(db, settings)


def write_iterator(db: Database, settings: Settings) -> dict[str, Any]:
    """Write the current item and the iterator's status from SQL, and return that status."""
    wash = settings.wash_path
    with db.read() as connection:
        cursor = connection.execute(sa.select(T_Wash_Cursor)).first()
        current = _in_progress(connection)
        ahead = current or _upcoming(connection)
        round_id = ahead.round_id if ahead else connection.scalar(LATEST_ROUND)
        tally = sa.select(Item.outcome, sa.func.count()).where(Item.round_id == round_id).group_by(Item.outcome)
        outcomes = {outcome: count for outcome, count in connection.execute(tally)}
    if not wash.exists():
        write_wash(db, settings)
    with wash.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    status = {
        "state": "item_in_progress" if current else "ready" if ahead else "batch_done",
        "round": round_id,
        "cursor": outcomes.get("done", 0) + outcomes.get("skipped", 0),
        "total": sum(outcomes.values()),
        "skipped": outcomes.get("skipped", 0),
        "current_source_id": current and current.source_id,
        "last_finished_source_id": cursor and cursor.last_source_id,
        "fingerprint": fingerprint,
    }
    item_path = wash.parent / "now_washjson" / "wash.json"
    if current:
        write_atomically(item_path, [orjson.dumps(source_item(current), option=orjson.OPT_INDENT_2)])
    else:
        item_path.unlink(missing_ok=True)
    write_atomically(wash.with_name("iterator_status.json"), [orjson.dumps(status, option=orjson.OPT_INDENT_2)])
    return status


def _in_progress(connection: sa.Connection) -> Row | None:
    this_round = Item.round_id == sa.select(T_Wash_Cursor.c.round_id).scalar_subquery()
    return connection.execute(ITEMS.where(this_round, Item.outcome == "taken")).first()


def _upcoming(connection: sa.Connection) -> Row | None:
    begun = connection.scalar(sa.select(T_Wash_Cursor.c.round_id))
    first = (connection.scalar(LATEST_ROUND) or 0) if begun is None else begun
    position = sa.select(sa.func.min(Item.position)).where(Item.round_id >= first, Item.outcome.is_(None))
    return connection.execute(ITEMS.where(Item.position == position.scalar_subquery())).first()
