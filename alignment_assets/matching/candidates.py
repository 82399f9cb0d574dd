"""Finding each profile's nearest others: the few pairs that are worth scoring."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from alignment_assets.matching.nearest_vectors import nearest_vectors
from alignment_assets.matching.profiles import MEASURES, Profiles, strongest, top_products
from alignment_assets.vectors.counting import weighted

KEY_TERMS = 40  # a profile is searched by this many of its strongest terms
SHORTLIST = 12  # found by terms, and then ranked by terms and time
NEIGHBOURS = 5  # of the shortlist, which are scored
ACROSS_SCRIPTS = 2  # more neighbours, from the other script
MAX_POSTINGS = 1500  # skip terms of more profiles: they match too much, and would make the search quadratic
STRONG_TERM = 0.25  # a term of less weight in its profile gets a share of MAX_POSTINGS in proportion
MEASURE_WEIGHTS = {"words": 1.0, "lead": 0.7, "names": 0.7}


class Nearest(NamedTuple):
    ends: np.ndarray  # two rows of profile numbers: the queries, and what each found
    nearness: np.ndarray
    rank: np.ndarray  # from 0, among the query's finds


def key_terms(profiles: Profiles) -> sparse.csr_array:
    weights = profiles.measures @ np.array([MEASURE_WEIGHTS.get(measure, 0) for measure in MEASURES], np.float32)
    return weighted(strongest(profiles.terms, weights, KEY_TERMS), np.ones(len(weights)))


def candidates(profiles: Profiles, keys: sparse.csr_array, queries: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each of `queries` paired with its nearest profiles in `among`, as two rows of profile numbers."""
    ends, _, rank = nearest_by_terms(profiles, keys, queries, among, SHORTLIST)
    return np.hstack(
        [ends[:, rank < NEIGHBOURS], nearest_across_scripts(profiles, queries, among, ACROSS_SCRIPTS).ends]
    )


def nearest_by_terms(
    profiles: Profiles, keys: sparse.csr_array, queries: np.ndarray, among: np.ndarray, count: int
) -> Nearest:
    """The profiles that share the most key terms with each query, ranked by terms and time."""
    postings = keys[among]
    frequency = np.bincount(postings.indices, minlength=keys.shape[1])
    near = top_products(_telling(keys[queries], frequency), _telling(postings, frequency).T.tocsr(), count).tocoo()
    left, right = queries[near.row], among[near.col]
    nearness = np.where(left == right, -1, near.data * _time_decay(profiles, left, right))
    # By row, then nearest first. Complex numbers sort by both parts, four times as quickly as with lexsort.
    order = np.argsort(near.row + 1j * -nearness, kind="stable")
    rank = np.arange(len(order)) - np.searchsorted(near.row, near.row)
    kept = nearness[order] > 0
    return Nearest(np.array([left, right])[:, order[kept]], nearness[order[kept]], rank[kept])


def _telling(keys: sparse.csr_array, frequency: np.ndarray) -> sparse.csr_array:
    """Drop, in place, the terms that too many profiles have for their weight. They would take most of the time."""
    keys.data[frequency[keys.indices] > MAX_POSTINGS * np.minimum(keys.data / STRONG_TERM, 1)] = 0
    keys.eliminate_zeros()
    return keys


def nearest_across_scripts(profiles: Profiles, queries: np.ndarray, among: np.ndarray, count: int) -> Nearest:
    """Chinese and English share few terms, so these are found by topic vector."""
    chinese = profiles.share("chinese") > 0.5
    lengths = np.maximum(profiles.norm("dense"), 1e-6)
    found = [Nearest(np.empty((2, 0), np.int64), np.empty(0), np.empty(0, np.int64))]
    for side in (True, False):
        own, others = queries[chinese[queries] == side], among[chinese[among] != side]
        if len(own) and len(others):
            vectors = profiles.dense[others]
            vectors /= lengths[others, None]
            columns, products = nearest_vectors(profiles.dense[own], vectors, min(count, len(others)))
            cosines = np.maximum(products / lengths[own], 0)
            found += (
                Nearest(np.array([own, others[best]]), cosines[rank] ** 2, np.full(len(own), rank))
                for rank, best in enumerate(columns)
            )
    ends, nearness, ranks = map(np.hstack, zip(*found, strict=True))
    return Nearest(ends, nearness * _time_decay(profiles, *ends), ranks)


def _time_decay(profiles: Profiles, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    days = profiles.mean("published")
    return 1 / (1 + 0.15 * np.log1p(np.abs(np.nan_to_num(days[left] - days[right]))))
