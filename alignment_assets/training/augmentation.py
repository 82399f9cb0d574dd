"""Data augmentation: making labelled items look like other kinds of data, with labels that still hold."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from random import Random
from statistics import mode

from alignment_assets.fingerprint.model import Entity
from alignment_assets.fingerprint.words import words
from alignment_assets.matching.items import Item
from alignment_assets.vectors.rarity import function_words
from resources.source_types import SOCIAL


def with_delays(items: list[Item], rng: Random) -> list[Item]:
    """Delay each item at random. Some collections give all reports of an event one date, which real ones lack."""
    return [
        replace(item, published_at=item.published_at and item.published_at + timedelta(days=rng.expovariate(1.5)))
        for item in items
    ]


def undated(item: Item, rng: Random) -> Item:
    """Without its time. A live collector mostly delivers it within days, but some come up to years later."""
    is_late = len(_actors(item)) > 1 and rng.random() < 0.3  # with fewer names, nobody could place it
    delay = timedelta(days=1000 ** rng.random() if is_late else rng.expovariate(1))
    return replace(item, published_at=None, delivery=None, arrived_at=item.published_at and item.published_at + delay)


def misdated(item: Item, rng: Random) -> Item:
    """With the time at which its page was crawled or republished, days to years after it was written."""
    return replace(item, published_at=item.published_at and item.published_at + timedelta(days=1000 ** rng.random()))


def in_other_genre(item: Item) -> Item:
    """A post as a headline, or a headline as a post. Collectors file short texts as either."""
    if item.source_type in SOCIAL:
        return replace(item, source_type="news", voice="report", hashtags=[], words=" ".join(item.words.split()[:12]))
    return replace(item, source_type="twitter")


def on_one_day(items: list[Item]) -> list[Item]:
    """Give all items one date, so that the scorer cannot rely on time alone."""
    return [replace(item, published_at=datetime(2020, 1, 1, tzinfo=UTC)) for item in items]


def unrelated_post(post: Item, article: Item, rng: Random) -> Item:
    """A post on something else, from the article's time, that happens to have one of its places or words."""
    places = [entity for entity in article.entities if entity.is_place][: rng.randint(0, 1)]
    told = [word for word in article.words.split()[:60] if word not in function_words()] or [""]
    shared = places[0].written if places else [mode(told), *rng.choices(told, k=rng.randint(0, 1))]
    return replace(
        post,
        words=" ".join([*shared, *post.words.split()[: rng.randint(3, 16)]]),
        entities=places,
        hashtags=[],
        published_at=article.published_at,
        dates=article.dates[: rng.randint(0, 1)],
        voice=rng.choice([post.voice, "chatter"]),
        label=f"{article.label} beside {article.source_id}",
    )


def with_copies(item: Item, rng: Random) -> list[Item]:
    """Some texts come again and again with small changes, as wire copies and the revisions of a page do."""
    count = int(40 ** rng.random() ** 2) if rng.random() < 0.15 else 0
    texts = (" ".join(word for word in item.words.split() if rng.random() < 0.93) for _ in range(count))
    return [item, *(replace(item, words=text) for text in texts)]


def with_boilerplate(items: list[Item], rng: Random) -> list[Item]:
    """Unrelated short texts often share a site's name or a tag, and remarks a turn of phrase."""
    common = [word for word in (word for item in items for word in item.words.split()) if word not in function_words()]
    phrases = [(rng.choices(common or [""], k=rng.randint(1, 3)), rng.random() < 0.6) for _ in range(8)]
    shares = [1 / rank**2 for rank in range(1, len(phrases) + 1)]

    def framed(item: Item) -> Item:
        ((phrase, is_remark),) = rng.choices(phrases, shares)
        own = item.words.split()
        start = rng.randint(0, min(len(own), 6))
        words = phrase + own[start : start + rng.randint(3, 9)]
        return replace(item, words=" ".join(words), entities=[], voice="commentary" if is_remark else item.voice)

    return [framed(item) if rng.random() < 0.5 else item for item in items]


