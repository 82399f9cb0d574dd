"""Tables for watches, their alerts and the sending of those."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0008"
down_revision = "0007"

Id = sa.String(32)
Name = sa.String(255)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
Time = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

metadata = sa.MetaData()
sa.Table(
    "T_Watch",
    metadata,
    sa.Column("watch_id", Serial, primary_key=True, autoincrement=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("query", LongText, nullable=False),
    sa.Column("place", LongText),
    sa.Column("entity", LongText),
    sa.Column("language", LongText),
    sa.Column("min_size", sa.Integer, nullable=False),
    sa.Column("targets", sa.JSON, nullable=False),
    sa.Column("translations", sa.JSON, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("last_old_source", sa.BigInteger, nullable=False),
    sa.Column("checked", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Alert",
    metadata,
    sa.Column("alert_id", Serial, primary_key=True, autoincrement=True),
    sa.Column("watch_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("event_id", Id, nullable=False, index=True),
    sa.Column("source_id", Id, nullable=False, index=True),
    sa.Column("at", Time, nullable=False),
    sa.Column("reasons", sa.JSON, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Notification",
    metadata,
    sa.Column("alert_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("target", Name, primary_key=True, autoincrement=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("due_at", Time, index=True),
    sa.Column("sent_at", Time),
    sa.Column("problem", LongText),
    **UTF8,
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted run may have done a part.
    metadata.create_all(connection)
    for table in metadata.sorted_tables:
        for index in table.indexes:
            index.create(connection, checkfirst=True)
