"""Merging profiles into events, surest pairs first."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from alignment_assets.matching.candidates import candidates, key_terms
from alignment_assets.matching.features import Pairs
from alignment_assets.matching.graph import Graph
from alignment_assets.matching.profiles import Profiles
from resources.threads import in_thread

type Score = Callable[[Pairs], np.ndarray]

THRESHOLDS = (0.9, 0.8, 0.7, 0.6)  # for the first rounds, so that the surest pairs merge first
SAME_EVENT = 0.45
MAX_ROUNDS = 16
HOPELESS = 0.02  # a pair that scored less is not scored again after a merge, unless it is found anew


@dataclass(frozen=True)
class Clusters:
    of_source: np.ndarray  # each source's profile, or -1
    profiles: Profiles
    graph: Graph
    keys: sparse.csr_array
    ends: np.ndarray  # the candidates that are still apart, as two rows of profile numbers
    scores: np.ndarray


def agglomerate(sources: Profiles, graph: Graph, of_source: np.ndarray, pinned: np.ndarray, score: Score) -> Clusters:
    """Merge until no pair is likely the same event. Two profiles that people pinned never merge."""
    return deque(merge_rounds(sources, graph, of_source, pinned, score), maxlen=1).pop()


def merge_rounds(
    sources: Profiles, graph: Graph, of_source: np.ndarray, pinned: np.ndarray, score: Score
) -> Iterator[Clusters]:
    """The clusters before each round of merges, and after the last."""
    profiles, graph = sources.summed(of_source), graph.summed(of_source)
    keys = key_terms(profiles)
    ends, scores, found = np.empty((2, 0), np.int64), np.empty(0, np.float32), graph.strongest_pairs()
    for round_number in range(MAX_ROUNDS + 1):
        found = _distinct(found)
        ends = np.hstack([ends, found])
        scores = np.concatenate([scores, score(Pairs.of(profiles, graph, *found))])
        yield Clusters(of_source, profiles, graph, keys, ends, scores)
        allowed = np.where(pinned[ends].all(axis=0), 0, scores)
        if round_number == MAX_ROUNDS or not (allowed >= SAME_EVENT).any():
            return
        threshold = THRESHOLDS[round_number] if round_number < len(THRESHOLDS) else SAME_EVENT
        sure = allowed >= min(threshold, allowed.max())
        target = _merge_targets(profiles.tally("size"), ends[:, sure], allowed[sure], pinned)

        # Profiles that did not change come first, and their pairs keep their scores.
        alone = np.bincount(target)[target] == 1
        unchanged = int(alone.sum())
        groups = np.full(len(target), -1)
        groups[~alone] = np.unique(target[~alone], return_inverse=True)[1]
        successor = np.where(alone, np.cumsum(alone) - 1, unchanged + groups)
        linking = in_thread(graph.summed, successor)
        merged = profiles.summed(groups)
        profiles = profiles[np.flatnonzero(alone)].concat(merged)
        keys = sparse.vstack([keys[np.flatnonzero(alone)], key_terms(merged)], format="csr")
        pinned = np.bincount(successor, pinned) > 0
        of_source = np.where(of_source < 0, -1, successor[of_source])
        ends = successor[ends]
        kept = ends.max(axis=0) < unchanged
        everyone = np.arange(len(profiles))
        again = ends[:, ~kept & (scores >= HOPELESS)]
        found = np.hstack([again, candidates(profiles, keys, everyone[unchanged:], everyone)])
        ends, scores, graph = ends[:, kept], scores[kept], linking.result()


def best_of(owners: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, the position of its highest score, or -1."""
    highest = np.full(count, -np.inf, scores.dtype)
    np.maximum.at(highest, owners, scores)
    positions = np.flatnonzero(scores == highest[owners])
    best = np.full(count, -1)
    np.maximum.at(best, owners[positions], positions)
    return best


def _distinct(ends: np.ndarray) -> np.ndarray:
    """Each pair of two different profiles once."""
    count = ends.max(initial=0) + 1
    codes = np.sort(ends.min(axis=0) * count + ends.max(axis=0))  # np.unique hashes, which is ten times slower
    ends = np.array(np.divmod(codes[np.diff(codes, prepend=-1) > 0], count))
    return ends[:, ends[0] != ends[1]]


def _merge_targets(sizes: np.ndarray, ends: np.ndarray, scores: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    """The profile that each joins in this round, or itself. A profile may join one or take in many, but not both."""
    count = len(sizes)
    # A pinned profile outranks all others, so it never joins another and two pinned ones never meet.
    rank = (sizes + pinned * 1e9) * count - np.arange(count)
    owners, partners, both_ways = ends.ravel(), ends[::-1].ravel(), np.tile(scores, 2)
    # Of the partners that score about as well as its best, each joins the largest, if that outranks it.
    upward = np.flatnonzero(both_ways >= both_ways[best_of(owners, both_ways, count)[owners]] - 0.02)
    upward = upward[rank[partners[upward]] > rank[owners[upward]]]
    choice = best_of(owners[upward], rank[partners[upward]], count)
    target = np.where(choice < 0, np.arange(count), partners[upward][choice])
    return np.where(target[target] == target, target, np.arange(count))
