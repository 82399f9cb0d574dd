"""Column types and a table factory that behave alike on SQLite, MySQL and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql
from sqlalchemy.ext.compiler import compiles

metadata = sa.MetaData()

Id = sa.String(32)
Name = sa.String(255)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")


@compiles(sa.JSON, "mysql")
def _json_as_text(*_: Any, **__: Any) -> str:
    """MySQL's own JSON type reorders keys, and gets the last digit of some numbers wrong."""
    return "LONGTEXT"


class Time(sa.TypeDecorator[datetime]):
    """An instant, stored in UTC."""

    impl = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def iso(time: datetime | None) -> str | None:
    """A time as exports spell it."""
    return time.isoformat(timespec="seconds").replace("+00:00", "Z") if time else None


def column(name: str, kind: Any, *, null: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=null, **options)


def key(name: str, kind: Any = Id, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False, **options)


def serial(name: str) -> sa.Column[int]:
    """A rising number that is never given out twice."""
    return sa.Column(name, Serial, primary_key=True, autoincrement=True)


def table(name: str, *parts: Any, of_source: bool = False, space: str | None = None) -> sa.Table:
    """A table. Rows `of_source` go when their source does; a row's key is also the id of its vector in `space`."""
    for part in parts:
        if isinstance(part, sa.Column):  # names become the keys of rows, and orjson refuses a subclass of str
            part.name = part.key = str(part.name)
    return sa.Table(
        name,
        metadata,
        *parts,
        info={"of_source": of_source, "space": space},
        sqlite_autoincrement=any(getattr(part, "autoincrement", None) is True for part in parts),
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",  # the default collation takes aB7 and Ab7 for one id
    )
