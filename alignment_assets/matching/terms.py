"""Describing sources: the terms that each uses, and the ways in which shared terms are measured."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from alignment_assets.fingerprint.words import HAN
from alignment_assets.matching.graph import Graph, link_sources
from alignment_assets.matching.items import Item
from alignment_assets.matching.photos import photo_pairs
from alignment_assets.matching.profiles import CONTRASTED, GUESSES, MEASURES, TALLIES, Profiles
from alignment_assets.matching.threads import with_thread_context
from alignment_assets.matching.times import guessed_days, published_days, time_bins, told_days
from alignment_assets.vectors.counting import count_terms, weighted
from alignment_assets.vectors.embedding import embed, topic_words
from alignment_assets.vectors.rarity import function_words, rarity
from resources.models.text import WordModel
from resources.source_types import SOCIAL
from resources.threads import in_thread

LEAD_WORDS = 18  # the start of a text is also compared on its own
SHORT_TEXT_WORDS = 50  # shorter texts get term weights of their own
STEM_LETTERS = 5  # a word's start stands in for its stem, in any language
# A term's rarity in the language counts as much as its frequency in this many of the sources at hand.
PRIOR_SOURCES = 30


@dataclass(frozen=True)
class Description:
    profiles: Profiles  # one for each source
    graph: Graph
    terms: list[str]  # what the columns of words, leads and names stand for


def topics_of(items: Sequence[Item], model: WordModel) -> np.ndarray:
    """The vectors that Milvus has for these sources. Computing them again is quicker than reading them back."""
    return embed(model, (topic_words(item.words, item.entities, item.relation) for item in items))


def describe(items: Sequence[Item], model: WordModel, follows: np.ndarray | None = None) -> Description:
    """A profile for each item, in its thread's context if `follows` is given. Weights and links depend on all items."""
    topics = in_thread(topics_of, items, model)
    if follows is not None:
        items = with_thread_context(items, follows)
    texts = [item.words.split() for item in items]
    chinese = np.array([item.language == "zh" for item in items])
    genres = 4 * chinese + [
        2 * (item.source_type in SOCIAL) + (len(text) < SHORT_TEXT_WORDS)
        for item, text in zip(items, texts, strict=True)
    ]
    words, vocabulary = count_terms(texts)
    rare = rarity(vocabulary)
    word_weights = _weights(words, genres, rare) * np.sqrt(rare)
    word_block = weighted(words, word_weights)
    rarities = {
        word[:STEM_LETTERS]: value for word, value in zip(reversed(vocabulary), rare[::-1].tolist(), strict=True)
    }

    leads, lead_terms = count_terms(map(_lead, texts))
    names, named = count_terms(map(_names, items, texts, strict=True))
    places, place_terms = count_terms(map(_places, items))
    days, day_terms = count_terms(map(_days, items))
    published = published_days(items)
    # The topic leaves out places, or everything that happens in a town on one day would seem alike.
    is_topic = _is_topic_word(vocabulary, words, items)
    blocks: list[tuple[sparse.csr_array, dict[str, ArrayLike]]] = [
        (word_block, {"words": 1, "topic": is_topic * (rare / word_weights) ** 2}),
        (
            weighted(leads, _weights(leads, genres, np.array([rarities.get(term, 0.6) for term in lead_terms]))),
            {"lead": 1},
        ),
        (
            weighted(names, _weights(names, genres, np.full(len(named), 0.8))),
            {"names": 1, "actors": _is_actor(named, items)},
        ),
        (weighted(places, _weights(places, genres, np.full(len(place_terms), 0.8))), {"places": 1}),
        (weighted(days, np.ones(len(day_terms))), {"days": 1}),
        (time_bins(published), {"same days": 1}),
        (time_bins(published / 10), {"same weeks": 1}),
    ]
    measures = np.zeros((sum(block.shape[1] for block, _ in blocks), len(MEASURES)), np.float32)
    start = 0
    for block, factors in blocks:
        for measure, factor in factors.items():
            measures[start : start + block.shape[1], MEASURES.index(measure)] = factor
        start += block.shape[1]

    terms = sparse.hstack([block for block, _ in blocks], format="csr")
    labels, _ = count_terms([] if item.label is None else [item.label] for item in items)
    tallies = _tallies(items, texts, published)
    profiles = Profiles.of(terms, topics.result(), tallies, measures, labels)
    for name in CONTRASTED:
        profiles.tally(f"{name} with all")[:] = profiles.products_with_all(name)
    graph, profiles.tally("background")[:] = link_sources(profiles, photo_pairs(items))
    return Description(profiles, graph, vocabulary + lead_terms + named)


