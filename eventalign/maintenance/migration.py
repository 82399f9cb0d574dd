"""Moving a home from SQLite to MySQL or PostgreSQL."""

import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import TypedDict

import sqlalchemy as sa

from eventalign.maintenance.table_copy import Digests, Origin, address, claimed, copy_tables, is_partial_copy, publish
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import LOOPBACK, Database, parse_url
from resources.mysql.schema import T_Store

GROWTH = 2  # a server needs up to this many times the SQLite file's size
DATA_FOLDER = {
    "mysql": "SELECT @@datadir",
    "postgresql": "SELECT setting FROM pg_settings WHERE name = 'data_directory'",  # only administrators get a row
}
Report = TypedDict(
    "Report",
    {"from": str, "to": str, "resumed": bool, "needed_bytes": int, "free_bytes": int | None, "tables": Digests},
)


def migrate(home: Home, url: str) -> Report:
    """Copy, verify, close the old database, and only then publish the new one."""
    with closing(Database(parse_url(url))) as target:
        if home.db.kind != "sqlite" or target.kind == "sqlite":
            raise UserError(
                "A migration goes from SQLite to MySQL or PostgreSQL. For any other move, back up and restore."
            )
        file = Path(str(home.db.url.database)).resolve()
        with home.db.engine.connect() as source:
            # Block writers, but leave the count of writes alone, so that an interrupted migration can resume.
            source.execute(T_Store.update().values(writes=T_Store.c.writes))
            store = source.execute(sa.select(T_Store)).one()
            origin = Origin(str(file), store.writes)
            if store.closed and not is_partial_copy(target, origin):
                raise UserError(store.closed)
            needed = GROWTH * file.stat().st_size
            free = _free_bytes(target)
            if free is not None and free < needed and not is_partial_copy(target, origin):
                raise UserError(f"The target needs about {needed >> 20:,} MiB, and its disk has {free >> 20:,} free.")
            with claimed(target, origin) as resumed:
                tables = copy_tables(source, target)
                moved = f"This database has moved to {address(target)}. Set EVENTALIGN_DATABASE_URL to that."
                source.execute(T_Store.update().values(closed=moved))
                source.commit()
                with target.bare_engine.begin() as connection:
                    publish(connection)
    return {
        "from": str(file),
        "to": address(target),
        "resumed": resumed,
        "needed_bytes": needed,
        "free_bytes": free,
        "tables": tables,
    }


def _free_bytes(target: Database) -> int | None:
    """SQL cannot ask for free space, so it is known only of a server on this machine."""
    with target.bare_engine.connect() as connection:
        folder = connection.exec_driver_sql(DATA_FOLDER[target.kind]).scalar()
    if folder and target.url.host in (None, *LOOPBACK) and os.access(folder, os.F_OK):
        return shutil.disk_usage(folder).free
    return None
