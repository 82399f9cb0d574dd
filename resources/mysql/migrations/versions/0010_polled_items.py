"""Items are kept for each feed, with a stamp of their text and the time since which the feed has not listed them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0010"
down_revision = "0009"

metadata = sa.MetaData()
items = sa.Table(
    "T_Polled_Item",
    metadata,
    sa.Column("feed_id", sa.String(32), primary_key=True, autoincrement=False),
    sa.Column("item", sa.String(32), primary_key=True, autoincrement=False, index=True),
    sa.Column("version", sa.String(32), primary_key=True, autoincrement=False),
    sa.Column("text", sa.String(32)),
    sa.Column("page", sa.String(32)),
    sa.Column("has_page", sa.Boolean, nullable=False),
    sa.Column("page_tries", sa.Integer, nullable=False),
    sa.Column("unlisted_at", sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")),
    mysql_charset="utf8mb4",
    mysql_collate="utf8mb4_bin",
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted run may have done a part.
    metadata.create_all(connection)
    if not sa.inspect(connection).has_table("T_Feed_Item"):
        return
    # The old rows name no feed. Without validators, each feed is read whole at its next poll, and claims its items.
    states = sa.table("T_Feed_State", sa.column("etag"), sa.column("last_modified"))
    connection.execute(states.update().values(etag=None, last_modified=None))
    names = ["item", "version", "has_page", "page_tries"]
    old = sa.table("T_Feed_Item", *map(sa.column, names))
    rows = sa.select(old, sa.literal(""), sa.case((old.c.has_page, "")))
    connection.execute(items.delete())
    connection.execute(items.insert().from_select([*names, "feed_id", "page"], rows))
    op.drop_table("T_Feed_Item")
