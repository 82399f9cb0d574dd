"""Deciding which of a set of sources belong together. Nothing here knows of storage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alignment_assets.matching.clustering import SAME_EVENT, Clusters, Score, agglomerate
from alignment_assets.matching.items import Item
from alignment_assets.matching.photos import photo_groups
from alignment_assets.matching.terms import Description, describe, topics_of
from alignment_assets.matching.threads import in_context, parents, tops
from alignment_assets.matching.validation import Verdicts, check
from resources.models.text import WordModel

STRAY = 0.2  # a member that scores less against the rest of its event leaves it
PLAINLY = 0.8  # a reply leaves its parent's event only for one that scores more


@dataclass(frozen=True)
class Alignment:
    """Arrays with one entry for each item."""

    cluster: np.ndarray
    follows: np.ndarray  # the item whose event it inherits, or -1
    moved: np.ndarray  # validation took it from where clustering or its parent had put it
    verdicts: Verdicts
    clusters: Clusters
    description: Description


def align(items: Sequence[Item], model: WordModel, score: Score, held: Mapping[str, str] | None = None) -> Alignment:
    """Cluster items that are in order. Sources that are `held` under the same name stay together."""
    held = held or {}
    photos = photo_groups(items)
    follows = parents(items, photos, held)
    description = describe(in_context(items, follows), topics_of(items, model), photos, model)
    sources = description.profiles

    # Replies say too little to shape an event, so events form without them.
    numbers: dict[tuple[bool, str], int] = {}
    starts = ((item.source_id in held, held.get(item.source_id, item.source_id)) for item in items)
    start = np.array(
        [
            -1 if parent >= 0 else numbers.setdefault(key, len(numbers))
            for key, parent in zip(starts, follows, strict=True)
        ]
    )
    pinned = np.zeros(len(numbers), bool)
    pinned[start[[bool(item.pinned) for item in items]]] = True
    clusters = agglomerate(sources.summed(start), start, pinned, score)

    placed = clusters.of_source[tops(follows)]
    verdicts = check(sources, clusters, placed, score)
    retweets = np.array([item.relation == "retweet" for item in items]) & (follows >= 0)
    free = np.array([item.source_id not in held for item in items]) & ~retweets
    own, rival = verdicts.own, verdicts.rival_score
    moves = free & (own < SAME_EVENT) & (rival > np.where(follows < 0, SAME_EVENT, PLAINLY))
    leaves = free & (follows < 0) & (own < STRAY) & ~moves
    cluster = np.where(moves, verdicts.rival, placed)
    cluster[leaves] = len(clusters.pairs.profiles) + np.arange(leaves.sum())
    follows = np.where(moves, -1, follows)
    moved = moves | leaves
    verdicts = replace(
        verdicts,
        own=np.where(moves, rival, np.where(leaves, np.nan, own)),
        rival=np.where(moved, placed, verdicts.rival),
        rival_score=np.where(moved, own, rival),
    )
    return Alignment(cluster[tops(follows)], follows, moved, verdicts, clusters, description)
