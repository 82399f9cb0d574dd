"""Finding the few pairs of profiles that are worth scoring."""

import numpy as np
from scipy import sparse

from alignment_assets.matching.profiles import MEASURES, Profiles, strongest, top_products
from alignment_assets.vectors.counting import weighted

KEY_TERMS = 40  # a profile is searched by this many of its strongest terms
SHORTLIST = 12  # found by terms, and then ranked by terms and time
NEIGHBOURS = 5  # of the shortlist, which are scored
ACROSS_SCRIPTS = 2  # more neighbours, from the other script
BACKGROUND_RANKS = range(15, 23)  # neighbours this far down show how alike unrelated sources are
MAX_POSTINGS = 1500  # skip terms of more profiles: they match too much, and would make the search quadratic
MEASURE_WEIGHTS = {"words": 1.0, "lead": 0.7, "names": 0.7}


def key_terms(profiles: Profiles) -> sparse.csr_array:
    weights = profiles.measures @ np.array([MEASURE_WEIGHTS.get(measure, 0) for measure in MEASURES], np.float32)
    return weighted(strongest(profiles.terms, weights, KEY_TERMS), np.ones(len(weights)))


def candidates(profiles: Profiles, keys: sparse.csr_array, queries: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each of `queries` paired with its nearest profiles in `among`, as two rows of profile numbers."""
    pairs, _, rank = _nearest(profiles, keys, queries, among, SHORTLIST)
    return np.hstack([pairs[:, rank < NEIGHBOURS], _across_scripts(profiles, queries, among)])


def background(profiles: Profiles) -> np.ndarray:
    """Each source's similarity to unrelated ones, estimated from the neighbours just beyond its nearest."""
    everyone = np.arange(len(profiles))
    (owners, _), nearness, rank = _nearest(profiles, key_terms(profiles), everyone, everyone, BACKGROUND_RANKS.stop + 1)
    beyond = np.isin(rank, BACKGROUND_RANKS)
    return np.bincount(owners[beyond], nearness[beyond], len(profiles)) / len(BACKGROUND_RANKS)


def _nearest(
    profiles: Profiles, keys: sparse.csr_array, queries: np.ndarray, among: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that share the most key terms, their nearness in terms and time, and its rank for the query."""
    postings = keys[among]
    postings.data[np.bincount(postings.indices)[postings.indices] > MAX_POSTINGS] = 0
    postings.eliminate_zeros()
    near = top_products(keys[queries], postings.T.tocsr(), count).tocoo()
    left, right = queries[near.row], among[near.col]
    middle = profiles.mean("published")
    nearness = np.where(left == right, -1, near.data * _time_decay(middle[left] - middle[right]))
    # By row, then nearest first. Complex numbers sort by both parts, four times as quickly as with lexsort.
    order = np.argsort(near.row + 1j * -nearness, kind="stable")
    rank = np.arange(len(order)) - np.searchsorted(near.row, near.row)
    kept = nearness[order] > 0
    return np.array([left, right])[:, order[kept]], nearness[order[kept]], rank[kept]


def _across_scripts(profiles: Profiles, queries: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Chinese and English share few terms, so these pairs are found by topic vector."""
    chinese = profiles.share("chinese") > 0.5
    pairs = [np.empty((2, 0), np.int64)]
    for side in (True, False):
        own, others = queries[chinese[queries] == side], among[chinese[among] != side]
        if not (len(own) and len(others)):
            continue
        vectors = profiles.dense[others] / np.maximum(profiles.norms[others, -1:], 1e-6)
        for start in range(0, len(own), 500):
            rows = own[start : start + 500]
            nearness = profiles.dense[rows] @ vectors.T
            for _ in range(min(ACROSS_SCRIPTS, len(others))):
                best = nearness.argmax(axis=1)
                pairs.append(np.array([rows, others[best]]))
                nearness[np.arange(len(rows)), best] = -np.inf
    return np.hstack(pairs)


def _time_decay(days: np.ndarray) -> np.ndarray:
    return 1 / (1 + 0.15 * np.log1p(np.abs(np.nan_to_num(days))))
