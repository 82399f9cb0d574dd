"""Tables for ids that records share and for fingerprints that wait, and another try for videos."""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0002"
down_revision = "0001"

Id = sa.String(32)
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}
# With PyAV 19, the first release called every video damaged.
VIDEO_WARNING = re.compile(r"(?:^|; )[^;]* cannot be used: [^;]*'metadata_errors'\)")

metadata = sa.MetaData()
sa.Table(
    "T_Local_Id",
    metadata,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("place", Id, primary_key=True, autoincrement=False),
    sa.Column("file", sa.Text().with_variant(mysql.LONGTEXT(), "mysql"), nullable=False),
    sa.Column("claimed", Id, nullable=False),
    sa.Column("source_id", Id, nullable=False),
    sa.Column("digest", Id, nullable=False, index=True),
    sa.Index("ix_T_Local_Id_claimed", "claimed", "revision", "place", "source_id"),
    **UTF8,
)
sa.Table(
    "T_Outdated",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("cause", sa.String(16), primary_key=True, autoincrement=False),
    **UTF8,
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted run may have done a part.
    metadata.create_all(connection)
    for table in metadata.sorted_tables:
        for index in table.indexes:
            index.create(connection, checkfirst=True)
    sources = sa.table("T_Source", sa.column("source_id"), sa.column("warning"))
    media = sa.table("T_Media", sa.column("source_id"), sa.column("path"), sa.column("opened", sa.Boolean))
    pictures = sa.table("T_Picture", sa.column("source_id"), sa.column("path"))
    no_stills = ~sa.exists().where(pictures.c.source_id == media.c.source_id, pictures.c.path == media.c.path)
    warned = sources.select().where(sources.c.source_id.in_(sa.select(media.c.source_id)))
    for source_id, warning in connection.execute(warned.where(sources.c.warning.contains("metadata_errors"))).all():
        connection.execute(media.update().where(media.c.source_id == source_id, no_stills).values(opened=False))
        rest = VIDEO_WARNING.sub("", warning).removeprefix("; ") or None
        connection.execute(sources.update().where(sources.c.source_id == source_id).values(warning=rest))
