"""Storing each source's topic vector in Milvus."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from alignment_assets.fingerprint.derive import is_derived
from alignment_assets.fingerprint.model import Entity
from alignment_assets.vectors.embedding import embed, topic_words
from resources.milvus.vectors import UPSERT, Vectors
from resources.models.text import TextModel, word_model
from resources.mysql.database import Database, Query, Row, chunks, execute_in, rows_in
from resources.mysql.schema import T_Derived, T_Source, T_Store
from resources.progress import progress

SPACE = "topics"
TOPICS_VERSION = "3"  # raise it when embedding.py or its data change, so that stored vectors are made again
DERIVED = T_Source.join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
NUMBERS = sa.select(T_Source.c.number).select_from(DERIVED)


def topic_vectors(model_name: str, texts: Iterable[Sequence[str]]) -> np.ndarray:
    """A vector for each list of words, such as a query's. Compare it with stored ones only if `topics_are_current`."""
    return embed(word_model(model_name), texts)


def topics_are_current(db: Database) -> bool:
    """False while Milvus may hold vectors of an earlier version. The next `store_topics` replaces them all."""
    return db.scalar(sa.select(T_Store.c.topics_version)) == TOPICS_VERSION


def represent_texts(db: Database, vectors: Vectors, text_model: TextModel, source_ids: Query) -> int:
    """Store the vectors that these sources lack, and return how many."""
    lacking = NUMBERS.where(~T_Derived.c.in_milvus, T_Source.c.source_id.in_(source_ids))
    numbers = [number for (number,) in db.all(lacking)]
    store_topics(db, vectors, text_model, numbers)
    return len(numbers)


def is_represented(db: Database, batch: str) -> bool:
    lacking = NUMBERS.where(T_Source.c.batch == batch, ~T_Derived.c.in_milvus)
    return is_derived(db, batch) and not db.all(lacking.limit(1))


def store_topics(db: Database, vectors: Vectors, text_model: TextModel, numbers: Iterable[int] = ()) -> None:
    """Store these sources' vectors, and replace all stored ones if those are of an earlier version."""
    current = topics_are_current(db)
    outdated = [] if current else [number for (number,) in db.all(NUMBERS.where(T_Derived.c.in_milvus))]
    if wanted := sorted({*numbers, *outdated}):
        _embed_and_store(db, vectors, text_model.name, wanted)
    if not current:
        with db.write() as connection:
            connection.execute(T_Store.update().values(topics_version=TOPICS_VERSION))


def _embed_and_store(db: Database, vectors: Vectors, model: str, numbers: list[int]) -> None:
    """The next chunk is embedded while Milvus starts or stores the last."""
    query = NUMBERS.add_columns(*T_Source.c["source_id", "relation"], *T_Derived.c["words", "entities"])

    def store(rows: list[Row], topics: np.ndarray) -> None:
        ids = [row.source_id for row in rows]
        vectors.upsert(SPACE, model, [row.number for row in rows], ids, topics)
        with db.write() as connection:
            execute_in(connection, T_Derived.update().values(in_milvus=True), T_Derived.c.source_id, ids)

    with ThreadPoolExecutor(1) as milvus:
        storing = milvus.submit(vectors.reach)
        for chunk in progress(chunks(numbers, UPSERT), "Embedding", len(numbers)):
            with db.read() as connection:
                rows = rows_in(connection, query, T_Source.c.number, chunk)
            texts = (topic_words(row.words, map(Entity.from_json, row.entities), row.relation) for row in rows)
            topics = topic_vectors(model, texts)
            storing.result()
            storing = milvus.submit(store, rows, topics)
        storing.result()


def count_without_vector(db: Database, vectors: Vectors, source_ids: Query) -> int:
    """Count by asking Milvus, not by the flag in SQL."""
    query = sa.select(T_Source.c.number).where(T_Source.c.source_id.in_(source_ids))
    numbers = {number for (number,) in db.all(query)}
    return len(numbers - vectors.ids(SPACE, numbers))
