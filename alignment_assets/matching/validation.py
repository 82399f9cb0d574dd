"""Scoring each source against the rest of its event and, if that score is low, against other events."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from alignment_assets.matching.candidates import candidates, key_terms
from alignment_assets.matching.clustering import SAME_EVENT, Clusters, Score, best_of
from alignment_assets.matching.features import Pairs
from alignment_assets.matching.graph import Graph
from alignment_assets.matching.profiles import Profiles, centrality
from resources.threads import in_thread


@dataclass(frozen=True)
class SourceScores:
    """One entry for each source. Scores are NaN, and the runner-up -1, where there was nothing to compare with."""

    own: np.ndarray  # its score against the rest of its event
    runner_up: np.ndarray  # the next best cluster
    runner_up_score: np.ndarray
    centrality: np.ndarray  # its mean cosine with the rest of its event


def validate(sources: Profiles, graph: Graph, clusters: Clusters, placed: np.ndarray, score: Score) -> SourceScores:
    """Score each source against the cluster that it is placed in, and find the next best."""
    events, count = clusters.profiles, len(sources)
    member = clusters.of_source >= 0
    checked = np.flatnonzero(~member | (events.tally("size")[placed] > 1))
    own_links = in_thread(graph.links_to_groups, clusters.of_source, checked, placed[checked])
    inside = member[checked]
    rests = events.without(placed[checked[inside]], sources[checked[inside]])
    profiles = events.concat(sources[checked], rests)
    rows = len(events) + np.arange(len(checked))
    own = np.where(inside, len(events) + len(checked) + np.cumsum(inside) - 1, placed[checked])
    pairs = Pairs(profiles, rows, own, profiles.compare(rows, own), own_links.result())

    # A source that fits well gets its event's runner-up, which saves a search for each source.
    scores = np.tile(clusters.scores, 2)
    best = best_of(clusters.ends.ravel(), scores, len(events))[placed]
    runner_up = np.append(clusters.ends[::-1], -1)[best]
    validation = SourceScores(
        np.full(count, np.nan), runner_up, np.concatenate([scores, [np.nan]])[best], np.zeros(count)
    )
    validation.own[checked] = score(pairs)
    validation.centrality[checked] = centrality(pairs.cosines)

    doubtful = np.flatnonzero(validation.own < SAME_EVENT)
    profiles = events.concat(sources[doubtful])
    keys = sparse.vstack([clusters.keys, key_terms(sources[doubtful])], format="csr")
    near, runners_up = candidates(profiles, keys, np.arange(len(events), len(profiles)), np.arange(len(events)))
    elsewhere = runners_up != placed[doubtful[near - len(events)]]
    near, runners_up = near[elsewhere], runners_up[elsewhere]
    links = graph.links_to_groups(clusters.of_source, doubtful[near - len(events)], runners_up)
    scores = score(Pairs(profiles, near, runners_up, profiles.compare(near, runners_up), links))
    best = best_of(near - len(events), scores, len(doubtful))
    validation.runner_up[doubtful] = np.append(runners_up, -1)[best]
    validation.runner_up_score[doubtful] = np.concatenate([scores, [np.nan]])[best]
    return validation
