"""Indexes that spare the explorer's pages a pass over all events, and over all of their changes."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have made some of them.
    inspector = sa.inspect(op.get_bind())
    present = {index["name"] for table in ("T_Event", "T_Event_Change") for index in inspector.get_indexes(table)}
    if "ix_T_Event_place" not in present:
        op.create_index("ix_T_Event_place", "T_Event", ["place_key", "size", "event_id"])
    if "ix_T_Event_place_key" in present:
        op.drop_index("ix_T_Event_place_key", "T_Event")
    if "ix_T_Event_Change_event_id" not in present:
        op.create_index("ix_T_Event_Change_event_id", "T_Event_Change", ["event_id"])
