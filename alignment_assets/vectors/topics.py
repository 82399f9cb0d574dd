"""Each source's text vector, in Milvus."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sqlalchemy as sa

from alignment_assets.matching.counting import count_terms, weighted
from preprocessing_assets.batches import delivered
from resources.home import Home
from resources.models.text import word_model
from resources.mysql.database import Row, chunks, execute_in, rows_in
from resources.mysql.schema import T_Derived, T_Source
from resources.progress import progress

SPACE = "topics"
DERIVED = T_Source.join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)


def topic_vectors(model_name: str, texts: Iterable[list[str]]) -> np.ndarray:
    """A vector for each list of words. It depends on the words and the model alone, never on the batch."""
    model = word_model(model_name)
    counts, vocabulary = count_terms(texts)
    pieces = model.pieces(vocabulary)
    return model.embed(weighted(counts, model.rarity(pieces)), pieces)


def represent_texts(home: Home, batch: str) -> int:
    """Store the vectors that the batch's sources lack, and return how many."""
    query = sa.select(T_Source.c.number).select_from(DERIVED).where(~T_Derived.c.in_milvus)
    numbers = sorted(number for (number,) in home.db.all(query.where(T_Source.c.source_id.in_(delivered(batch)))))
    store_topics(home, numbers)
    return len(numbers)


def store_topics(home: Home, numbers: list[int]) -> None:
    """While Milvus starts or stores one chunk, the next is embedded."""
    query = sa.select(T_Source.c.number, T_Source.c.source_id, T_Derived.c.words).select_from(DERIVED)
    model = home.settings.text_model

    def store(rows: list[Row], vectors: np.ndarray) -> None:
        ids = [row.source_id for row in rows]
        home.vectors.upsert(SPACE, model, [row.number for row in rows], ids, vectors)
        with home.db.write() as connection:
            execute_in(connection, T_Derived.update().values(in_milvus=True), T_Derived.c.source_id, ids)

    if not numbers:
        return
    with ThreadPoolExecutor(1) as milvus:
        storing = milvus.submit(home.vectors.reach)
        for chunk in progress(chunks(numbers), "Embedding", len(numbers)):
            with home.db.read() as connection:
                rows = rows_in(connection, query, T_Source.c.number, chunk)
            vectors = topic_vectors(model, (row.words.split() for row in rows))
            storing.result()
            storing = milvus.submit(store, rows, vectors)
        storing.result()


def count_without_vector(home: Home, batch: str) -> int:
    """Asks Milvus itself."""
    query = sa.select(T_Source.c.number).where(T_Source.c.source_id.in_(delivered(batch)))
    numbers = {number for (number,) in home.db.all(query)}
    return len(numbers - home.vectors.ids(SPACE, numbers))
