"""Deciding which of a set of sources belong together. Nothing here knows of storage."""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from alignment_assets.matching.clustering import SAME_EVENT, Score, agglomerate
from alignment_assets.matching.items import Item
from alignment_assets.matching.photos import reports_of_photos
from alignment_assets.matching.templates import scenes_apart
from alignment_assets.matching.terms import Description, describe
from alignment_assets.matching.threads import find_parents, thread_roots
from alignment_assets.matching.validation import SourceScores, validate
from resources.models.text import WordModel

MIN_MEMBER_SCORE = 0.2  # a member that scores less against the rest of its event leaves it
SURE = 0.8  # what it takes for a reply to leave its parent's event for another, and for chatter to be in any


@dataclass(frozen=True)
class Alignment:
    """The outcome. Each array has one entry for each item."""

    items: Sequence[Item]
    cluster: np.ndarray
    follows: np.ndarray  # the item whose event it inherits, or -1
    moved: np.ndarray  # whether validation overruled clustering or its parent
    validation: SourceScores
    description: Description

    def rows_by_cluster(self) -> dict[int, list[int]]:
        return _rows_by_cluster(self.cluster)


def align(
    items: Sequence[Item],
    model: WordModel,
    score: Score,
    must_link: Mapping[str, str] | None = None,
    description: Description | None = None,
) -> Alignment:
    """Cluster items, given oldest first. `must_link` maps source ids to groups, whose members stay together.

    To try another scorer on the same items and links, give the `description` of their earlier alignment.
    """
    must_link = must_link or {}
    follows = find_parents(items, must_link)
    description = description or describe(items, model, follows)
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
    clusters = agglomerate(sources, description.graph, start, pinned, score)

    placed = clusters.of_source[thread_roots(follows)]
    validation = validate(sources, description.graph, clusters, placed, score)
    retweets = np.array([item.relation == "retweet" for item in items]) & (follows >= 0)
    free = np.array([item.source_id not in must_link for item in items]) & ~retweets
    own, runner_up = validation.own, validation.runner_up_score
    chatter = np.array([item.voice == "chatter" for item in items])
    moves = free & (own < SAME_EVENT) & (runner_up > np.where(chatter | (follows >= 0), SURE, SAME_EVENT))
    leaves = free & (follows < 0) & (own < np.where(chatter, SURE, MIN_MEMBER_SCORE)) & ~moves
    cluster = np.where(moves, validation.runner_up, placed)
    cluster[leaves] = len(clusters.profiles) + np.arange(leaves.sum())
    follows = np.where(moves, -1, follows)
    cluster, parted = _part_templates(items, cluster, follows < 0, must_link)
    leaves |= parted & (np.bincount(cluster[follows < 0], minlength=cluster.max() + 1)[cluster] == 1)
    moves &= ~leaves
    moved = moves | leaves
    validation = replace(
        validation,
        own=np.where(moves, runner_up, np.where(leaves, np.nan, own)),
        runner_up=np.where(moved, placed, validation.runner_up),
        runner_up_score=np.where(moved, own, runner_up),
    )
    cluster = cluster[thread_roots(follows)]
    # A remark whose words led nowhere goes with its photo.
    starters = np.bincount(cluster[follows < 0])
    for row, report in reports_of_photos(items, cluster).items():
        if free[row] and follows[row] < 0 and starters[cluster[row]] == 1 and cluster[report] != cluster[row]:
            follows[row] = report
    return Alignment(items, cluster[thread_roots(follows)], follows, moved, validation, description)


def _part_templates(
    items: Sequence[Item], cluster: np.ndarray, starts_thread: np.ndarray, linked: Container[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Split each cluster of template texts by place. Returns each item's cluster, and whether that changed."""
    parted, unused = cluster.copy(), count(cluster.max() + 1)
    for number, rows in _rows_by_cluster(np.where(starts_thread, cluster, -1)).items():
        members = [items[row] for row in rows]
        is_free = number >= 0 and len(rows) > 1 and not any(item.source_id in linked for item in members)
        if is_free and (scenes := scenes_apart(members)):
            new: defaultdict[int, int] = defaultdict(unused.__next__)
            parted[rows] = [new[scene] for scene in scenes]
    return parted, parted != cluster


def _rows_by_cluster(cluster: np.ndarray) -> dict[int, list[int]]:
    rows = defaultdict(list)
    for row, number in enumerate(cluster.tolist()):
        rows[number].append(row)
    return rows
