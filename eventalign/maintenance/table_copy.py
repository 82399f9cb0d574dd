"""Copying every table from one database into another, of any kind, and verifying the copy."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypedDict

import orjson
import sqlalchemy as sa

from resources.errors import UserError
from resources.mysql.columns import metadata
from resources.mysql.database import UNPUBLISHED, Database, Row, insert
from resources.mysql.migrations import VERSION_TABLE, upgrade
from resources.mysql.schema import T_Store
from resources.progress import progress
from resources.stamps import stamp

TABLES = [table for table in metadata.sorted_tables if table is not T_Store]
CHUNK = 2000


class Count(TypedDict):
    rows: int


class Digest(Count):
    """A table's number of rows, and a hash of them that does not depend on their order or on the database."""

    hash: str


type Digests = dict[str, Digest]  # by table


class Origin(NamedTuple):
    """What a target is filled from. An interrupted copy is resumed only from the same name and version."""

    name: str
    version: object

    @property
    def stamps(self) -> tuple[str, str]:
        return stamp(self.name)[:16], stamp(self.version)[:16]


def address(db: Database) -> str:
    """A database's URL without its password, which may be among its options too."""
    return db.url.set(drivername=db.kind, query={}).render_as_string(hide_password=True)


@contextmanager
def claimed(target: Database, origin: Origin) -> Iterator[bool]:
    """Close the target to other commands until it is published. Yields whether an interrupted copy is resumed."""
    with target.lock("transfer", wait=False) as alone:
        if not alone:
            raise UserError(f"Another command is filling {address(target)}.")
        filling = _copy_marker(target) or ""
        name, version = origin.stamps
        if not filling.startswith(name):
            require_empty(target)
        upgrade(target.bare_engine, lambda: target.lock("schema"))
        with target.bare_engine.begin() as connection:
            connection.execute(T_Store.update().values(filling=name + version, closed=UNPUBLISHED))
            if filling.startswith(name) and filling != name + version:
                for table in TABLES:
                    connection.execute(table.delete())
        yield filling == name + version


def is_partial_copy(target: Database, origin: Origin) -> bool:
    return _copy_marker(target) == "".join(origin.stamps)


def publish(connection: sa.Connection) -> None:
    """Open a filled database to other commands."""
    connection.execute(T_Store.update().values(filling=None, closed=None))


def require_empty(target: Database) -> None:
    if _copy_marker(target):
        raise UserError(f"{address(target)} holds an unfinished copy of something else. Choose an empty database.")
    with target.bare_engine.connect() as connection:
        for name in sorted(set(sa.inspect(connection).get_table_names()) - {VERSION_TABLE, T_Store.name}):
            if connection.scalar(sa.select(1).select_from(sa.table(name)).limit(1)):
                raise UserError(f"{address(target)} already holds data, in {name}. Choose an empty database.")


def copy_tables(source: sa.Connection, target: Database) -> Digests:
    """Fill a claimed target, read it back, and return each table's number of rows and hash."""
    digests = {}
    for table in TABLES:
        with target.bare_engine.begin() as connection:  # so a table is whole or empty
            kept = bool(connection.scalar(sa.select(1).select_from(table).limit(1)))
            digests[table] = _digest(_rows(source, table) if kept else _copy(source, target, connection, table))
        if table.autoincrement_column is not None and (mark := high_water_mark(source, table)):
            with target.bare_engine.begin() as connection:
                _raise_mark(connection, table, mark)
    with target.bare_engine.connect() as connection:
        for table, digest in digests.items():
            if (found := _digest(_rows(connection, table))) != digest:
                connection.rollback()
                connection.execute(table.delete())
                connection.commit()
                raise UserError(
                    f"{table.name} reads back differently from {address(target)} ({found['rows']:,} rows for "
                    f"{digest['rows']:,}), so nothing was published. Run the command again to copy it afresh."
                )
        # Keep the count of writes too, since other tables refer to it.
        state = source.execute(sa.select(*T_Store.c["writes", "reindexing", "topics_version"])).one()
        connection.execute(T_Store.update().values(state._asdict()))
        if target.kind == "postgresql":  # or its planner would think that the tables are empty
            connection.exec_driver_sql("ANALYZE")
        connection.commit()
    return {str(table.name): digest for table, digest in digests.items()}


def high_water_mark(connection: sa.Connection, table: sa.Table) -> int:
    """A number that no serial given out so far exceeds, those of deleted rows included."""
    if connection.dialect.name == "mysql":  # not information_schema, which may be a day old
        found = re.search(r"AUTO_INCREMENT=(\d+)", connection.exec_driver_sql(f"SHOW CREATE TABLE {table}").one()[1])
        return int(found[1]) - 1 if found else 0
    if connection.dialect.name == "postgresql":
        return connection.scalar(sa.select(sa.func.pg_sequence_last_value(_sequence(table)))) or 0
    return connection.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar() or 0


def _raise_mark(connection: sa.Connection, table: sa.Table, mark: int) -> None:
    if connection.dialect.name == "mysql":
        connection.exec_driver_sql(f"ALTER TABLE {table} AUTO_INCREMENT = {mark + 1}")
    elif connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.setval(_sequence(table), mark)))
    else:
        connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
        connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, mark))


def _sequence(table: sa.Table) -> sa.ColumnElement[Any]:
    (column,) = table.primary_key
    return sa.func.to_regclass(sa.func.pg_get_serial_sequence(f'"{table.name}"', column.name))


def _copy_marker(target: Database) -> str | None:
    with target.bare_engine.connect() as connection:
        known = sa.inspect(connection).has_table(T_Store.name)
        return connection.scalar(sa.select(T_Store.c.filling)) if known else None


def _rows(connection: sa.Connection, table: sa.Table) -> Iterator[Sequence[Row]]:
    """The table in chunks. JSON stays text, which keeps SQL's NULL apart from JSON's null."""
    columns = (sa.cast(column, sa.Text) if isinstance(column.type, sa.JSON) else column for column in table.c)
    with connection.execute(sa.select(*columns).execution_options(yield_per=CHUNK)) as result:
        yield from progress(result.partitions(), table.name)


def _copy(
    source: sa.Connection, target: Database, connection: sa.Connection, table: sa.Table
) -> Iterator[Sequence[Row]]:
    """Insert the source's chunks, and pass them on."""
    columns = (sa.Column(c.name, None if isinstance(c.type, sa.JSON) else c.type) for c in table.c)
    with_json_as_text, names = sa.Table(table.name, sa.MetaData(), *columns), table.c.keys()
    for rows in _rows(source, table):
        values = [dict(zip(names, row, strict=True)) for row in rows]
        if excess := next(filter(None, map(target.too_large, values)), None):
            raise UserError(f"A row of {table.name} cannot be copied: {excess}. Raise that, and run this again.")
        try:
            insert(connection, with_json_as_text, values)
        except (sa.exc.DataError, sa.exc.IntegrityError) as error:
            raise UserError(f"The target refuses a row of {table.name}: {error.orig}") from None
        yield rows


def _digest(chunks: Iterator[Sequence[Row]]) -> Digest:
    """The hashes of rows are added up, because databases sort text differently."""
    count = total = 0
    for rows in chunks:
        count += len(rows)
        for row in rows:
            encoded = orjson.dumps(tuple(row), default=bytes.hex)
            total += int.from_bytes(hashlib.blake2b(encoded, digest_size=16).digest())
    return {"rows": count, "hash": f"{total % 2**128:032x}"}
