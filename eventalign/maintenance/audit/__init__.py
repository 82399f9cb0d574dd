"""The audit: whether the archive, SQL and Milvus agree. It changes none of them."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import sqlalchemy as sa

from eventalign.maintenance.audit import paper_checks, sql_checks, stores
from resources.errors import describe
from resources.home import Home
from resources.mysql.columns import iso, now
from resources.mysql.database import Database, Query
from resources.mysql.schema import T_Batch, T_Event, T_File, T_Reject, T_Revision, T_Source, T_Stale_Vector

EXAMPLES = 10
COUNTED = {
    "revisions": sa.select(T_Revision),
    "files": sa.select(T_File).where(T_File.c.sha256.is_not(None)),
    "sources": sa.select(T_Source),
    "rejects": sa.select(T_Reject).where(T_Reject.c.current),
    "events": sa.select(T_Event).where(T_Event.c.size > 0),
}
# Work that is under way, or that was interrupted. It is no damage.
UNFINISHED = {
    "batches": sa.select(T_Batch).where(T_Batch.c.state.in_(("stable", "copied"))),
    "revisions": sa.select(T_Revision).where(~T_Revision.c.aligned),
    "events": sa.select(T_Event).where(T_Event.c.stale),
    "vectors": sa.select(T_Stale_Vector),
}


@dataclass
class Audit:
    at: str | None = field(default_factory=lambda: iso(now()))
    counts: dict[str, int] = field(default_factory=dict)
    unfinished: dict[str, int] = field(default_factory=dict)
    checks: dict[str, list[str]] = field(default_factory=dict)  # each check's offending rows or files
    error: str | None = None

    @property
    def damage(self) -> dict[str, list[str]]:
        return {name: found for name, found in self.checks.items() if found}

    @property
    def status(self) -> str:
        return "error" if self.error else "failed" if self.damage else "passed"

    def report(self) -> dict[str, object]:
        checks = {name: {"problems": len(found), "examples": found[:EXAMPLES]} for name, found in self.checks.items()}
        return {"status": self.status} | vars(self) | {"checks": checks}


def audit(home: Home) -> Audit:
    found, of_stores = Audit(), dict[str, list[str]]()
    try:
        # Both parts mostly wait, for the database and for Milvus, so they run side by side, each on a snapshot.
        with home.db.read() as connection, ThreadPoolExecutor(1) as thread:
            of_sql = thread.submit(_check_sql, home.db, found)
            of_stores.update(stores.archive_problems(home, connection))
            of_stores.update(stores.vector_problems(home, connection))
            of_sql.result()
    except Exception as error:
        if not (known := describe(error)):
            raise
        found.error = known[0]
    found.checks |= of_stores
    return found


def _check_sql(db: Database, found: Audit) -> None:
    with db.read() as connection:
        found.counts, found.unfinished = _count(connection, COUNTED), _count(connection, UNFINISHED)
        found.checks.update(sql_checks.problems(connection))
        found.checks.update(paper_checks.problems(connection))


def _count(connection: sa.Connection, queries: Mapping[str, Query]) -> dict[str, int]:
    return {
        name: connection.execute(query.with_only_columns(sa.func.count(), maintain_column_froms=True)).scalar_one()
        for name, query in queries.items()
    }
