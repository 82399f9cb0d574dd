"""Deciding which of a set of sources belong together. Nothing here knows of storage."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from alignment_assets.matching.clustering import SAME_EVENT, Clusters, Score, agglomerate
from alignment_assets.matching.items import Item
from alignment_assets.matching.photos import photo_groups
from alignment_assets.matching.terms import Description, describe, topics_of
from alignment_assets.matching.threads import find_parents, thread_roots, with_thread_context
from alignment_assets.matching.validation import SourceScores, validate
from resources.models.text import WordModel

MIN_MEMBER_SCORE = 0.2  # a member that scores less against the rest of its event leaves it
MIN_REPLY_MOVE_SCORE = 0.8  # a reply leaves its parent's event only for one that scores more


@dataclass(frozen=True)
class Alignment:
    """The outcome. Each array has one entry for each item."""

    items: Sequence[Item]
    cluster: np.ndarray
    follows: np.ndarray  # the item whose event it inherits, or -1
    moved: np.ndarray  # whether validation overruled clustering or its parent
    validation: SourceScores
    clusters: Clusters
    description: Description

    def rows_by_cluster(self) -> dict[int, list[int]]:
        rows = defaultdict(list)
        for row, cluster in enumerate(self.cluster.tolist()):
            rows[cluster].append(row)
        return rows


def align(
    items: Sequence[Item], model: WordModel, score: Score, must_link: Mapping[str, str] | None = None
) -> Alignment:
    """Cluster items, given oldest first. `must_link` maps source ids to groups, whose members stay together."""
    must_link = must_link or {}
    photos = photo_groups(items)
    follows = find_parents(items, photos, must_link)
    description = describe(with_thread_context(items, follows), model, photos, topics_of(items, model))
    sources = description.profiles

    # Replies say too little to shape an event, so events form without them.
    numbers: dict[tuple[bool, str], int] = {}
    starts = ((item.source_id in must_link, must_link.get(item.source_id, item.source_id)) for item in items)
    start = np.array(
        [
            -1 if parent >= 0 else numbers.setdefault(key, len(numbers))
            for key, parent in zip(starts, follows, strict=True)
        ]
    )
    pinned = np.zeros(len(numbers), bool)
    pinned[start[[bool(item.pinned) for item in items]]] = True
    clusters = agglomerate(sources.summed(start), start, pinned, score)

    placed = clusters.of_source[thread_roots(follows)]
    validation = validate(sources, clusters, placed, score)
    retweets = np.array([item.relation == "retweet" for item in items]) & (follows >= 0)
    free = np.array([item.source_id not in must_link for item in items]) & ~retweets
    own, runner_up = validation.own, validation.runner_up_score
    moves = free & (own < SAME_EVENT) & (runner_up > np.where(follows < 0, SAME_EVENT, MIN_REPLY_MOVE_SCORE))
    leaves = free & (follows < 0) & (own < MIN_MEMBER_SCORE) & ~moves
    cluster = np.where(moves, validation.runner_up, placed)
    cluster[leaves] = len(clusters.pairs.profiles) + np.arange(leaves.sum())
    follows = np.where(moves, -1, follows)
    moved = moves | leaves
    validation = replace(
        validation,
        own=np.where(moves, runner_up, np.where(leaves, np.nan, own)),
        runner_up=np.where(moved, placed, validation.runner_up),
        runner_up_score=np.where(moved, own, runner_up),
    )
    return Alignment(items, cluster[thread_roots(follows)], follows, moved, validation, clusters, description)
