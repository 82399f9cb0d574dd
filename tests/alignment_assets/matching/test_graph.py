"""The neighbour graph."""

import numpy as np
import pytest
from scipy import sparse

from alignment_assets.matching.graph import Graph


@pytest.mark.parametrize("seed", range(20))
def test_a_sources_links_to_a_group_are_those_that_it_would_have_standing_alone(seed):
    rng = np.random.default_rng(seed)
    one_way = sparse.csr_array(np.triu(rng.random((12, 12)) * (rng.random((12, 12)) < 0.5), 1))
    graph = Graph([one_way + one_way.T])
    groups = rng.permutation(np.arange(12) % 4 - 1)
    node, target = rng.choice(np.flatnonzero(groups >= 0), 1), rng.integers(3, size=1)
    apart = groups.copy()
    apart[node] = 3
    expected = graph.summed(apart).links(np.array([3]), target)
    for found, wanted in zip(graph.links_to_groups(groups, node, target), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-6)
