"""Columns for an event's heading, which fill in when they are first needed, and a table of the titles that people set.

Stories replace the column of related events.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0009"
down_revision = "0008"

LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
PLACE_KEYS = ("place_key", "region_key", "country_key")

metadata = sa.MetaData()
sa.Table(
    "T_Title",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=True),
    sa.Column("event_id", sa.String(32), nullable=False),
    sa.Column("language", sa.String(16), nullable=False),
    sa.Column("title", LongText, nullable=False),
    sa.Column("author", sa.String(255), nullable=False),
    sa.Column("at", sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql"), nullable=False),
    sqlite_autoincrement=True,
    mysql_charset="utf8mb4",
    mysql_collate="utf8mb4_bin",
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted run may have done a part.
    metadata.create_all(connection)
    present = {column["name"] for column in sa.inspect(connection).get_columns("T_Event")}
    indexes = {index["name"] for index in sa.inspect(connection).get_indexes("T_Event")}
    columns: list[sa.Column[Any]] = [
        sa.Column("title_en", LongText),
        sa.Column("title_zh", LongText),
        sa.Column("happened_on", sa.String(10)),
        sa.Column("place", sa.JSON),
        *(sa.Column(name, sa.String(100)) for name in PLACE_KEYS),
        sa.Column("cited", sa.JSON),
        sa.Column("heading_version", sa.Integer),
    ]
    for column in columns:
        if column.name not in present:
            op.add_column("T_Event", column)
    for name in (*PLACE_KEYS, "heading_version"):
        if f"ix_T_Event_{name}" not in indexes:
            op.create_index(f"ix_T_Event_{name}", "T_Event", [name])
    if "related" in present:
        op.drop_column("T_Event", "related")
    events = sa.table("T_Event", sa.column("size"), sa.column("heading_version"))
    connection.execute(events.update().where(events.c.size > 0).values(heading_version=0))
