"""A column for the version of the topic vectors in Milvus. While it is empty, they are made again."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    # MySQL commits each statement, so an interrupted run may have added it.
    if "topics_version" not in {column["name"] for column in sa.inspect(op.get_bind()).get_columns("T_Store")}:
        op.add_column("T_Store", sa.Column("topics_version", sa.String(16)))
