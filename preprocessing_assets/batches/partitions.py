"""Dagster's partitions, one for each batch. A partition's key is its batch's name wherever Dagster can store that."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

import dagster as dg
import sqlalchemy as sa

from resources.mysql.database import Database
from resources.mysql.schema import T_Batch
from resources.stamps import stamp

BATCHES = dg.DynamicPartitionsDefinition(name="batches")
_NAME = str(BATCHES.name)
_DIGEST_MARK = "%~"  # no escaped name has this
_BAD_CHARACTER = (1267, 1366, 3988)  # MySQL's errors for text that a column's character set lacks


def possible_keys(batch: str) -> tuple[str, str]:
    """The batch's name with what Dagster forbids escaped, and a spare key that no database confuses with another.

    On MySQL, Dagster compares only 64 characters of a key, without case or accents, and may refuse emoji.
    """
    escaped = re.sub(r"[\x00-\x1f%|,\[\]]|\.(?=\.\.)", lambda match: quote(match[0]).replace(".", "%2E"), batch)
    readable = re.sub(r"[^\w-]|[^\x00-\uffff]", "_", batch[:48])
    return escaped, f"{readable}{_DIGEST_MARK}{stamp(batch)[:12]}"


def batch_name(db: Database, key: str) -> str:
    if _DIGEST_MARK not in key:
        return unquote(key)
    return next((name for (name,) in db.all(sa.select(T_Batch.c.batch)) if possible_keys(name)[1] == key), key)


def sync_partitions(instance: dg.DagsterInstance, db: Database) -> dict[str, str]:
    """Make Dagster's partitions those of SQL, which outlives any one Dagster instance. Returns each batch's key."""
    known = set(instance.get_dynamic_partitions(_NAME))
    keys = {}
    for row in db.all(sa.select(*T_Batch.c["batch", "state", "accepted"]).order_by(T_Batch.c.changed_at)):
        key = next((key for key in possible_keys(row.batch) if key in known), None)
        if row.state == "removed" and key:
            instance.delete_dynamic_partition(_NAME, key)
        elif row.state != "removed" and row.accepted:
            keys[row.batch] = key or _add(instance, row.batch)
    return keys


@contextmanager
def unless_key_is_refused() -> Iterator[None]:
    """Carry on if the database has a key that it takes for this one, or cannot spell this one."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        if not isinstance(error, sa.exc.IntegrityError) and getattr(error.orig, "args", [0])[0] not in _BAD_CHARACTER:
            raise


def _add(instance: dg.DagsterInstance, batch: str) -> str:
    plain, spare = possible_keys(batch)
    with unless_key_is_refused():
        instance.add_dynamic_partitions(_NAME, [plain])
    if plain in instance.get_dynamic_partitions(_NAME):  # another process may have added it meanwhile
        return plain
    with unless_key_is_refused():
        instance.add_dynamic_partitions(_NAME, [spare])
    return spare
