"""PostgreSQL's index of events by their end gets the order of the list, in which undated events count as oldest."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":  # the other databases sort null first by themselves
        op.drop_index("ix_T_Event_latest", "T_Event")
        columns = sa.column("end", sa.DateTime).nulls_first(), "event_id", "size", "start"
        op.create_index("ix_T_Event_latest", "T_Event", columns)
