"""Columns and wider indexes with which events are filtered and counted without reading their sources."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import mysql

revision = "0014"
down_revision = "0013"

TIME = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
COLUMNS: dict[str, Any] = {
    "published_at": TIME,
    "source_type": sa.String(16),
    "language": sa.String(16),
    "joined_at": TIME,
}
EVENT = ["event_id", "size", "start"]
INDEXES = [  # the table, the index that goes, and the name and columns of the one that takes its place
    ("T_Event_Bind", "ix_T_Event_Bind_event_id", "ix_T_Event_Bind_members", ["event_id", *COLUMNS, "role"]),
    ("T_Event", "ix_T_Event_place", "ix_T_Event_totals", ["place_key", *EVENT, "end"]),
    ("T_Event", "ix_T_Event_end", "ix_T_Event_latest", ["end", *EVENT]),
]


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have done some of this.
    inspector = sa.inspect(op.get_bind())
    present = {column["name"] for column in inspector.get_columns("T_Event_Bind")}
    for name, kind in COLUMNS.items():
        if name not in present:
            op.add_column("T_Event_Bind", sa.Column(name, kind))
    _fill_columns()
    for table, old, new, columns in INDEXES:
        if not inspector.has_index(table, new):
            op.create_index(new, table, columns)
        if inspector.has_index(table, old):
            op.drop_index(old, table)
    if inspector.has_index("T_Event_Change", "ix_T_Event_Change_event_id"):  # nothing reads it any more
        op.drop_index("ix_T_Event_Change_event_id", "T_Event_Change")


def _fill_columns() -> None:
    bindings = sa.table("T_Event_Bind", *map(sa.column, ["source_id", *COLUMNS]))
    sources = sa.table("T_Source", *map(sa.column, ["source_id", "published_at", "source_type"]))
    derived = sa.table("T_Derived", *map(sa.column, ["source_id", "language"]))
    changes = sa.table("T_Bind_Change", *map(sa.column, ["source_id", "at", "from_event"]))
    queries = {
        "published_at": (sources, sa.select(sources.c.published_at)),
        "source_type": (sources, sa.select(sources.c.source_type)),
        "language": (derived, sa.select(derived.c.language)),
        "joined_at": (changes, sa.select(sa.func.max(changes.c.at)).where(changes.c.from_event.is_(None))),
    }
    values = {
        name: query.where(table.c.source_id == bindings.c.source_id).scalar_subquery()
        for name, (table, query) in queries.items()
    }
    op.execute(bindings.update().values(values))
