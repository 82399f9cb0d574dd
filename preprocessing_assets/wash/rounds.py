"""Rounds of sources in wash.json, and the iterator that hands them out one at a time."""

import hashlib
from collections.abc import Iterator
from typing import Any, Literal
from uuid import uuid4

import orjson
import sqlalchemy as sa

from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.exports import SOURCES, source_item
from preprocessing_assets.sources.mapping import is_mapped
from resources.errors import UserError
from resources.files import write_atomically
from resources.mysql.database import Database, Row
from resources.mysql.schema import T_Delivery, T_Revision, T_Round, T_Round_Item, T_Source, T_Wash_Cursor
from resources.settings import Settings

Item = T_Round_Item.c
ITEMS = SOURCES.add_columns(Item.position, Item.round_id).join(T_Round_Item, Item.source_id == T_Source.c.source_id)
LATEST_ROUND = sa.select(sa.func.max(T_Round.c.id))


def add_to_round(db: Database, batch: str, round_key: str) -> int:
    """Add the batch's sources that no round has had in their present form, and return how many."""
    revisions = sa.select(T_Revision.c.revision).where(T_Revision.c.batch == batch)
    unwashed = sa.and_(T_Delivery.c.revision.in_(revisions), ~T_Delivery.c.washed)
    waiting = sa.select(T_Delivery.c.source_id).where(unwashed)
    added = 0
    if db.all(waiting.limit(1)):
        with db.write() as connection:
            round_id = _open_round(connection, round_key)
            listed = sa.exists().where(Item.round_id == round_id, Item.source_id == T_Source.c.source_id)
            items = sa.select(sa.literal(round_id), T_Source.c.source_id).order_by(T_Source.c.number)
            items = items.where(T_Source.c.source_id.in_(waiting), ~listed)
            statement = T_Round_Item.insert().from_select(["round_id", "source_id"], items)
            added = connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount
            connection.execute(T_Delivery.update().where(unwashed).values(washed=True))
    return added


def washed(batch: str) -> sa.Select[str]:
    """The ids of the batch's sources that have been in a round, as a subquery."""
    return delivered(batch).where(T_Delivery.c.washed)


def is_washed(db: Database, batch: str) -> bool:
    return is_mapped(db, batch) and not db.all(delivered(batch).where(~T_Delivery.c.washed).limit(1))


def resume_round(db: Database, command: str) -> str:
    """The key of a command's round: that of the latest round if the same command left it unfinished, else a new one."""
    latest = db.scalar(sa.select(T_Round.c.round).order_by(T_Round.c.id.desc()).limit(1))
    return latest if latest and latest.startswith(f"{command} ") else f"{command} {uuid4().hex[:15]}"


def end_round(db: Database, round_key: str) -> None:
    """Take the command out of the round's key, so that it opens a new round next time."""
    with db.write() as connection:
        connection.execute(T_Round.update().where(T_Round.c.round == round_key).values(round=uuid4().hex))


def write_wash(db: Database, settings: Settings) -> None:
    """Write the latest round from SQL."""

    def parts() -> Iterator[bytes]:
        yield b"["
        rows = db.stream(ITEMS.where(Item.round_id == LATEST_ROUND.scalar_subquery()).order_by(Item.position))
        for index, row in enumerate(rows):
            yield (b",\n" if index else b"\n") + orjson.dumps(source_item(row))
        yield b"\n]\n"

    write_atomically(settings.wash_path, parts())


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


def _open_round(connection: sa.Connection, round_key: str) -> int:
    """A round that a later one has overtaken is closed, so a straggler joins the later one."""
    if not connection.scalar(sa.select(T_Round.c.id).where(T_Round.c.round == round_key)):
        connection.execute(T_Round.insert().values(round=round_key))
    return connection.execute(LATEST_ROUND).scalar_one()


def _in_progress(connection: sa.Connection) -> Row | None:
    this_round = Item.round_id == sa.select(T_Wash_Cursor.c.round_id).scalar_subquery()
    return connection.execute(ITEMS.where(this_round, Item.outcome == "taken")).first()


def _upcoming(connection: sa.Connection) -> Row | None:
    begun = connection.scalar(sa.select(T_Wash_Cursor.c.round_id))
    first = (connection.scalar(LATEST_ROUND) or 0) if begun is None else begun
    position = sa.select(sa.func.min(Item.position)).where(Item.round_id >= first, Item.outcome.is_(None))
    return connection.execute(ITEMS.where(Item.position == position.scalar_subquery())).first()
