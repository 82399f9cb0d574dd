"""The SQL database: snapshots to read, transactions that take turns to write, and locks that die with their holder."""

import threading
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import batched
from operator import itemgetter
from pathlib import Path
from typing import Any, cast

import orjson
import sqlalchemy as sa

from resources.errors import UnavailableError, UserError
from resources.files import file_lock
from resources.mysql import entity_schema, feed_schema, paper_schema, search_schema, story_schema, watch_schema  # noqa: F401 - this registers their tables
from resources.mysql.migrations import upgrade
from resources.mysql.schema import T_Store

type Row = sa.Row[*tuple[Any, ...]]
type Condition = sa.ColumnElement[bool]
type Query = sa.Select[*tuple[Any, ...]]

DRIVERS = {"sqlite": "sqlite", "mysql": "mysql+pymysql", "mariadb": "mysql+pymysql", "postgresql": "postgresql+psycopg"}
LOOPBACK = ("localhost", "127.0.0.1", "::1")
WAIT_SECONDS = 3600
JSON_CODECS: dict[str, Any] = {
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
}
UNPUBLISHED = "This database is being filled by `eventalign migrate` or `restore`. If that stopped, run it again."
# Turn off the server's timeouts: a connection may hold a lock for hours, or wait for a slow reader of an export.
MYSQL_NO_TIMEOUTS = "SET wait_timeout=2000000, net_write_timeout=2000000 /*!80000 , max_execution_time=0 */"
SESSION = {
    "sqlite": [f"PRAGMA busy_timeout={WAIT_SECONDS * 1000}", "PRAGMA cache_size=-65536", "PRAGMA secure_delete=FAST"],
    "mysql": [MYSQL_NO_TIMEOUTS, f"SET innodb_lock_wait_timeout={WAIT_SECONDS}, group_concat_max_len={2**31}"],
    "postgresql": ["SET idle_session_timeout=0", "SET idle_in_transaction_session_timeout=0", "COMMIT"],
}
TRY_LOCK = {
    "mysql": "SELECT GET_LOCK(CONCAT(SHA2(DATABASE(), 224), HEX(:key)), 0)",  # a name has 64 characters at most
    "postgresql": "SELECT pg_try_advisory_lock(:key)",
}


