"""A column that says how far each watch has read the large events that do not match it."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have added it.
    if "unmatched" not in {column["name"] for column in sa.inspect(op.get_bind()).get_columns("T_Watch")}:
        op.add_column("T_Watch", sa.Column("unmatched", sa.JSON))
