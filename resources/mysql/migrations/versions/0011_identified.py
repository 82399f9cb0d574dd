"""A column that says which readers last checked the ids of a revision's sources."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have added it.
    if "identified" not in {column["name"] for column in sa.inspect(op.get_bind()).get_columns("T_Revision")}:
        op.add_column("T_Revision", sa.Column("identified", sa.String(32)))
