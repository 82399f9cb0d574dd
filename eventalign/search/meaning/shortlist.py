"""A closer look at a few sources whose passages wait: the transformer reads the likeliest part of each at once."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np

from alignment_assets.fingerprint.words import words
from alignment_assets.vectors.topics import topic_vectors
from eventalign.search.passages import TEXTS, Span, parts_of
from resources.home import Home
from resources.models.text import TextModel
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Source

SOURCES = 8  # each takes a twentieth of a second
MAX_PARTS = 100  # of one source, among which the likeliest is chosen


def likeliest_parts(home: Home, topic: np.ndarray, numbers: Collection[int]) -> Iterator[tuple[int, Span, np.ndarray]]:
    """Each source's number, the part that is nearest to the query's topic vector, and that part's own vector."""
    with home.db.read() as connection:
        sources = rows_in(connection, TEXTS, T_Source.c.number, numbers)
    for source in sources:
        if parts := list(islice(parts_of(source.tweet_topic, source.outline), MAX_PARTS)):
            topics = topic_vectors(home.text_model.name, (words(part.text) for part in parts))
            best = parts[np.einsum("ij,j->i", topics, topic).argmax()]
            yield source.number, best, _vector(home.text_model, best.text)


@lru_cache(maxsize=1024)
def _vector(model: TextModel, text: str) -> np.ndarray:
    """Kept, since the next page and the other kinds of hit ask for the same parts."""
    return model.transformer.encode([text])[0]
