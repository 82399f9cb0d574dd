"""What SQL knows of the vectors: the table that numbers each space's, and its copies of those that are slow to make."""

from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from resources.mysql.columns import metadata
from resources.mysql.database import Database, rows_in

SPACES = {table.info["space"]: table for table in metadata.tables.values() if table.info["space"]}


def copies_in_sql(db: Database, space: str, ids: Iterable[int]) -> dict[int, np.ndarray]:
    columns = SPACES[space].c
    if "vector" not in columns:
        return {}
    query = sa.select(*columns["id", "vector"]).where(columns.vector.is_not(None))
    with db.read() as connection:
        rows = rows_in(connection, query, columns.id, ids)
    return {number: np.frombuffer(vector, np.float16).astype(np.float32) for number, vector in rows}