def parse_url(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        url = url.set(drivername=DRIVERS[url.get_backend_name()])
    except sa.exc.ArgumentError, KeyError, ValueError:
        url = None
    if url is None or not url.database:
        raise UserError(
            "A database URL looks like mysql://user:password@host/name, postgresql://... or sqlite:///file."
        )
    if (
        url.get_backend_name() == "mysql"
        and url.host in LOOPBACK
        and not any(key.startswith("ssl") for key in url.query)
    ):
        # Dagster connects anew for each operation, and setting up TLS takes ten times as long as the rest.
        return url.update_query_dict({"ssl_disabled": "true"})
    return url


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.kind = url.get_backend_name()
        self._locks: dict[sa.Connection, int] = {}  # the connections that hold locks, each with its thread

    @cached_property
    def bare_engine(self) -> sa.Engine:
        """An engine that neither upgrades the schema nor checks that the database is open to readers."""
        try:
            engine = sa.create_engine(
                self.url,
                pool_pre_ping=self.kind != "sqlite",
                max_overflow=-1,
                hide_parameters=True,
                **JSON_CODECS,
            )
        except ModuleNotFoundError:
            raise UserError("PostgreSQL needs the package's postgres extra.") from None

        @sa.event.listens_for(engine, "connect")
        def configure(connection: Any, _: object) -> None:
            for statement in SESSION[self.kind]:
                connection.cursor().execute(statement)

        if self.kind == "sqlite":  # whose driver begins no transaction for reads or for DDL
            sa.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
        return engine

    @cached_property
    def engine(self) -> sa.Engine:
        upgrade(self.bare_engine, lambda: self.lock("schema"))
        with self.bare_engine.connect() as connection:
            if connection.scalar(sa.select(T_Store.c.filling)):
                raise UserError(UNPUBLISHED)
        return self.bare_engine

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A consistent snapshot."""
        with self.engine.connect() as connection:
            if self.kind == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that no other writer overlaps. It must not be nested."""
        with self.engine.begin() as connection:
            connection.execute(T_Store.update().values(writes=T_Store.c.writes + 1))
            if closed := connection.scalar(sa.select(T_Store.c.closed)):
                raise UserError(closed)
            yield connection
            self._require_locks()

    def count_writes(self) -> int:
        """How many write transactions any process has committed. While it stays the same, nothing has changed."""
        return self.scalar(sa.select(T_Store.c.writes))

    def _require_locks(self) -> None:
        """Fail if a connection that held one of this thread's locks has closed: another process may have the lock."""
        for holder, thread in list(self._locks.items()):
            if thread == threading.get_ident():
                try:
                    holder.exec_driver_sql("SELECT 1")
                except sa.exc.SQLAlchemyError as error:
                    raise UnavailableError("The database failed: it closed a connection that held a lock.") from error

    @cached_property
    def packet_limit(self) -> int | None:
        """The most bytes that MySQL takes in one statement. It hangs up on a longer one."""
        if self.kind != "mysql":
            return None
        with self.bare_engine.connect() as connection:
            return connection.exec_driver_sql("SELECT @@max_allowed_packet").scalar_one()

    def too_large(self, row: Mapping[str, Any]) -> str | None:
        """Why the database would not take the row, if so."""
        if not self.packet_limit:
            return None
        spelled = orjson.dumps(row, default=bytes.hex)
        # Quotes and backslashes are escaped on the way, and the statement's own words need room too.
        size = len(spelled) + sum(map(spelled.count, b"\\'\"")) + 10_000
        if size <= self.packet_limit:
            return None
        return f"it takes {size / 2**20:.1f} MB, and MySQL's max_allowed_packet is {self.packet_limit / 2**20:.1f} MB"

    def all(self, query: Query) -> Sequence[Row]:
        with self.read() as connection:
            return connection.execute(query).all()

    def scalar(self, query: Query) -> Any:
        with self.read() as connection:
            return connection.scalar(query)

    def stream(self, query: Query) -> Iterator[Row]:
        with self.read() as connection:
            yield from connection.execute(query.execution_options(yield_per=2000))

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[bool]:
        """Hold a lock that all users of this database share. Without `wait`, yields False if another holds it."""
        key = zlib.crc32(name.encode(errors="replace"))
        if self.kind == "sqlite":
            with file_lock(Path(f"{self.url.database}.locks") / f"{key:08x}", wait=wait) as held:
                yield held
            return
        with self.bare_engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.detach()  # closing it then frees the lock
            while not (held := bool(connection.scalar(sa.text(TRY_LOCK[self.kind]), {"key": key}))) and wait:
                time.sleep(0.05)
            self._locks[connection] = threading.get_ident()
            try:
                yield held
            finally:
                del self._locks[connection]

    def close(self) -> None:
        if "bare_engine" in self.__dict__:
            self.bare_engine.dispose()


def chunks[T](items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    return map(list, batched(items, size, strict=False))


def rows_in(connection: sa.Connection, query: Query, column: Any, values: Iterable[Any]) -> list[Row]:
    """The query's rows whose column has one of any number of values."""
    query = query.where(column.in_(sa.bindparam("among", expanding=True)))
    return [row for chunk in chunks(values) for row in connection.execute(query, {"among": chunk}).all()]


def execute_in(connection: sa.Connection, statement: sa.Update | sa.Delete, column: Any, values: Iterable[Any]) -> None:
    statement = statement.where(column.in_(sa.bindparam("among", expanding=True)))
    for chunk in chunks(values):
        connection.execute(statement, {"among": chunk})


def insert(connection: sa.Connection, table: sa.Table, rows: Iterable[Mapping[str, Any]]) -> None:
    for chunk in chunks(rows):
        if connection.dialect.name == "sqlite":
            _insert_by_columns(connection, table, chunk)
        else:
            connection.execute(table.insert(), chunk)


def _insert_by_columns(connection: sa.Connection, table: sa.Table, rows: list[Mapping[str, Any]]) -> None:
    """SQLAlchemy prepares parameters row by row, which takes longer than SQLite takes to store them."""
    dialect, columns = connection.dialect, []
    statement = table.insert().compile(dialect=dialect, column_keys=[key for key in rows[0] if key in table.c])
    for key in statement.positiontup or ():
        column = table.c[key]
        values = (
            map(itemgetter(key), rows) if key in rows[0] else [cast(sa.ColumnDefault, column.default).arg] * len(rows)
        )
        process = column.type.dialect_impl(dialect).bind_processor(dialect)
        columns.append(map(process, values) if process else values)
    connection.exec_driver_sql(statement.string, list(zip(*columns, strict=True)))


def replace(connection: sa.Connection, column: sa.Column[Any], rows: Sequence[Mapping[str, Any]]) -> None:
    """Insert rows in place of those that have the same value in the column."""
    execute_in(connection, column.table.delete(), column, sorted({row[column.name] for row in rows}))
    insert(connection, column.table, rows)
