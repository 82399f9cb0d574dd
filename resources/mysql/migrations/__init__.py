"""Bringing a database's schema up to date. Alembic is slow to import, so it loads only when there is work."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

import sqlalchemy as sa

from resources.errors import UserError

FOLDER = Path(__file__).parent
VERSION_TABLE = "T_Version"  # Dagster's storage, which may share the database, uses Alembic's default name


def upgrade(engine: sa.Engine, lock: Callable[[], AbstractContextManager[object]]) -> None:
    head = max(path.name[:4] for path in FOLDER.glob("versions/[0-9]*.py"))
    if _version(engine) == head:
        return
    from alembic import command, config

    with lock():
        if _version(engine) > head:
            raise UserError("This database was written by a newer eventalign. Upgrade the package.")
        if engine.name == "sqlite":
            with engine.connect() as connection:
                connection.connection.execute("PRAGMA journal_mode=WAL")
        with engine.begin() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
            command.upgrade(settings, "head")


def _version(engine: sa.Engine) -> str:
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table(VERSION_TABLE):
            return ""
        return connection.scalar(sa.table(VERSION_TABLE, sa.column("version_num")).select()) or ""
