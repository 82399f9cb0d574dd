"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

Id = sa.String(32)
Name = sa.String(255)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
LongText = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
Time = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
UTF8: dict[str, Any] = {"mysql_charset": "utf8mb4", "mysql_collate": "utf8mb4_bin"}

metadata = sa.MetaData()
sa.Table(
    "T_Alias",
    metadata,
    sa.Column("origin", sa.String(16), primary_key=True, autoincrement=False),
    sa.Column("alias", Name, primary_key=True, autoincrement=False),
    sa.Column("qid", sa.String(16), primary_key=True, autoincrement=False),
    sa.Column("name", LongText),
    sa.Column("kind", sa.String(16), nullable=False),
    **UTF8,
)
sa.Table(
    "T_Arxiv_Checkpoint",
    metadata,
    sa.Column("listing", Id, primary_key=True, autoincrement=False),
    sa.Column("since", Time, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Arxiv_Paper",
    metadata,
    sa.Column("versioned_id", Id, primary_key=True, autoincrement=False),
    sa.Column("batch", Name, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Arxiv_Turn",
    metadata,
    sa.Column("host", Name, primary_key=True, autoincrement=False),
    sa.Column("not_before", Time, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Attempt",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("batch", Name, nullable=False, index=True),
    sa.Column("started_at", Time, nullable=False),
    sa.Column("ended_at", Time),
    sa.Column("outcome", sa.String(16), nullable=False),
    sa.Column("reason", LongText),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Batch",
    metadata,
    sa.Column("batch", Name, primary_key=True, autoincrement=False),
    sa.Column("state", sa.String(16), nullable=False),
    sa.Column("reason", LongText),
    sa.Column("changed_at", Time, nullable=False),
    sa.Column("origin", LongText),
    sa.Column("seen", Id),
    sa.Column("accepted", Id),
    sa.Column("copied", Id),
    sa.Column("seen_at", Time),
    sa.Column("unchanged_scans", sa.Integer, nullable=False),
    sa.Column("round", Id),
    sa.Column("launches", sa.Integer, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Bind_Change",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("source_id", Id, nullable=False, index=True),
    sa.Column("at", Time, nullable=False),
    sa.Column("from_event", Id),
    sa.Column("to_event", Id),
    sa.Column("role", sa.String(16)),
    sa.Column("cause", Name, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Collection",
    metadata,
    sa.Column("name", Name, primary_key=True, autoincrement=False),
    sa.Column("created_at", Time, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Correction",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("kind", sa.String(16), nullable=False),
    sa.Column("author", Name, nullable=False),
    sa.Column("at", Time, nullable=False),
    sa.Column("undone_at", Time),
    sa.Column("event_ids", sa.JSON, nullable=False),
    sa.Column("before", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Delivery",
    metadata,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("source_id", Id, primary_key=True, autoincrement=False, index=True),
    sa.Column("content", Id, nullable=False),
    sa.Column("edited_at", Time),
    sa.Column("washed", sa.Boolean, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Derived",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("stamp", Id, nullable=False),
    sa.Column("language", sa.String(16), nullable=False),
    sa.Column("voice", sa.String(16), nullable=False),
    sa.Column("keywords", sa.JSON, nullable=False),
    sa.Column("dates", sa.JSON, nullable=False),
    sa.Column("entities", sa.JSON, nullable=False),
    sa.Column("hashtags", sa.JSON, nullable=False),
    sa.Column("words", LongText, nullable=False),
    sa.Column("in_milvus", sa.Boolean, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Document",
    metadata,
    sa.Column("document_id", Id, primary_key=True, autoincrement=False),
    sa.Column("collection", Name, nullable=False, index=True),
    sa.Column("filename", Name, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("batch", Name, nullable=False, index=True),
    sa.Column("source_id", Id, nullable=False, index=True),
    sa.Column("uploaded_at", Time, nullable=False),
    sa.Column("failure", LongText),
    **UTF8,
)
sa.Table(
    "T_Entity_Bind",
    metadata,
    sa.Column("entity_key", sa.String(100), primary_key=True, autoincrement=False),
    sa.Column("qid", sa.String(16)),
    sa.Column("name", Name, nullable=False),
    sa.Column("kind", sa.String(16), nullable=False),
    **UTF8,
)
sa.Table(
    "T_Event",
    metadata,
    sa.Column("event_id", Id, primary_key=True, autoincrement=False),
    sa.Column("merged_into", Id, index=True),
    sa.Column("title", LongText, nullable=False),
    sa.Column("core_id", Id),
    sa.Column("size", sa.Integer, nullable=False, index=True),
    sa.Column("start", Time),
    sa.Column("end", Time, index=True),
    sa.Column("places", sa.JSON, nullable=False),
    sa.Column("entities", sa.JSON, nullable=False),
    sa.Column("related", sa.JSON, nullable=False),
    sa.Column("stale", sa.Boolean, nullable=False, index=True),
    **UTF8,
)
sa.Table(
    "T_Event_Bind",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("event_id", Id, index=True),
    sa.Column("role", sa.String(16)),
    sa.Column("score", sa.Double),
    sa.Column("reason", Name, nullable=False),
    sa.Column("runner_up", Id),
    sa.Column("runner_up_score", sa.Double),
    sa.Column("duplicate_of", Id),
    sa.Column("pinned", sa.Boolean, nullable=False),
    sa.Column("stamp", Id, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Event_Change",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("event_id", Id, nullable=False),
    sa.Column("at", Time, nullable=False),
    sa.Column("change", sa.String(16), nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Event_Key",
    metadata,
    sa.Column("event_id", Id, primary_key=True, autoincrement=False),
    sa.Column("word", sa.BigInteger, primary_key=True, autoincrement=False, index=True),
    **UTF8,
)
sa.Table(
    "T_File",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    sa.Column("file", LongText, nullable=False),
    sa.Column("size", sa.BigInteger),
    sa.Column("sha256", sa.String(64)),
    sa.Column("declared", sa.JSON, nullable=False),
    sa.Column("fault", LongText),
    sa.Column("changed", sa.Boolean, nullable=False),
    sa.Column("records", sa.Integer, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Media",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("path", LongText, nullable=False),
    sa.Column("opened", sa.Boolean, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Mention",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("entity_key", sa.String(100), primary_key=True, autoincrement=False, index=True),
    **UTF8,
)
sa.Table(
    "T_Paper",
    metadata,
    sa.Column("paper_id", Name, primary_key=True, autoincrement=False),
    sa.Column("record", sa.BigInteger, nullable=False),
    sa.Column("year", sa.Integer),
    **UTF8,
)
sa.Table(
    "T_Paper_Change",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("record", sa.BigInteger, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Paper_Delivery",
    metadata,
    sa.Column("file_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("line", sa.Integer, nullable=False),
    sa.Column("record", sa.BigInteger, nullable=False, index=True),
    **UTF8,
)
sa.Table(
    "T_Paper_File",
    metadata,
    sa.Column("file_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("revision", sa.BigInteger, nullable=False, index=True),
    sa.Column("reader", Id, nullable=False),
    sa.Column("new", sa.Integer, nullable=False),
    sa.Column("updated", sa.Integer, nullable=False),
    sa.Column("duplicates", sa.Integer, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Paper_Link",
    metadata,
    sa.Column("record", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("paper_id", Name, nullable=False, index=True),
    **UTF8,
)
sa.Table(
    "T_Paper_Record",
    metadata,
    sa.Column("record", Serial, primary_key=True, autoincrement=True),
    sa.Column("identity", Name, nullable=False, index=True),
    sa.Column("content", Id, nullable=False),
    sa.Column("arxiv_id", Id, index=True),
    sa.Column("doi", Name, index=True),
    sa.Column("title_key", sa.BigInteger, nullable=False, index=True),
    sa.Column("title", LongText, nullable=False),
    sa.Column("authors", sa.JSON, nullable=False),
    sa.Column("abstract", LongText),
    sa.Column("categories", sa.JSON, nullable=False),
    sa.Column("year", sa.Integer),
    sa.Column("edited", Id),
    sa.Column("url", LongText),
    sa.Column("source_id", Id),
    sa.Column("venue", Name),
    sa.Column("track", Name),
    sa.Column("decision", LongText),
    sa.Column("submission", Name),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Passage",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("source_id", Id, nullable=False, index=True),
    sa.Column("start", sa.Integer, nullable=False),
    sa.Column("page", sa.Integer),
    sa.Column("section", Name, index=True),
    sa.Column("text", LongText, nullable=False),
    sa.Column("vector", sa.LargeBinary),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Picture",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("source_id", Id, nullable=False, index=True),
    sa.Column("path", LongText, nullable=False),
    sa.Column("frame", sa.Integer, nullable=False),
    sa.Column("phash", sa.String(16), nullable=False, index=True),
    sa.Column("vector", sa.LargeBinary),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Reject",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("batch", Name, nullable=False, index=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("file", LongText, nullable=False),
    sa.Column("line", sa.Integer),
    sa.Column("reason", LongText, nullable=False),
    sa.Column("current", sa.Boolean, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Revision",
    metadata,
    sa.Column("revision", Serial, primary_key=True, autoincrement=True),
    sa.Column("batch", Name, nullable=False, index=True),
    sa.Column("folder", LongText, nullable=False),
    sa.Column("copied_at", Time, nullable=False),
    sa.Column("mode", sa.String(16)),
    sa.Column("mapped", Id),
    sa.Column("aligned", sa.Boolean, nullable=False, index=True),
    sa.Column("read", sa.Integer, nullable=False),
    sa.Column("new", sa.Integer, nullable=False),
    sa.Column("updated", sa.Integer, nullable=False),
    sa.Column("duplicates", sa.Integer, nullable=False),
    sa.Column("rejects", sa.Integer, nullable=False),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Round",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=True),
    sa.Column("round", sa.String(64), nullable=False, unique=True),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Round_Item",
    metadata,
    sa.Column("position", Serial, primary_key=True, autoincrement=True),
    sa.Column("round_id", sa.BigInteger, nullable=False),
    sa.Column("source_id", Id, nullable=False),
    sa.Column("outcome", sa.String(16)),
    sa.UniqueConstraint("source_id", "round_id"),
    sa.Index("ix_T_Round_Item_round", "round_id", "outcome"),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Source",
    metadata,
    sa.Column("number", Serial, primary_key=True, autoincrement=True),
    sa.Column("source_id", Id, nullable=False, unique=True),
    sa.Column("source_type", sa.String(16), nullable=False),
    sa.Column("original_id", LongText, nullable=False),
    sa.Column("batch", Name, nullable=False, index=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("file", LongText, nullable=False),
    sa.Column("line", sa.Integer),
    sa.Column("content", Id, nullable=False),
    sa.Column("title", LongText),
    sa.Column("tweet_topic", LongText, nullable=False),
    sa.Column("own_length", sa.Integer),
    sa.Column("published_at", Time, index=True),
    sa.Column("url", LongText),
    sa.Column("author", LongText),
    sa.Column("parent_source_id", Id, index=True),
    sa.Column("relation", sa.String(16)),
    sa.Column("links", sa.JSON, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("warning", LongText),
    sqlite_autoincrement=True,
    **UTF8,
)
sa.Table(
    "T_Split",
    metadata,
    sa.Column("source_id", Id, primary_key=True, autoincrement=False),
    sa.Column("model", Id, nullable=False),
    sa.Column("passages", sa.Integer, nullable=False),
    sa.Column("embedded", sa.BigInteger, index=True),
    **UTF8,
)
sa.Table(
    "T_Stale_Vector",
    metadata,
    sa.Column("space", sa.String(16), primary_key=True, autoincrement=False),
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    **UTF8,
)
sa.Table(
    "T_Store",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("writes", sa.BigInteger, nullable=False),
    sa.Column("closed", LongText),
    sa.Column("filling", Id),
    sa.Column("reindexing", Id),
    **UTF8,
)
sa.Table(
    "T_Submission",
    metadata,
    sa.Column("paper_id", Name, primary_key=True, autoincrement=False),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("venue", Name, nullable=False),
    sa.Column("year", sa.Integer),
    sa.Column("track", Name),
    sa.Column("venue_key", Name, nullable=False, index=True),
    sa.Column("track_key", Name, nullable=False),
    sa.Column("outcome", sa.String(16), nullable=False),
    sa.Column("history", sa.JSON, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Vector_Space",
    metadata,
    sa.Column("space", sa.String(16), primary_key=True, autoincrement=False),
    sa.Column("model", LongText, nullable=False),
    sa.Column("prefix", Name, nullable=False),
    **UTF8,
)
sa.Table(
    "T_Wash_Cursor",
    metadata,
    sa.Column("round_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("last_source_id", Id),
    **UTF8,
)


def upgrade() -> None:
    connection = op.get_bind()
    # MySQL commits each statement, so an interrupted first run leaves a part of the schema behind.
    metadata.create_all(connection)
    for table in metadata.sorted_tables:
        for index in table.indexes:
            index.create(connection, checkfirst=True)
    store = metadata.tables["T_Store"]
    if not connection.execute(store.select()).first():
        connection.execute(store.insert().values(id=1, writes=0))
