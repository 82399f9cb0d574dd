"""Tables for the feeds that are polled."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0004"
down_revision = "0003"

Id = sa.String(32)
LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
Time = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

metadata = sa.MetaData()
sa.Table(
    "T_Feed",
    metadata,
    sa.Column("feed_id", Id, primary_key=True, autoincrement=False),
    sa.Column("url", LongText, nullable=False),
    sa.Column("full_text", sa.Boolean, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Feed_State",
    metadata,
    sa.Column("feed_id", Id, primary_key=True, autoincrement=False),
    sa.Column("title", LongText),
    sa.Column("etag", LongText),
    sa.Column("last_modified", LongText),
    sa.Column("polled_at", Time, nullable=False),
    sa.Column("retry_at", Time),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("problem", LongText),
    sa.Column("delivered", sa.Integer, nullable=False),
    sa.Column("delivered_at", Time),
    **UTF8,
)
sa.Table(
    "T_Feed_Item",
    metadata,
    sa.Column("item", Id, primary_key=True, autoincrement=False),
    sa.Column("version", Id, primary_key=True, autoincrement=False),
    sa.Column("has_page", sa.Boolean, nullable=False),
    sa.Column("page_tries", sa.Integer, nullable=False),
    **UTF8,
)


def upgrade() -> None:
    metadata.create_all(op.get_bind())
