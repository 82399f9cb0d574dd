"""Generate the typical words of Chinese and English from wordfreq. docs/alignment.md has the command and the credit."""

import lzma
from itertools import islice

import numpy as np
from wordfreq import get_frequency_dict

from alignment_assets.vectors.embedding import TYPICAL_WORDS

VOCABULARY = 50_000
DRAWS = 8000
TEXT_LENGTH = 300  # words in the text that the sample stands for


def typical_words(language: str) -> list[str]:
    """Words drawn at even steps. Frequency counts by its logarithm, as a word's repetitions in a text do."""
    frequencies = get_frequency_dict(language)
    own_script = (word for word in frequencies if word.isalpha() and word.isascii() == (language == "en"))
    words = list(islice(own_script, VOCABULARY))
    weights = np.log1p([TEXT_LENGTH * frequencies[word] for word in words])
    counts = np.diff(np.round(np.cumsum(weights) / weights.sum() * DRAWS), prepend=0).astype(int)
    return np.repeat(words, counts).tolist()


if __name__ == "__main__":
    lines = (" ".join(typical_words(language)) for language in ("en", "zh"))
    TYPICAL_WORDS.write_bytes(lzma.compress("\n".join(lines).encode()))
