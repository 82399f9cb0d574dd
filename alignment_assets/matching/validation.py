"""Checking each source against its event without it and, if that leaves doubt, against the other events near it."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from alignment_assets.matching.candidates import candidates, key_terms
from alignment_assets.matching.clustering import SAME_EVENT, Clusters, Score, best_of
from alignment_assets.matching.features import Pairs
from alignment_assets.matching.profiles import Profiles


@dataclass(frozen=True)
class Verdicts:
    """For each source. Scores are NaN, and the rival -1, where there was nothing to compare with."""

    own: np.ndarray
    rival: np.ndarray
    rival_score: np.ndarray
    centrality: np.ndarray


def check(sources: Profiles, clusters: Clusters, placed: np.ndarray, score: Score) -> Verdicts:
    """Score each source against the cluster that it is placed in, and find its best rival."""
    apart, events, count = clusters.pairs, clusters.pairs.profiles, len(sources)
    member = clusters.of_source >= 0
    asking = np.flatnonzero(~member | (events.tally("size")[placed] > 1))
    inside = member[asking]
    rests = events[placed[asking[inside]]].without(sources[asking[inside]])
    profiles = events.then(sources[asking], rests)
    rows = len(events) + np.arange(len(asking))
    own = np.where(inside, len(events) + len(asking) + np.cumsum(inside) - 1, placed[asking])
    pairs = Pairs.of(profiles, rows, own)

    # Unless a source is in doubt, its rival is its event's.
    scores = np.tile(clusters.scores, 2)
    best = best_of(np.concatenate([apart.left, apart.right]), scores, len(events))[placed]
    rival = np.concatenate([apart.right, apart.left, [-1]])[best]
    verdicts = Verdicts(np.full(count, np.nan), rival, np.concatenate([scores, [np.nan]])[best], np.zeros(count))
    verdicts.own[asking] = score(pairs)
    verdicts.centrality[asking] = pairs.likeness()

    doubtful = np.flatnonzero(verdicts.own < SAME_EVENT)
    profiles = events.then(sources[doubtful])
    keys = sparse.vstack([clusters.keys, key_terms(sources[doubtful])], format="csr")
    near, rivals = candidates(profiles, keys, np.arange(len(events), len(profiles)), np.arange(len(events)))
    elsewhere = rivals != placed[doubtful[near - len(events)]]
    near, rivals = near[elsewhere], rivals[elsewhere]
    scores = score(Pairs.of(profiles, near, rivals))
    best = best_of(near - len(events), scores, len(doubtful))
    verdicts.rival[doubtful], verdicts.rival_score[doubtful] = (
        np.append(rivals, -1)[best],
        np.concatenate([scores, [np.nan]])[best],
    )
    return verdicts