def with_stock_photos(items: list[Item], rng: Random) -> list[Item]:
    """Unrelated sources share photos: a few logos are on many, and each stock photo is on two or three."""
    photos = [f"{rng.getrandbits(64):016x}" for _ in range(len(items) // 6 + 2)]
    shares = [1 / rank for rank in range(1, len(photos) + 1)]
    return [replace(i, pictures=i.pictures + rng.choices(photos, shares)) if rng.random() < 0.7 else i for i in items]


def with_recurrences(items: list[Item], rng: Random) -> list[Item]:
    """Half of each event's reports tell of its next occasion, days or weeks later, as with a monthly figure."""
    delays = {label: timedelta(days=3 * 30 ** rng.random()) for label in dict.fromkeys(item.label for item in items)}
    start = datetime(2020, 1, 1, tzinfo=UTC)
    starts = {label: start + timedelta(days=rng.uniform(0, 30)) for label in delays}

    def placed(item: Item, again: bool) -> Item:
        time = starts[item.label] + again * delays[item.label] + timedelta(days=rng.expovariate(3))
        return replace(item, published_at=time, dates=[], label=item.label and f"{item.label} {again}")

    return [placed(item, rng.random() < 0.5) for item in items]


def with_lookalikes(items: list[Item], rng: Random) -> list[Item]:
    """Half of each event's sources tell of a look-alike instead, which for some events is in another country."""
    abroad = {label: rng.random() < 0.4 for label in dict.fromkeys(item.label for item in items)}

    def twin(item: Item) -> Item:
        at_home = not abroad[item.label]
        return _lookalike(item, [e for e in item.entities if not (at_home and e.kind == "country")], at_home=at_home)

    return [twin(item) if rng.random() < 0.5 else item for item in items]


def with_old_lookalikes(items: list[Item], rng: Random) -> list[Item]:
    """Half of each event's sources tell of a look-alike in the same place, long ago, and have no time."""
    changed, nameless = [], rng.random() < 0.5
    for item in items:
        if (_actors(item) or item.hashtags) and rng.random() < 0.5:
            changed.append(replace(_lookalike(item, _actors(item)), published_at=None, delivery=None, dates=[]))
        elif nameless:
            changed.append(replace(item, entities=[entity for entity in item.entities if entity.is_place], hashtags=[]))
        else:
            changed.append(item)
    return changed


def _actors(item: Item) -> list[Entity]:
    return [entity for entity in item.entities if not entity.is_place]


def terse_pair(item: Item, other: Item, rng: Random) -> list[Item]:
    """A few of the item's words with its place, and at the same time those words elsewhere, reworded, or `other`'s."""
    place = next(entity for entity in item.entities if entity.is_place)

    def subject(of: Item) -> list[str]:
        named = {word for entity in of.entities for word in entity.written or words(entity.name)}
        return [word for word in of.words.split() if word not in named and word not in function_words()]

    glue = [word for word in item.words.split() if word in function_words()][:3]

    def terse(told: list[str], label: str | None) -> Item:
        text = " ".join([*told, *rng.sample(glue, min(len(glue), rng.randint(0, 3))), *place.written])
        return replace(item, words=text, entities=[place], hashtags=[], links=[], label=label)

    own, count = subject(item), rng.randint(2, 4)
    first = terse(own[:count], item.label)
    reworded = terse([word.title() for word in own[1 : count + 1]], item.label)
    unrelated = terse(subject(other)[:count], f"{item.label} beside {other.source_id}")
    return [first, rng.choice([_lookalike(first, [place]), reworded, reworded, unrelated, unrelated])]


def _lookalike(item: Item, renamed: list[Entity], *, at_home: bool = False) -> Item:
    """The same story with other names in place of these."""
    names = {*item.hashtags, *(word for entity in renamed for word in entity.written or words(entity.name))}

    def rename_words(text: Sequence[str]) -> tuple[str, ...]:
        return tuple(f"{word[::-1]}x" if word in names else word for word in text)

    def rename(entity: Entity) -> Entity:
        within = entity.within[-1:] if at_home else ()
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
