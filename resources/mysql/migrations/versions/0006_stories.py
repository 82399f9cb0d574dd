"""The tables of stories. They fill from T_Event_Change, which has a row for every event."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0006"
down_revision = "0005"

Id = sa.String(32)
Time = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

metadata = sa.MetaData()
sa.Table(
    "T_Story_Bind",
    metadata,
    sa.Column("event_id", Id, primary_key=True),
    sa.Column("story_id", Id, index=True),
    sa.Column("core_id", Id, nullable=False),
    sa.Column("pinned", sa.Boolean, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Story_Key",
    metadata,
    sa.Column("story_id", Id, primary_key=True),
    sa.Column("word", sa.BigInteger, primary_key=True, autoincrement=False, index=True),
    **UTF8,
)
sa.Table(
    "T_Story_Merge",
    metadata,
    sa.Column("story_id", Id, primary_key=True),
    sa.Column("merged_into", Id, nullable=False, index=True),
    **UTF8,
)
sa.Table("T_Story_Cursor", metadata, sa.Column("change", sa.BigInteger, primary_key=True, autoincrement=False), **UTF8)
sa.Table(
    "T_Story_Correction",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("author", sa.String(255), nullable=False),
    sa.Column("at", Time, nullable=False),
    sa.Column("undone_at", Time),
    sa.Column("story_id", Id, nullable=False),
    sa.Column("event_id", Id, nullable=False),
    sa.Column("before", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted run may have done a part.
    metadata.create_all(connection)
    for table in metadata.sorted_tables:
        for index in table.indexes:
            index.create(connection, checkfirst=True)
