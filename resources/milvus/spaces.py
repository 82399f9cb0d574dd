"""What SQL knows of the vectors: the table that numbers each space's, and its copies of those that are slow to make."""

from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from resources.mysql.columns import metadata
from resources.mysql.database import Database, Query, rows_in

SPACES = {table.info["space"]: table for table in metadata.tables.values() if table.info["space"]}


def list_ids(db: Database, space: str, only: Query | None) -> list[int]:
    """These ids, or those of all of the space's rows, whether or not they have a vector yet."""
    return sorted(number for (number,) in db.all(sa.select(*SPACES[space].primary_key) if only is None else only))


def has_copies_in_sql(space: str) -> bool:
    return "vector" in SPACES[space].c


def copies_in_sql(db: Database, space: str, ids: Iterable[int]) -> dict[int, np.ndarray]:
    if not has_copies_in_sql(space):
        return {}
    columns = SPACES[space].c
    query = sa.select(*columns["id", "vector"]).where(columns.vector.is_not(None))
    with db.read() as connection:
        rows = rows_in(connection, query, columns.id, ids)
    return {number: np.frombuffer(vector, np.float16) for number, vector in rows}
