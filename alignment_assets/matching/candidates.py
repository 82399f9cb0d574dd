"""Finding the few pairs of profiles that are worth scoring."""

import numpy as np
from scipy import sparse

from alignment_assets.matching.profiles import MEASURES, Profiles, strongest, top_products
from alignment_assets.vectors.counting import weighted

KEY_TERMS = 40
SHORTLIST = 12
NEIGHBOURS = 5
ACROSS_SCRIPTS = 2
BEYOND = range(15, 23)  # the ranks of the neighbours that stand for a source's background
COMMON = 1500  # a term of more profiles than this finds nothing, and would make the search quadratic
EMPHASIS = {"words": 1.0, "lead": 0.7, "names": 0.7}


def key_terms(profiles: Profiles) -> sparse.csr_array:
    emphasis = profiles.measures @ np.array([EMPHASIS.get(measure, 0) for measure in MEASURES], np.float32)
    return weighted(strongest(profiles.terms, emphasis, KEY_TERMS), np.ones(len(emphasis)))


def candidates(profiles: Profiles, keys: sparse.csr_array, asking: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Pairs of a profile that is asking and one of its nearest among the others, as two rows of numbers."""
    pairs, _, rank = _nearest(profiles, keys, asking, among, SHORTLIST)
    return np.hstack([pairs[:, rank < NEIGHBOURS], _across_scripts(profiles, asking, among)])


def background(profiles: Profiles) -> np.ndarray:
    """How alike each source is to those just beyond its nearest."""
    everyone = np.arange(len(profiles))
    (owners, _), nearness, rank = _nearest(profiles, key_terms(profiles), everyone, everyone, BEYOND.stop + 1)
    beyond = np.isin(rank, BEYOND)
    return np.bincount(owners[beyond], nearness[beyond], len(profiles)) / len(BEYOND)


def _nearest(
    profiles: Profiles, keys: sparse.csr_array, asking: np.ndarray, among: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs that share the most key terms, their nearness in terms and time, and its rank for the asker."""
    postings = keys[among]
    postings.data[np.bincount(postings.indices)[postings.indices] > COMMON] = 0
    postings.eliminate_zeros()
    near = top_products(keys[asking], postings.T.tocsr(), count).tocoo()
    left, right = asking[near.row], among[near.col]
    middle = profiles.mean("published")
    nearness = np.where(left == right, -1, near.data * _damping(middle[left] - middle[right]))
    order = np.lexsort((-nearness, near.row))
    rank = np.arange(len(order)) - np.searchsorted(near.row, near.row)
    kept = nearness[order] > 0
    return np.array([left, right])[:, order[kept]], nearness[order[kept]], rank[kept]


def _across_scripts(profiles: Profiles, asking: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Chinese and English share few terms, so here the dense vectors lead."""
    chinese = profiles.share("chinese") > 0.5
    pairs = [np.empty((2, 0), np.int64)]
    for side in (True, False):
        askers, others = asking[chinese[asking] == side], among[chinese[among] != side]
        if not (len(askers) and len(others)):
            continue
        vectors = profiles.dense[others] / np.maximum(profiles.norms[others, -1:], 1e-6)
        for start in range(0, len(askers), 500):
            rows = askers[start : start + 500]
            nearness = profiles.dense[rows] @ vectors.T
            for _ in range(min(ACROSS_SCRIPTS, len(others))):
                best = nearness.argmax(axis=1)
                pairs.append(np.array([rows, others[best]]))
                nearness[np.arange(len(rows)), best] = -np.inf
    return np.hstack(pairs)


def _damping(days: np.ndarray) -> np.ndarray:
    return 1 / (1 + 0.15 * np.log1p(np.abs(np.nan_to_num(days))))
