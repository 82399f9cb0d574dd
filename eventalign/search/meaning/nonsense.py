"""Telling words from random keys. A model gives any string a vector, and some texts are always near that."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
import rjieba

from alignment_assets.fingerprint.words import HAN, words
from alignment_assets.vectors.rarity import rarity
from resources.models.text import TextModel, WordModel

UNRELATED = 0.2  # the cosine that unrelated passages reach
DOUBTFUL = 0.5  # the cosine that unrelated passages reach with made-up words
NONSENSE = math.inf
LETTERS_PER_TOKEN = 3  # real words and names are cut into tokens of this length on average, random keys into shorter
SHORT = 3  # a Chinese query of more characters than this, with no word of two or more, is probably random
UNKNOWN = "龘"  # a character that models have no token for
LIKE_UNKNOWN = 0.75  # a vector with this cosine to that character's says nothing about its text


def lowest_cosine(text: str, model: WordModel, in_sources: Callable[[str], bool]) -> float:
    """How near a passage must be to count by meaning alone. The better known half of the text's letters decides."""
    asked = {word for word in words(text) if not word.isdigit()}

    def lowest_for(word: str) -> float:
        if not HAN.search(word):
            if _is_listed(word) or in_sources(word):
                return UNRELATED
            spellings = model.tokenize([word, word.title()])
            return DOUBTFUL if len(word) >= LETTERS_PER_TOKEN * min(map(len, spellings)) else NONSENSE
        if len(word) > 1 and (len(rjieba.cut(word, hmm=False)) == 1 or _is_listed(word) or in_sources(word)):
            return UNRELATED
        if not all(map(_is_listed, word)):
            return NONSENSE
        return UNRELATED if sum(map(len, asked)) <= SHORT else DOUBTFUL

    by_letter = sorted(cosine for word in asked for cosine in [lowest_for(word)] * len(word))
    return by_letter[(len(by_letter) - 1) // 2] if by_letter else NONSENSE


def vector_if_understood(text: str, model: TextModel) -> np.ndarray | None:
    """None for a text that the transformer makes nothing of. All of those get much the same vector."""
    (vector,) = model.transformer.encode([text])
    return vector if vector @ _unknown(model) < LIKE_UNKNOWN else None


def _is_listed(word: str) -> bool:
    return bool(rarity([word])[0] < 1)


@cache
def _unknown(model: TextModel) -> np.ndarray:
    return model.transformer.encode([UNKNOWN])[0]
