"""Data augmentation: making labelled items look like other kinds of data, with labels that still hold."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random

from alignment_assets.fingerprint.model import Entity
from alignment_assets.fingerprint.words import words
from alignment_assets.matching.items import Item


def with_delays(items: list[Item], rng: Random) -> list[Item]:
    """Delay each item at random. Some collections give all reports of an event one date, which real ones lack."""
    return [
        replace(item, published_at=item.published_at and item.published_at + timedelta(days=rng.expovariate(1.5)))
        for item in items
    ]


def on_one_day(items: list[Item]) -> list[Item]:
    """Give all items one date, so that the scorer cannot rely on time alone."""
    return [replace(item, published_at=datetime(2020, 1, 1, tzinfo=UTC)) for item in items]


def unrelated_post(post: Item, article: Item, rng: Random) -> Item:
    """A post on something else, from the article's time, that happens to have one of its places or words."""
    places = [entity for entity in article.entities if entity.is_place][: rng.randint(0, 1)]
    shared = places[0].written if places else rng.sample(lead := article.words.split()[:12], min(len(lead), 1))
    return replace(
        post,
        words=" ".join([*shared, *post.words.split()[: rng.randint(4, 20)]]),
        entities=places,
        hashtags=[],
        published_at=article.published_at,
        dates=article.dates[: rng.randint(0, 1)],
        label=f"beside {article.source_id}",
    )


def with_copies(item: Item, rng: Random) -> list[Item]:
    """Some texts come again and again with small changes, as wire copies and the revisions of a page do."""
    count = int(40 ** rng.random() ** 2) if rng.random() < 0.15 else 0
    texts = (" ".join(word for word in item.words.split() if rng.random() < 0.93) for _ in range(count))
    return [item, *(replace(item, words=text) for text in texts)]


def with_lookalikes(items: list[Item], rng: Random) -> list[Item]:
    """Half of each event's sources tell of a look-alike instead, which for some events is in another country."""
    abroad = {label: rng.random() < 0.4 for label in dict.fromkeys(item.label for item in items)}
    return [_lookalike(item, abroad[item.label]) if rng.random() < 0.5 else item for item in items]


def _lookalike(item: Item, abroad: bool) -> Item:
    """The same story with other names."""
    renamed = [entity for entity in item.entities if abroad or entity.kind != "country"]
    names = {*item.hashtags, *(word for entity in renamed for word in entity.written or words(entity.name))}

    def rename_words(text: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{word[::-1]}x" if word in names else word for word in text)

    def rename(entity: Entity) -> Entity:
        within = () if abroad else entity.within[-1:]
        return entity._replace(key=f"x{entity.key}x", within=within, written=rename_words(entity.written))

    return replace(
        item,
        words=" ".join(rename_words(item.words.split())),
        entities=[rename(entity) if entity in renamed else entity for entity in item.entities],
        hashtags=[f"x{tag}" for tag in item.hashtags],
        links=[],
        label=f"{item.label} twin" if item.label and names else None,
    )


def translated(item: Item, rng: Random) -> Item:
    """As if in the other script: no word is shared, meaning is blurred, and only some names are recognised."""
    kept = [word.title() for word in item.words.split() if rng.random() < 0.6]
    found = [entity for entity in item.entities if rng.random() < (0.8 if entity.is_place else 0.3)]
    entities = [entity._replace(written=tuple(map(str.title, entity.written))) for entity in found]
    return replace(item, language="zh", words=" ".join(kept), entities=entities, hashtags=[])
