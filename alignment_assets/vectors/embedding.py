"""A source's topic vector: a weighted sum of its tokens' vectors, with the language taken out."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice

import numpy as np
from scipy import sparse

from alignment_assets.fingerprint.model import Entity
from alignment_assets.vectors.counting import count_terms
from alignment_assets.vectors.distilled import token_vectors
from alignment_assets.vectors.rarity import frequencies_by_language
from resources.models.text import WordModel

TYPICAL_WORDS = 3000  # of each language, which stand for a typical text


def topic_words(words: str, entities: Iterable[Entity], relation: str | None) -> list[str]:
    """The words that say what happened.

    Places are left out, or everything that happens in one town would seem alike. A quote is about what it adds.
    """
    places = {word for entity in entities for word in entity.place_words}
    own = (words.partition("\n")[0] if relation == "quote" else words).split()
    return [word for word in own if word not in places] if places else own


def embed(model: WordModel, texts: Iterable[Sequence[str]]) -> np.ndarray:
    """A unit vector for each list of words, or zeros for an empty one. No text affects another's vector."""
    vectors = _weighted_sums(model, *count_terms(texts))
    axes = _language_axes(model)
    vectors -= vectors @ axes.T @ axes
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


@cache
def _language_axes(model: WordModel) -> np.ndarray:
    """The directions of typical English and typical Chinese. Left in, they outweigh the topic of any long text."""
    sums = []
    for language in ("en", "zh"):
        words, zipfs = zip(*islice(frequencies_by_language()[language].items(), TYPICAL_WORDS), strict=True)
        counts = np.log1p(300 * 10 ** (np.array([zipfs]) - 9))  # as they count in a text of 300 words
        sums.append(_weighted_sums(model, sparse.csr_array(counts), list(words)))
    return np.linalg.qr(np.vstack(sums).T).Q.T.astype(np.float32, order="C")


def _weighted_sums(model: WordModel, counts: sparse.csr_array, vocabulary: list[str]) -> np.ndarray:
    tokens = token_weights(model, counts, vocabulary)
    used = np.flatnonzero(np.bincount(tokens.indices))
    return tokens[:, used] @ token_vectors(model)[used]


def token_weights(model: WordModel, counts: sparse.csr_array, vocabulary: list[str]) -> sparse.csr_array:
    """Texts by tokens, from texts by words. The tokens of rare words weigh more."""
    pieces = model.pieces(vocabulary)
    pieces.data *= np.repeat(np.sqrt(model.rarity(pieces)), np.diff(pieces.indptr))
    return counts @ pieces
