"""Which source follows which, and what a thread tells about the sources in it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from alignment_assets.matching.items import SOCIAL, Item

ECHOES = 5  # names, and hashtags, that a post takes from its replies


def parents(items: Sequence[Item], photos: Sequence[list[int]], held: Mapping[str, str]) -> np.ndarray:
    """Whom each item follows: its parent or, if it reports nothing itself, the first report with the same photo."""
    position = {item.source_id: index for index, item in enumerate(items)}
    first_with: dict[int, int] = {}
    for index in sorted(range(len(items)), key=lambda index: items[index].voice != "report"):
        for photo in photos[index]:
            first_with.setdefault(photo, index)
    follows = np.full(len(items), -1)
    for index, item in enumerate(items):
        if item.source_id in held:
            continue
        if item.parent_source_id in position:
            follows[index] = position[item.parent_source_id]
        elif photos[index] and item.voice != "report":
            follows[index] = first_with[photos[index][0]]
    # Whoever is its own ancestor follows nobody.
    top = tops(follows)
    follows[top[follows[top] >= 0]] = -1
    return follows


def tops(follows: np.ndarray) -> np.ndarray:
    """The item that starts each item's thread."""
    top = np.where(follows < 0, np.arange(len(follows)), follows)
    for _ in range(len(follows).bit_length()):
        top = top[top]
    return top


def in_context(items: Sequence[Item], follows: np.ndarray) -> list[Item]:
    """The items as their threads show them."""
    replies = defaultdict(list)
    for item, parent, top in zip(items, follows.tolist(), tops(follows).tolist(), strict=True):
        # A reply that names more may tell of another event, and would tie the two together.
        if parent >= 0 and item.relation == "reply" and len(item.entities) + len(item.hashtags) == 1:
            replies[top].append(item)
    return [
        _own_part(item, items[parent]) if parent >= 0 else _with_echoes(item, replies.get(index, []))
        for index, (item, parent) in enumerate(zip(items, follows.tolist(), strict=True))
    ]


def _with_echoes(post: Item, replies: Sequence[Item]) -> Item:
    """A post often leaves out where or whom it tells of, and its replies fill that in."""
    if not replies or post.source_type not in SOCIAL:
        return post
    entities = {entity.key: entity for reply in replies for entity in reply.entities}
    keys = _echoed([entity.key for reply in replies for entity in reply.entities], [e.key for e in post.entities])
    tags = _echoed([tag for reply in replies for tag in reply.hashtags], post.hashtags)
    return replace(post, entities=[*post.entities, *(entities[key] for key in keys)], hashtags=post.hashtags + tags)


def _echoed(names: list[str], known: list[str]) -> list[str]:
    """The new names that several replies agree on."""
    counts = Counter(name for name in names if name not in known)
    return [name for name, count in counts.most_common(ECHOES) if count > 1]


def _own_part(item: Item, parent: Item) -> Item:
    """A quote is judged by what it adds."""
    if item.relation != "quote":
        return item
    quoted = {entity.key for entity in parent.entities}
    return replace(
        item,
        words=item.words.partition("\n")[0],
        entities=[entity for entity in item.entities if entity.key not in quoted],
        hashtags=[tag for tag in item.hashtags if tag not in parent.hashtags],
    )
