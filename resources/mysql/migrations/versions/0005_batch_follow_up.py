"""Columns for a batch's last run, its dismissal, and the source folder that a lone file is read under."""

import sqlalchemy as sa
from alembic import op

from resources.mysql.columns import Name, Time

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have added some.
    present = {column["name"] for column in sa.inspect(op.get_bind()).get_columns("T_Batch")}
    for name, kind in (("source_folder", Name), ("run_id", sa.String(36)), ("dismissed_at", Time())):
        if name not in present:
            op.add_column("T_Batch", sa.Column(name, kind))
