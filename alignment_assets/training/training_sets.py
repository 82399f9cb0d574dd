"""Variations on labelled batches, so that the scorer meets more kinds of data than anyone has labelled."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from alignment_assets.matching.items import SOCIAL, Item
from alignment_assets.training.augmentation import bystander, copied, on_one_day, trailing, translated, with_twins
from alignment_assets.training.labelled import Labelled, items_of
from resources.settings import Settings

LARGEST = 15_000  # sources in a lesson
type Lesson = tuple[float, list[Item]]  # its weight, and the items to align


def lessons_of(batches: Sequence[Labelled], settings: Settings) -> Iterator[Lesson]:
    """Each batch weighs the same. Replies have a lesson of their own, as their thread's label says little of them."""
    chance = Random(0)
    mixed = []
    for batch in batches:
        ids = {source.source_id for source in batch.sources}
        everything = items_of(batch, settings)
        items = [item for item in everything if item.parent_source_id not in ids]
        if len(items) < 0.9 * len(everything):
            # Those that name something show how loosely the posts of a large event hang together.
            posts = [item for item in everything if item.source_type in SOCIAL and (item.entities or item.hashtags)]
            posts = _some(posts, 3000, chance)
            yield from [(1.5, posts), (1, with_twins(posts, chance))]
        yield from _variations(items, chance)
        chosen = {item.source_id for item in _some(items, 700, chance)}
        long = [source for source in batch.sources if source.source_id in chosen and len(source.tweet_topic) > 300]
        terse = [replace(s, tweet_topic=s.tweet_topic[:250].partition("\n")[0], own_length=None) for s in long]
        headlines = items_of(replace(batch, sources=terse), settings)
        yield from [(1, headlines), (0.5, on_one_day(headlines))]
        mixed += _some(items, 4000, chance)
    yield from _mixtures(mixed, len(batches), chance)


def _mixtures(mixed: list[Item], batches: int, chance: Random) -> Iterator[Lesson]:
    yield 3 * (batches - 1), mixed
    # An undated source has all of history to be confused with.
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
        for told in (_some(articles, size, chance), _some(posts, size, chance)):
            yield batches / 15, told + [bystander(chance.choice(remarks), item, chance) for item in told]


def _variations(items: list[Item], chance: Random) -> Iterator[Lesson]:
    yield 8, _some(items, LARGEST, chance)
    yield 1.5, trailing(_some(items, min(len(items) // 3, 2000), chance), chance)
    for size in (6, 10, 10, 15, 25, 60):
        yield 0.17, trailing(_some(items, size, chance), chance)
    yield 0.2, [replace(item, published_at=None) for item in _some(items, 500, chance)]
    yield 0.7, [replace(i, published_at=None) if chance.random() < 0.3 else i for i in _some(items, 1000, chance)]
    yield 1, [copy for item in _some(items, 700, chance) for copy in copied(item, chance)]
    yield 0.2, on_one_day(_some(items, 500, chance))
    yield 1.5, with_twins(_some(items, 3000, chance), chance)
    if sum(item.language == "zh" for item in items) < len(items) / 10:
        yield 1, [translated(item, chance) if chance.random() < 0.45 else item for item in _some(items, 700, chance)]


def _some(items: list[Item], count: int, chance: Random) -> list[Item]:
    """About so many items. Both events and their sources are thinned, so that some sources still belong together."""
    if len(items) <= count:
        return items
    events = defaultdict(list)
    for item in items:
        events[item.label].append(item)
    chosen: list[Item] = []
    for group in chance.sample(list(events.values()), len(events)):
        share = len(group) * count / len(items)
        if len(chosen) < count or share > 20:
            chosen += chance.sample(group, min(len(group), max(round(share), chance.randint(1, 8))))
    return chosen
