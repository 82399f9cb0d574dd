"""The weeks of each event, beside its recall keys, so that a common word can recall the events of one time."""

from collections import defaultdict
from datetime import datetime
from itertools import batched

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

events = sa.table("T_Event", sa.column("event_id"), sa.column("start", sa.DateTime), sa.column("end", sa.DateTime))
keys = sa.table("T_Event_Key", sa.column("event_id"), sa.column("first_week"), sa.column("last_week"))


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have done a part.
    connection = op.get_bind()
    inspector = sa.inspect(connection)
    present = {one["name"] for one in (*inspector.get_columns(keys.name), *inspector.get_indexes(keys.name))}
    for name in ("first_week", "last_week"):
        if name not in present:
            op.add_column(keys.name, sa.Column(name, sa.Integer))

    of_weeks = defaultdict(list)
    for event_id, start, end in connection.execute(sa.select(events).where(events.c.end.is_not(None))).all():
        of_weeks[_week(start), _week(end)].append(event_id)
    for (first, last), event_ids in of_weeks.items():
        update = keys.update().values(first_week=first, last_week=last)
        for chunk in batched(event_ids, 5000, strict=False):
            connection.execute(update.where(keys.c.event_id.in_(chunk)))

    if "ix_T_Event_Key_weeks" not in present:
        op.create_index("ix_T_Event_Key_weeks", keys.name, ["word", "last_week", "first_week"])
    if "ix_T_Event_Key_word" in present:
        op.drop_index("ix_T_Event_Key_word", keys.name)


def _week(time: datetime) -> int:
    return time.toordinal() // 7
