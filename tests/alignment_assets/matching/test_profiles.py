import numpy as np
import pytest
from scipy import sparse

from alignment_assets.matching.profiles import MAX_TERMS, MEASURES, TALLIES, Profiles


def random_profiles(rng, count, terms, density):
    return Profiles.of(
        sparse.random_array((count, terms), density=density, dtype=np.float32, rng=rng, format="csr"),
        rng.normal(size=(count, 8)).astype(np.float32),
        rng.random((count, len(TALLIES))),
        rng.random((terms, len(MEASURES)), np.float32),
        sparse.csr_array((count, 0)),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_sum_without_a_member_compares_as_the_sum_of_the_others(seed):
    rng = np.random.default_rng(seed)
    sources, groups = random_profiles(rng, 30, 200, 0.1), rng.permutation(30) % 4
    rests = sources.summed(groups).without(groups, sources)
    for row in range(30):
        others = sources.summed(np.where((groups == groups[row]) & (np.arange(30) != row), 0, -1))
        both = sources[[row]].concat(rests[[row]], others)
        cosines = both.compare(np.array([0, 0]), np.array([1, 2]))
        np.testing.assert_allclose(*cosines, atol=1e-4)
        np.testing.assert_allclose(*both.norms[1:], rtol=1e-4)


def test_a_large_sum_keeps_its_strongest_terms():
    sources = random_profiles(np.random.default_rng(0), 20, 3000, 0.05)
    kept = sources.summed(np.zeros(20, int)).terms.data
    np.testing.assert_allclose(np.sort(kept), np.sort(sources.terms.sum(axis=0))[-MAX_TERMS:], rtol=1e-5)
