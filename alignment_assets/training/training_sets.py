"""Variations on labelled batches, so that the scorer meets more kinds of data than anyone has labelled."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from alignment_assets.matching.items import Item
from alignment_assets.training.augmentation import (
    in_other_genre,
    misdated,
    on_one_day,
    terse_pair,
    translated,
    undated,
    unrelated_post,
    with_boilerplate,
    with_copies,
    with_delays,
    with_lookalikes,
    with_old_lookalikes,
    with_recurrences,
    with_stock_photos,
)
from alignment_assets.training.labelled import Labelled, items_of
from resources.settings import Settings
from resources.source_types import SOCIAL

MAX_SET_SIZE = 8000
_SENTENCE = re.compile(r"[^\n。！？.!?]{25,200}")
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
            posts = sample_events(posts, 3000, rng)
            yield from [(1.5, posts), (1, with_lookalikes(posts, rng))]
        for variations in (_as_they_are, _with_other_times, _with_false_friends, _as_other_kinds):
            yield from variations(items, rng)
        yield from _shortened(batch, items, settings, rng)
        mixed += sample_events(items, 1500, rng)
    yield from _mixtures(mixed, len(batches), rng)


def _mixtures(mixed: list[Item], batches: int, rng: Random) -> Iterator[TrainingSet]:
    yield 2 * (batches - 1), mixed
    # Take the dates from some events: an undated source can be confused with events of any time.
    old = {item.label for item in mixed if item.label is None or Random(item.label).random() < 0.4}
    yield (
        2 * batches,
        [replace(item, published_at=None, delivery=None) if item.label in old else item for item in mixed],
    )
    articles = [item for item in mixed if item.label and item.source_type not in SOCIAL]
    posts = [item for item in mixed if item.label and item.source_type in SOCIAL and item.entities]
    remarks = [item for item in mixed if item.source_type in SOCIAL and not item.entities]
    for size in (10, 10, 25, 25, 60, 60, 200, 600) if remarks else ():
        for told in (sample_events(articles, size, rng), sample_events(posts, size, rng)):
            yield batches / 8, told + [unrelated_post(rng.choice(remarks), item, rng) for item in told]


def _as_they_are(items: list[Item], rng: Random) -> Iterator[TrainingSet]:
    yield 6, sample_events(items, MAX_SET_SIZE, rng)
    # A growing home holds only the first reports of its newest events.
    yield 1, items[: min(len(items) // 5, 2000)]
    yield 0.5, items[: len(items) // 25]
    yield 1.5, rng.sample(items, min(len(items) // 3, 1200))


def _with_other_times(items: list[Item], rng: Random) -> Iterator[TrainingSet]:
    yield 1.5, with_delays(sample_events(items, min(len(items) // 3, 2000), rng), rng)
    for size in (6, 10, 10, 15, 25, 60):
        yield 0.17, with_delays(sample_events(items, size, rng), rng)
    yield 0.4, [replace(item, published_at=None) for item in sample_events(items, 500, rng)]
    yield 0.3, [undated(item, rng) for item in sample_events(items, 500, rng)]
    yield 0.7, [undated(item, rng) if rng.random() < 0.3 else item for item in sample_events(items, 1000, rng)]


def _with_false_friends(items: list[Item], rng: Random) -> Iterator[TrainingSet]:
    """Copies, and sources that seem alike for other reasons than their event."""
    yield 1, [copy for item in sample_events(items, 700, rng) for copy in with_copies(item, rng)]
    yield 1, with_recurrences(sample_events([item for item in items if item.source_type not in SOCIAL], 700, rng), rng)
    yield 0.4, with_stock_photos(sample_events(items, 300, rng), rng)
    yield 0.1, with_stock_photos(sample_events(items, 12, rng), rng)
    yield 0.7, [misdated(item, rng) if rng.random() < 0.15 else item for item in sample_events(items, 700, rng)]
    placed = [item for item in _short_reports(items) if any(entity.is_place for entity in item.entities)]
    for size in (*[1] * 8, 2, 2, 3, 3, 5, 5, 10, 20, 50, 200):
        chosen = {item.label: item for item in rng.sample(placed, min(size, len(placed)))}
        others = [item for item in items if item.label not in chosen] or items
        yield 0.06, [terse for item in chosen.values() for terse in terse_pair(item, rng.choice(others), rng)]
    if items and items[0].published_at:
        yield from (
            (0.2, with_old_lookalikes(sample_events(items, size, rng), rng)) for size in (6, 6, 12, 30, 100, 500)
        )


def _as_other_kinds(items: list[Item], rng: Random) -> Iterator[TrainingSet]:
    if len(short := _short_reports(items)) > 150:
        yield 2, on_one_day([in_other_genre(item) for item in sample_events(short, 2000, rng)])
    yield 0.2, on_one_day(sample_events(items, 500, rng))
    yield 1.5, with_lookalikes(sample_events(items, 3000, rng), rng)
    english = sum(item.language == "zh" for item in items) < len(items) / 10
    if english:
        yield 1, [translated(item, rng) if rng.random() < 0.45 else item for item in sample_events(items, 700, rng)]
    # Some collectors follow just a few large events, and get no times.
    large = [label for label, size in Counter(item.label for item in items).items() if label and size >= 20]
    for count in (2, 4, 7) if len(large) >= 2 else ():
        kept = set(rng.sample(large, min(count, len(large))))
        few = sample_events(
            [replace(item, published_at=None, dates=[]) for item in items if item.label in kept], 700, rng
        )
        yield 0.6, [translated(item, rng) if english and rng.random() < 0.3 else item for item in few]


def _shortened(batch: Labelled, items: list[Item], settings: Settings, rng: Random) -> Iterator[TrainingSet]:
    """Articles as their headlines, and as single sentences, which tell of one event in many different words."""
    chosen = {item.source_id for item in sample_events(items, 700, rng)}
    long = [source for source in batch.sources if source.source_id in chosen and len(source.tweet_topic) > 300]
    terse = [replace(s, tweet_topic=s.tweet_topic[:250].partition("\n")[0], own_length=None) for s in long]
    headlines = items_of(replace(batch, sources=terse), settings)
    yield from [(1, headlines), (0.2, on_one_day(headlines))]
    sentences = [
        replace(source, tweet_topic=sentence, own_length=None, title=None)
        for source in long
        for sentence in _SENTENCE.findall(source.tweet_topic[:1500])[:5]
        if rng.random() < 0.5
    ]
    yield 1.5, items_of(replace(batch, sources=sentences), settings)
    if len(lone := list({item.label: item for item in headlines or items}.values())[:1000]) > 100:
        yield 2, on_one_day(with_boilerplate(lone, rng))


def _short_reports(items: list[Item]) -> list[Item]:
    return [item for item in items if item.voice == "report" and item.words.count(" ") < 30]


def sample_events(items: list[Item], count: int, rng: Random) -> list[Item]:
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
