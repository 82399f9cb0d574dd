"""The pipeline's own steps, on tables and vectors that are held in memory.

`align` comes here for what the steps do through SQL: many blocks with recall between them, shared ids, and briefs.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from threading import RLock

import numpy as np
import sqlalchemy as sa

from alignment_assets.events.aligning import BLOCK
from alignment_assets.events.revisions import align_batch
from alignment_assets.fingerprint.derive import derive_batch
from alignment_assets.stories.updating import update_stories
from alignment_assets.vectors.topics import represent_texts
from eventalign.frames.results import Placement, stored_placements
from preprocessing_assets import batches
from preprocessing_assets.sources.mapping import CHUNK, source_row, store_revision
from preprocessing_assets.sources.records import Source
from preprocessing_assets.wash.rounds import add_to_round
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.columns import metadata, now
from resources.mysql.database import JSON_CODECS, Database, chunks
from resources.mysql.schema import T_Revision, T_Store
from resources.settings import Settings

BATCH = "rows"


class MemoryDatabase(Database):
    """SQLite's memory belongs to one connection, so threads take turns with it."""

    def __init__(self) -> None:
        super().__init__(sa.URL.create("sqlite"))
        options = {"check_same_thread": False}
        self.bare_engine = sa.create_engine(self.url, poolclass=sa.StaticPool, connect_args=options, **JSON_CODECS)
        self._connection, self._turn = self.bare_engine.connect(), RLock()
        self._connection.exec_driver_sql("PRAGMA temp_store=MEMORY")
        metadata.create_all(self._connection)
        self._connection.execute(T_Store.insert().values(id=1, writes=0))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._turn:
            yield self._connection

    write = read

    def close(self) -> None:
        self._connection.close()
        super().close()


class MemoryVectors(Vectors):
    """One space, whose ids come in rising order."""

    def __init__(self, settings: Settings, db: Database) -> None:
        super().__init__(settings, db)
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []

    def reach(self, *, own: bool = False) -> None:
        """There is no server to wait for."""

    def sweep(self) -> None:
        """No source leaves once it has a vector."""

    def upsert(
        self, space: str, model: str, ids: Sequence[int], source_ids: Sequence[str], vectors: np.ndarray
    ) -> None:
        self._parts.append((np.array(ids), vectors))

    def nearest(
        self, space: str, model: str, queries: np.ndarray, limit: int, among: range
    ) -> list[list[tuple[int, float]]]:
        parts = [(ids, vectors, (ids >= among.start) & (ids < among.stop)) for ids, vectors in self._parts]
        ids = np.concatenate([ids[wanted] for ids, _, wanted in parts])
        cosines = np.hstack([queries @ vectors[wanted].T for _, vectors, wanted in parts])
        best = (np.argsort(-row, kind="stable")[:limit] for row in cosines)
        return [
            list(zip(ids[top].tolist(), row[top].tolist(), strict=True)) for row, top in zip(cosines, best, strict=True)
        ]


@contextmanager
def aligned_in_database(sources: Sequence[Source], settings: Settings) -> Iterator[tuple[Database, list[Placement]]]:
    """The tables as an ingest of these sources would leave them, and where each source belongs."""
    with closing(MemoryDatabase()) as db:
        vectors, text_model = MemoryVectors(settings, db), TextModel(settings.text_model)
        with db.write() as connection:
            connection.execute(T_Revision.insert().values(batch=BATCH, folder="", copied_at=now()))
            (revision,) = batches.revisions(db, BATCH)
            rows = (source_row(source, revision) for source in sources)
            store_revision(connection, settings, revision, lambda: chunks(rows, CHUNK), len(sources))
        add_to_round(db, BATCH, BATCH)
        derive_batch(db, settings, BATCH)
        if len(sources) > BLOCK:  # only a later block searches by topic
            represent_texts(db, vectors, text_model, batches.delivered(BATCH))
        align_batch(db, vectors, text_model, settings, BATCH)
        update_stories(db, text_model)
        yield db, stored_placements(db, BATCH, sources)
