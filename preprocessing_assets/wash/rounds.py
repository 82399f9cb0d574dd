"""Rounds of new and changed sources. wash.json holds the latest."""

from collections.abc import Iterator
from uuid import uuid4

import orjson
import sqlalchemy as sa

from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.exports import SOURCES, source_item
from preprocessing_assets.sources.mapping import is_mapped
from resources.files import write_atomically
from resources.mysql.database import Database
from resources.mysql.schema import T_Delivery, T_Revision, T_Round, T_Round_Item, T_Source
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


def _open_round(connection: sa.Connection, round_key: str) -> int:
    """A round that a later one has overtaken is closed, so a straggler joins the later one."""
    if not connection.scalar(sa.select(T_Round.c.id).where(T_Round.c.round == round_key)):
        connection.execute(T_Round.insert().values(round=round_key))
    return connection.execute(LATEST_ROUND).scalar_one()