def name_terms(item: Item) -> list[str]:
    """A name counts whole and by its last part, since one text has "Ada Lovelace" where another has "Lovelace"."""
    names = [_without_region(entity.key) for entity in item.entities]
    last_parts = [name.rpartition("_")[2] for name in names if "_" in name]
    return [f"@{name}" for name in names + last_parts] + [f"#{tag}" for tag in item.hashtags] + item.links


def _without_region(key: str) -> str:
    """Drop a town's region, which its key has only if the text made that clear."""
    return key.partition("@")[0]


def _is_topic_word(vocabulary: list[str], words: sparse.csr_array, items: Sequence[Item]) -> np.ndarray:
    """For each word, whether most of the sources that use it mean something other than a place."""
    as_place = Counter(
        word for item in items for word in {word for entity in item.entities for word in entity.place_words}
    )
    return 2 * np.array([as_place[word] for word in vocabulary]) < np.bincount(words.indices)


def _is_actor(names: list[str], items: Sequence[Item]) -> list[bool]:
    """For each name, whether it says who or what rather than where or how many."""
    keys = {entity.key for item in items for entity in item.entities if entity.is_place}
    places = {f"@{part}" for key in map(_without_region, keys) for part in (key, key.rpartition("_")[2])}
    return [name not in places and not name.startswith("=") for name in names]


def _weights(counts: sparse.csr_array, genres: np.ndarray, rarity: np.ndarray) -> np.ndarray:
    """Inverse document frequency, smoothed toward what a term's rarity predicts.

    It is taken within the genres that use the term, or a few Chinese texts among many English ones would all look rare
    and alike.
    """
    sizes = np.bincount(genres)
    of_cell = np.repeat(sizes[genres], np.diff(counts.indptr))
    frequency = np.bincount(counts.indices, minlength=counts.shape[1])
    population = frequency / np.bincount(counts.indices, 1 / (of_cell + PRIOR_SOURCES), counts.shape[1])
    share = (frequency + PRIOR_SOURCES * np.exp(-7 * rarity)) / population
    return (0.1 - np.log(np.clip(share, 5e-4, 1))).astype(np.float32)


def _lead(text: list[str]) -> list[str]:
    """Chinese is cut into words with errors, most of all in names, so its characters and their pairs count too."""
    text = list(islice(filterfalse(function_words().__contains__, text), LEAD_WORDS))
    joined = "".join(text)
    lead = [word[:STEM_LETTERS] for word in text]
    if joined.isascii():
        return lead
    runs = HAN.findall(joined)
    pairs = [run[start : start + 2] for run in runs for start in range(len(run) - 1)]
    return [word for word in lead if not HAN.match(word)] + pairs + [character for run in runs for character in run]


def _names(item: Item, text: list[str]) -> list[str]:
    return name_terms(item) + [f"={word}" for word in filter(str.isdigit, text)]


def _places(item: Item) -> list[str]:
    """The first place named is most often the scene, so it counts more."""
    places = [entity for entity in item.entities if entity.is_place]
    return [key for place in places[:1] * 2 + places for key in (_without_region(place.key), *place.within)]


def _days(item: Item) -> list[str]:
    return item.dates[:1] * 2 + item.dates


def _tallies(items: Sequence[Item], texts: Sequence[list[str]], published: np.ndarray) -> np.ndarray:
    told = told_days(items, published)
    tallies: dict[str, ArrayLike] = {
        "size": np.ones(len(items)),
        "length": np.log1p([len(text) for text in texts]),
        "social": [item.source_type in SOCIAL for item in items],
        "chinese": [item.language == "zh" for item in items],
        "told_day_squared": np.nan_to_num(told) ** 2,
        **dict(zip(GUESSES, guessed_days(items, published), strict=True)),
        **{voice: [item.voice == voice for item in items] for voice in ("report", "chatter")},
        "sources": np.full(len(items), len(items)),
        # These are filled in later, since they are measured on the finished profiles.
        **dict.fromkeys(["background", *(f"{name} with all" for name in CONTRASTED)], np.zeros(len(items))),
    }
    for clock, days in (("published", published), ("told", told)):
        tallies |= {clock: ~np.isnan(days), f"{clock}_day": np.nan_to_num(days)}
    return np.column_stack([tallies[name] for name in TALLIES]).astype(np.float64)
