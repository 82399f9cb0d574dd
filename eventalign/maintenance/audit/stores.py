"""Checks of the archive and Milvus against a snapshot of SQL.

Neither is part of the snapshot, so a difference counts only if SQL still says the same once they have been read.
"""

import sqlalchemy as sa

from eventalign.maintenance.audit.sql_checks import SETTLED, Problems
from resources.errors import UserError
from resources.home import Home
from resources.milvus.spaces import SPACES
from resources.mysql.schema import (
    T_Batch,
    T_Derived,
    T_File,
    T_Media,
    T_Revision,
    T_Source,
    T_Stale_Vector,
    T_Store,
    T_Vector_Space,
)


def checksums(connection: sa.Connection) -> dict[str, str]:
    """The SHA-256 of each file that the archive must have."""
    files = sa.select(T_Revision.c.folder, T_File.c.file, T_File.c.sha256).where(T_File.c.sha256.is_not(None))
    files = files.join(T_Revision, T_Revision.c.revision == T_File.c.revision)
    known = {f"{folder}/{file}": sha256 for folder, file, sha256 in connection.execute(files)}
    # A picture that was taken out of a document is named after its checksum.
    media = (path.rpartition("/") for path in connection.scalars(sa.select(T_Media.c.path)))
    return {f"{folder}/{name}": name for folder, _, name in media if folder.endswith("/extracted")} | known


def archive_problems(home: Home, connection: sa.Connection) -> Problems:
    damaged = {path for path, sha256 in checksums(connection).items() if home.archive.sha256(path) != sha256}
    if damaged:
        with home.db.read() as later:
            damaged &= checksums(later).keys()
    yield "archive_matches_checksums", sorted(damaged)
    # Report an empty database beside an archive that has batches: it would pass every other check.
    # Uploads do not count, since they are archived before they are entered in SQL.
    archived = [folder for folder in home.archive.folders() if not folder.startswith("upload-")]
    yield "database_knows_the_archive", [] if home.db.all(sa.select(T_Batch).limit(1)) else archived


def embedded_ids(connection: sa.Connection, space: str) -> set[int]:
    """The rows whose vectors Milvus must have."""
    if space == "topics":
        derived = sa.select(T_Source.c.number).join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
        return set(connection.scalars(derived.where(T_Derived.c.in_milvus | SETTLED)))
    columns = SPACES[space].c
    return set(connection.scalars(sa.select(columns.id).where(columns.vector.is_not(None))))


def vector_problems(home: Home, connection: sa.Connection) -> Problems:
    if connection.scalar(sa.select(T_Store.c.reindexing)):
        yield "reindex_is_finished", ["It is still running, or was interrupted."]
        return
    created = set(connection.scalars(sa.select(T_Vector_Space.c.space)))
    for space in SPACES:
        try:
            present = home.vectors.ids(space) if space in created else set()
        except UserError as lost:
            yield "vector_spaces_exist", [str(lost)]
            return
        missing, strays = embedded_ids(connection, space) - present, present - owned_ids(connection, space)
        if missing or strays:
            with home.db.read() as later:
                missing, strays = missing & embedded_ids(later, space), strays - owned_ids(later, space)
        yield f"{space}_vectors_exist", [str(number) for number in sorted(missing)]
        yield f"{space}_vectors_have_owners", [str(number) for number in sorted(strays)]


def owned_ids(connection: sa.Connection, space: str) -> set[int]:
    """The rows that may have a vector, and the vectors that the next sweep will drop."""
    stale = sa.select(T_Stale_Vector.c.id).where(T_Stale_Vector.c.space == space)
    return set(connection.scalars(sa.union_all(sa.select(*SPACES[space].primary_key), stale)))
