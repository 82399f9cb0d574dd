"""How common words are in the language at large, on the Zipf scale: the logarithm of uses per billion words."""

import lzma
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

WORD_FREQUENCIES = Path(__file__).with_name("data") / "word_frequencies.tsv.xz"
FUNCTION_WORD = 5.7  # "said" and 为什么 are commoner than this, and "police" is not
SMALL_NUMBER = 5.0


@cache
def frequencies_by_language() -> dict[str, dict[str, float]]:
    languages: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for line in lzma.decompress(WORD_FREQUENCIES.read_bytes()).decode().split("\n"):
        language, word, zipf = line.split("\t")
        languages[language][word] = float(zipf)
    return languages


@cache
def _frequencies() -> dict[str, float]:
    """Each word's frequency in the language where it is commonest."""
    merged = dict.fromkeys(map(str, range(100)), SMALL_NUMBER)
    for words in frequencies_by_language().values():
        merged |= {word: zipf for word, zipf in words.items() if zipf > merged.get(word, 0)}
    return merged


@cache
def function_words() -> frozenset[str]:
    return frozenset(word for word, zipf in _frequencies().items() if zipf > FUNCTION_WORD)


def rarity(words: Sequence[str]) -> np.ndarray:
    """From nearly 0 for "the" to 1 for a word that is too rare to be listed."""
    known = _frequencies()
    return np.clip((6.8 - np.array([known.get(word, 0) for word in words], np.float32)) / 3.6, 0.02, 1)
