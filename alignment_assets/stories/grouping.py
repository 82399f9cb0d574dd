"""Deciding which events form a story. It is clustering once more, of events and with another scorer, and no storage."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, islice
from pathlib import Path

import numpy as np

from alignment_assets.events.bindings import new_ids
from alignment_assets.matching.clustering import agglomerate
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import Scorer
from alignment_assets.matching.terms import describe
from alignment_assets.vectors.rarity import function_words
from resources.models.text import WordModel

STORY_SCORER = Path(__file__).with_name("scorer.json")
OUTLINE_WORDS = 60
OUTLINE_ENTITIES = 8
PHRASE_WORDS, BOILERPLATE_EVENTS = 5, 3


def outline(core: Item, event_id: str, story_id: str | None = None, *, pinned: bool = False) -> Item:
    """An event as one item: the opening of its core source.

    Events are to a story what sources are to an event, so `source_id` is the event's id and `event_id` the story's.
    """
    words = filterfalse(
        function_words().__contains__, core.words.split(maxsplit=3 * OUTLINE_WORDS)[: 3 * OUTLINE_WORDS]
    )
    return replace(
        core,
        source_id=event_id,
        event_id=story_id,
        pinned=pinned,
        words=" ".join(islice(words, OUTLINE_WORDS)),
        entities=core.entities[:OUTLINE_ENTITIES],
        links=[],
        pictures=[],
    )


def without_boilerplate(outlines: Sequence[Item]) -> list[Item]:
    """Drop the phrases that several events share word for word, or all reports from one site would seem a story."""
    texts = [one.words.split() for one in outlines]
    phrases = [list(zip(*(text[start:] for start in range(PHRASE_WORDS)), strict=False)) for text in texts]
    counts = Counter(chain.from_iterable(map(set, phrases)))
    common = {phrase for phrase, count in counts.items() if count >= BOILERPLATE_EVENTS}
    cleaned = []
    for one, text, own in zip(outlines, texts, phrases, strict=True):
        if not common.isdisjoint(own):
            shared = {at + step for at, phrase in enumerate(own) if phrase in common for step in range(PHRASE_WORDS)}
            one = replace(one, words=" ".join(word for at, word in enumerate(text) if at not in shared))
        cleaned.append(one)
    return cleaned


def group(outlines: Sequence[Item], free: set[str], model: WordModel, scorer: Scorer) -> np.ndarray:
    """A cluster number for each event. Those of one story stay together, unless they are among the `free` ids."""
    numbers: dict[str, int] = {}
    starts = (one.source_id if one.source_id in free else one.event_id or one.source_id for one in outlines)
    start = np.array([numbers.setdefault(key, len(numbers)) for key in starts])
    pinned = np.bincount(start, [bool(one.pinned) for one in outlines]) > 0
    outlines = without_boilerplate(outlines)
    description = describe(outlines, model)
    return agglomerate(description.profiles, description.graph, start, pinned, scorer).of_source


def story_ids(first_events: Sequence[str], taken: Callable[[list[str]], set[str]]) -> list[str]:
    """Unused ids for new stories, each made from the id of its first event."""
    return new_ids("s", [event_id[1:] for event_id in first_events], taken)
