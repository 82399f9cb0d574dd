"""Threads: which source follows which, and what replies and quotes add to their parents."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from alignment_assets.matching.items import Item
from resources.source_types import SOCIAL

NAMES_FROM_REPLIES = 5  # the most names, and the most hashtags, that a post takes from its replies


def find_parents(items: Sequence[Item], must_link: Mapping[str, str]) -> np.ndarray:
    """The item that each follows, or -1."""
    position: dict[str | None, int] = {item.source_id: index for index, item in enumerate(items)}
    follows = np.array([-1 if i.source_id in must_link else position.get(i.parent_source_id, -1) for i in items])
    # Break loops: an item that is its own ancestor follows nobody.
    root = thread_roots(follows)
    follows[root[follows[root] >= 0]] = -1
    return follows


def thread_roots(follows: np.ndarray) -> np.ndarray:
    """The item that starts each item's thread."""
    root = np.where(follows < 0, np.arange(len(follows)), follows)
    for _ in range(len(follows).bit_length()):
        root = root[root]
    return root


def with_thread_context(items: Sequence[Item], follows: np.ndarray) -> list[Item]:
    """The items as they are compared: a quote without what it quotes, and a post with the names in its replies."""
    replies = defaultdict(list)
    for item, parent, root in zip(items, follows.tolist(), thread_roots(follows).tolist(), strict=True):
        # Skip replies with several names: they may be about another event, and would tie the two together.
        if parent >= 0 and item.relation == "reply" and len(item.entities) + len(item.hashtags) == 1:
            replies[root].append(item)
    return [
        _own_part(item, items[parent]) if parent >= 0 else _with_names_from_replies(item, replies.get(index, []))
        for index, (item, parent) in enumerate(zip(items, follows.tolist(), strict=True))
    ]


def _with_names_from_replies(post: Item, replies: Sequence[Item]) -> Item:
    """A post often leaves out where or whom it tells of, and its replies fill that in."""
    if not replies or post.source_type not in SOCIAL:
        return post
    entities = {entity.key: entity for reply in replies for entity in reply.entities}
    keys = _agreed_names([entity.key for reply in replies for entity in reply.entities], [e.key for e in post.entities])
    tags = _agreed_names([tag for reply in replies for tag in reply.hashtags], post.hashtags)
    return replace(post, entities=[*post.entities, *(entities[key] for key in keys)], hashtags=post.hashtags + tags)


def _agreed_names(names: list[str], known: list[str]) -> list[str]:
    """The new names that several replies agree on."""
    counts = Counter(name for name in names if name not in known)
    return [name for name, count in counts.most_common(NAMES_FROM_REPLIES) if count > 1]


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
