"""A source's topic vector: a weighted sum of the text model's token embeddings, with the language taken out."""

import lzma
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from alignment_assets.fingerprint.model import Entity
from alignment_assets.vectors.counting import count_terms
from resources.models.text import WordModel

TYPICAL_WORDS = Path(__file__).with_name("data") / "typical_words.txt.xz"  # one line for each language
COMMON_TOKENS = 3000  # the token of this rank counts half. Commoner ones, such as "ed" and "ing", count less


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
    for axis in _language_axes(model):  # not as a matrix product, for which BLAS would start threads
        vectors -= np.outer(np.einsum("ij,j->i", vectors, axis), axis)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


@cache
def _language_axes(model: WordModel) -> np.ndarray:
    """The directions of typical English and typical Chinese. Left in, they outweigh the topic of any long text."""
    languages = [Counter(line.split()) for line in lzma.decompress(TYPICAL_WORDS.read_bytes()).decode().split("\n")]
    sums = [_weighted_sums(model, sparse.csr_array([[*words.values()]]), list(words)) for words in languages]
    return np.linalg.qr(np.vstack(sums).T).Q.T.astype(np.float32, order="C")


def _weighted_sums(model: WordModel, counts: sparse.csr_array, vocabulary: list[str]) -> np.ndarray:
    pieces = model.pieces(vocabulary)
    pieces.data *= np.repeat(np.sqrt(model.rarity(pieces)), np.diff(pieces.indptr))
    pieces.data *= pieces.indices / (pieces.indices + COMMON_TOKENS)
    return model.sum_embeddings(counts @ pieces)
