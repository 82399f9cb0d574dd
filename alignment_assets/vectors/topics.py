"""Each source's text vector, in Milvus."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from alignment_assets.fingerprint.derive import is_derived
from alignment_assets.matching.counting import count_terms, weighted
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel, word_model
from resources.mysql.database import Database, Query, Row, chunks, execute_in, rows_in
from resources.mysql.schema import T_Derived, T_Source
from resources.progress import progress

SPACE = "topics"
TOPICS_VERSION = "1"
DERIVED = T_Source.join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)


def topic_vectors(model_name: str, texts: Iterable[list[str]]) -> np.ndarray:
    """A vector for each list of words. It depends on the words and the model alone, never on the batch."""
    model = word_model(model_name)
    counts, vocabulary = count_terms(texts)
    pieces = model.pieces(vocabulary)
    return model.embed(weighted(counts, model.rarity(pieces)), pieces)


def represent_texts(db: Database, vectors: Vectors, text_model: TextModel, source_ids: Query) -> int:
    """Store the vectors that these sources lack, and return how many."""
    query = sa.select(T_Source.c.number).select_from(DERIVED).where(~T_Derived.c.in_milvus)
    numbers = sorted(number for (number,) in db.all(query.where(T_Source.c.source_id.in_(source_ids))))
    store_topics(db, vectors, text_model, numbers)
    return len(numbers)


def is_represented(db: Database, batch: str) -> bool:
    lacking = sa.select(T_Source.c.number).select_from(DERIVED).where(T_Source.c.batch == batch, ~T_Derived.c.in_milvus)
    return is_derived(db, batch) and not db.all(lacking.limit(1))


def store_topics(db: Database, vectors: Vectors, text_model: TextModel, numbers: list[int]) -> None:
    """While Milvus starts or stores one chunk, the next is embedded."""
    query = sa.select(T_Source.c.number, T_Source.c.source_id, T_Derived.c.words).select_from(DERIVED)
    model = text_model.name

    def store(rows: list[Row], topics: np.ndarray) -> None:
        ids = [row.source_id for row in rows]
        vectors.upsert(SPACE, model, [row.number for row in rows], ids, topics)
        with db.write() as connection:
            execute_in(connection, T_Derived.update().values(in_milvus=True), T_Derived.c.source_id, ids)

    if not numbers:
        return
    with ThreadPoolExecutor(1) as milvus:
        storing = milvus.submit(vectors.reach)
        for chunk in progress(chunks(numbers), "Embedding", len(numbers)):
            with db.read() as connection:
                rows = rows_in(connection, query, T_Source.c.number, chunk)
            topics = topic_vectors(model, (row.words.split() for row in rows))
            storing.result()
            storing = milvus.submit(store, rows, topics)
        storing.result()


def count_without_vector(db: Database, vectors: Vectors, source_ids: Query) -> int:
    """Asks Milvus itself."""
    query = sa.select(T_Source.c.number).where(T_Source.c.source_id.in_(source_ids))
    numbers = {number for (number,) in db.all(query)}
    return len(numbers - vectors.ids(SPACE, numbers))
