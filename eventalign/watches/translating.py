"""Finding a word's counterparts in the other language, by the text model or else by a dictionary.

Search ranks whole texts by meaning, but an alert needs a yes or a no, and no threshold on that gives one:
"bridge collapse" is nearest to any text about a bridge.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from alignment_assets.fingerprint.lexicon import word_lists
from alignment_assets.fingerprint.words import HAN
from alignment_assets.vectors.embedding import embed
from alignment_assets.vectors.rarity import frequencies_by_language, function_words
from eventalign.watches.dictionary import look_up
from resources.models.text import TextModel

SHORTLIST = 40  # words that the quick vectors pick, for the transformer to judge
MIN_QUICK_COSINE = 0.45
MIN_COSINE = 0.85
MAX_TRANSLATIONS = 6


def translate(model: TextModel, text: str, words: Sequence[str]) -> list[str]:
    """The best first. For a text of several words, only what is nearer to all of it than to any one of them."""
    vocabulary, vectors = _vocabulary(model, "en" if HAN.search(text) else "zh")
    quick = vectors @ embed(model.words, [words])[0]
    shortlist = [vocabulary[i] for i in np.argsort(-quick)[:SHORTLIST] if quick[i] >= MIN_QUICK_COSINE]
    parts = words if len(words) > 1 else ()
    whole, *of_parts = model.transformer.encode([text, *parts]) @ model.transformer.encode(shortlist).T
    needed = np.max([np.full(len(shortlist), MIN_COSINE), *of_parts], axis=0)
    found = [shortlist[i] for i in np.argsort(-whole) if whole[i] >= needed[i]]
    # The model comes first, since the dictionary gives every sense of a word, such as 开除 (dismiss) for "fire".
    return (found or look_up(model, text))[:MAX_TRANSLATIONS]


@cache
def _vocabulary(model: TextModel, language: str) -> tuple[list[str], np.ndarray]:
    """Lone characters and words such as "said" are left out, since they are part of too many texts."""
    usable = HAN.fullmatch if language == "zh" else word_lists().ordinary.__contains__
    shortest = 2 if language == "zh" else 3
    words = [w for w in frequencies_by_language()[language] if len(w) >= shortest and usable(w)]
    words = [word for word in words if word not in function_words()]
    return words, embed(model.words, ([word] for word in words))
