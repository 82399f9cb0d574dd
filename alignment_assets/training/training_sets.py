"""Variations on labelled batches, so that the scorer meets more kinds of data than anyone has labelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from alignment_assets.matching.items import Item
from alignment_assets.training.augmentation import (
    on_one_day,
    translated,
    unrelated_post,
    with_copies,
    with_delays,
    with_lookalikes,
)
from alignment_assets.training.labelled import Labelled, items_of
from resources.settings import SOCIAL, Settings

MAX_SET_SIZE = 15_000
type TrainingSet = tuple[float, list[Item]]  # its weight, and the items to align


def training_sets(batches: Sequence[Labelled], settings: Settings) -> Iterator[TrainingSet]:
    """Each batch weighs the same. Replies get a set of their own, as their thread's label says little of them."""
    rng = Random(0)
    mixed = []
    for batch in batches:
        ids = {source.source_id for source in batch.sources}
        everything = items_of(batch, settings)
        items = [item for item in everything if item.parent_source_id not in ids]
        if len(items) < 0.9 * len(everything):
            # Replies with a name or hashtag teach how little the posts of a large event may share.
            posts = [item for item in everything if item.source_type in SOCIAL and (item.entities or item.hashtags)]
            posts = _sample(posts, 3000, rng)
            yield from [(1.5, posts), (1, with_lookalikes(posts, rng))]
        yield from _variations(items, rng)
        chosen = {item.source_id for item in _sample(items, 700, rng)}
        long = [source for source in batch.sources if source.source_id in chosen and len(source.tweet_topic) > 300]
        terse = [replace(s, tweet_topic=s.tweet_topic[:250].partition("\n")[0], own_length=None) for s in long]
        headlines = items_of(replace(batch, sources=terse), settings)
        yield from [(1, headlines), (0.5, on_one_day(headlines))]
        mixed += _sample(items, 4000, rng)
    yield from _mixtures(mixed, len(batches), rng)


def _mixtures(mixed: list[Item], batches: int, rng: Random) -> Iterator[TrainingSet]:
    yield 3 * (batches - 1), mixed
    # Take the dates from some events' articles: an undated source can be confused with events of any time.
    undated = {item.label for item in mixed if item.label is None or Random(item.label).random() < 0.3}
    yield (
        2 * batches,
        [
            replace(item, published_at=None) if item.label in undated and item.source_type not in SOCIAL else item
            for item in mixed
        ],
    )
    articles = [item for item in mixed if item.label and item.source_type not in SOCIAL]
    posts = [item for item in mixed if item.label and item.source_type in SOCIAL and item.entities]
    remarks = [item for item in mixed if item.source_type in SOCIAL and not item.entities]
    for size in (10, 10, 25, 25, 60, 60, 200, 600) if remarks else ():
        for told in (_sample(articles, size, rng), _sample(posts, size, rng)):
            yield batches / 15, told + [unrelated_post(rng.choice(remarks), item, rng) for item in told]


def _variations(items: list[Item], rng: Random) -> Iterator[TrainingSet]:
    yield 8, _sample(items, MAX_SET_SIZE, rng)
    yield 1.5, with_delays(_sample(items, min(len(items) // 3, 2000), rng), rng)
    for size in (6, 10, 10, 15, 25, 60):
        yield 0.17, with_delays(_sample(items, size, rng), rng)
    yield 0.2, [replace(item, published_at=None) for item in _sample(items, 500, rng)]
    yield 0.7, [replace(i, published_at=None) if rng.random() < 0.3 else i for i in _sample(items, 1000, rng)]
    yield 1, [copy for item in _sample(items, 700, rng) for copy in with_copies(item, rng)]
    yield 0.2, on_one_day(_sample(items, 500, rng))
    yield 1.5, with_lookalikes(_sample(items, 3000, rng), rng)
    if sum(item.language == "zh" for item in items) < len(items) / 10:
        yield 1, [translated(item, rng) if rng.random() < 0.45 else item for item in _sample(items, 700, rng)]


def _sample(items: list[Item], count: int, rng: Random) -> list[Item]:
    """About so many items. Both events and their sources are thinned, so that some sources still belong together."""
    if len(items) <= count:
        return items
    events = defaultdict(list)
    for item in items:
        events[item.label].append(item)
    chosen: list[Item] = []
    for group in rng.sample(list(events.values()), len(events)):
        share = len(group) * count / len(items)
        if len(chosen) < count or share > 20:
            chosen += rng.sample(group, min(len(group), max(round(share), rng.randint(1, 8))))
    return chosen
