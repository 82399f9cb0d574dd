"""Tables for the names that are one entity: by a home's own evidence, by Wikidata, and by a person's word."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0007"
down_revision = "0006"

Id, Word, Key, Name = sa.String(32), sa.String(16), sa.String(100), sa.String(255)
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

metadata = sa.MetaData()
sa.Table(
    "T_Name_Link",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("entity_key", Key, primary_key=True, autoincrement=False, index=True),
    sa.Column("name_zh", Name, nullable=False),
    sa.Column("same_as", Key, nullable=False, index=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("kind", Word, nullable=False),
    sa.Column("evidence", Word, nullable=False),
    sa.Column("witness_id", Id, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Wikidata_Name",
    metadata,
    sa.Column("entity_key", Key, primary_key=True, autoincrement=False),
    sa.Column("qid", Word, primary_key=True, autoincrement=False, index=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("name_zh", Name),
    sa.Column("kind", Word, nullable=False),
    sa.Column("articles", sa.Integer, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Entity_Correction",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=True),
    sa.Column("entity_key", Key, nullable=False),
    sa.Column("own_name", Name, nullable=False),
    sa.Column("same_as", Key),
    sa.Column("name", Name, nullable=False),
    sa.Column("kind", Word, nullable=False),
    sa.Column("qid", Word),
    sa.Column("author", Name, nullable=False),
    sa.Column("at", sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql"), nullable=False),
    sa.Column("undone", sa.Boolean, nullable=False),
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
