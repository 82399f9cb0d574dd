"""Rebuilding Milvus from SQL and the archive. Events keep their ids."""

import numpy as np
import sqlalchemy as sa

from alignment_assets.vectors.pictures import represent_pictures
from alignment_assets.vectors.topics import NUMBERS, store_topics
from eventalign.maintenance.audit.stores import embedded_ids, owned_ids
from eventalign.search.indexing import forget_vectors, index_slice
from resources.errors import UserError
from resources.home import Home
from resources.milvus.spaces import SPACES, has_copies_in_sql
from resources.models.text import word_model
from resources.mysql.database import chunks, insert, rows_in
from resources.mysql.schema import T_Picture, T_Source, T_Stale_Vector, T_Store, T_Vector_Space
from resources.progress import progress
from resources.settings import Settings
from resources.stamps import stamp

Space = T_Vector_Space.c


def reindex(home: Home) -> dict[str, int]:
    """Rebuild every space, or finish the rebuilding that was interrupted. Returns each space's number of vectors."""
    with home.db.lock("reindex"):
        if not _can_resume(home):
            _start_over(home)
        outdated = _outdated(home)
        for space in outdated:
            _change_model(home, space)
        fill_gaps(home)
        # Allow searches before embedding anew: SQL marks pictures and passages without a vector as waiting.
        with home.db.write() as connection:
            connection.execute(T_Store.update().values(reindexing=None))
        _embed_pictures(home)
        while "passages" in outdated and index_slice(home.db, home.vectors, home.text_model):
            pass
    return {space: len(home.vectors.ids(space)) for space in sorted(SPACES)}


def disown_vectors(connection: sa.Connection, settings: Settings) -> None:
    """Make SQL forget its collections. Searches are refused from here until a reindex has finished."""
    connection.execute(T_Stale_Vector.delete())
    connection.execute(T_Vector_Space.update().values(prefix=""))
    connection.execute(T_Store.update().values(reindexing=_target(settings)))


def fill_gaps(home: Home) -> None:
    """Store the vectors that Milvus itself lacks, and drop those that belong to nothing."""
    derived = {number for (number,) in home.db.all(NUMBERS)}
    store_topics(home.db, home.vectors, home.text_model, derived - home.vectors.ids("topics"))
    for space in SPACES:
        present = home.vectors.ids(space)
        with home.db.write() as connection:
            strays = present - owned_ids(connection, space)
            insert(connection, T_Stale_Vector, ({"space": space, "id": number} for number in strays))
            missing = embedded_ids(connection, space) - present if has_copies_in_sql(space) else set()
        for chunk in progress(chunks(sorted(missing)), space.capitalize(), len(missing)):
            _store_copies(home, space, chunk)
    home.vectors.sweep()


def _store_copies(home: Home, space: str, numbers: list[int]) -> None:
    """Vectors that are slow to compute have a copy in SQL."""
    columns = SPACES[space].c
    query = sa.select(*columns["id", "source_id", "vector"]).where(columns.vector.is_not(None))
    with home.db.read() as connection:
        rows = rows_in(connection, query, columns.id, numbers)
    if rows:
        ids, source_ids, stored = zip(*rows, strict=True)
        vectors = np.array([np.frombuffer(vector, np.float16) for vector in stored], np.float32)
        home.vectors.upsert(space, _model(home, space), ids, source_ids, vectors)


def _embed_pictures(home: Home) -> None:
    waiting = sa.select(T_Source.c.batch).join(T_Picture, T_Picture.c.source_id == T_Source.c.source_id)
    for (batch,) in home.db.all(waiting.where(T_Picture.c.vector.is_(None)).distinct()):
        with home.db.lock(f"batch {batch}"):
            represent_pictures(home.db, home.archive, home.vectors, home.image_model, home.settings, batch)


def _can_resume(home: Home) -> bool:
    if home.db.scalar(sa.select(T_Store.c.reindexing)) != _target(home.settings):
        return False
    try:
        for space in SPACES:
            home.vectors.ids(space)
    except UserError:  # what had been rebuilt is lost again
        return False
    return True


def _start_over(home: Home) -> None:
    # Check that the models load and Milvus answers before anything is dropped.
    word_model(home.settings.text_model)
    if "pictures" in _outdated(home):
        home.image_model.encoder()
    if home.settings.milvus_uri:
        home.vectors.reach()
    home.vectors.close()
    with home.db.lock("milvus"):
        with home.db.write() as connection:
            connection.execute(T_Store.update().values(reindexing="dropping"))
        home.vectors.drop_all()
        with home.db.write() as connection:
            disown_vectors(connection, home.settings)


def _change_model(home: Home, space: str) -> None:
    """Delete SQL's copies before recording the new model, so that an interruption cannot mix two models' vectors."""
    if space == "passages":
        forget_vectors(home.db, home.vectors, home.text_model)
    renamed = T_Vector_Space.update().values(model=_model(home, space), prefix="")
    with home.db.write() as connection:
        if space == "pictures":
            connection.execute(T_Picture.update().values(vector=None))
        connection.execute(renamed.where(Space.space == space))


def _outdated(home: Home) -> list[str]:
    return [row.space for row in home.db.all(sa.select(T_Vector_Space)) if row.model != _model(home, row.space)]


def _model(home: Home, space: str) -> str:
    return home.image_model.name if space == "pictures" else home.settings.text_model


def _target(settings: Settings) -> str:
    """A stamp of the models and the server. An interrupted reindex resumes only if it is unchanged."""
    return stamp(settings.text_model, settings.image_model, settings.milvus_uri)
