import numpy as np
import pytest

from alignment_assets.matching.nearest_vectors import EXACT_UP_TO, nearest_vectors


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


@pytest.mark.parametrize("count", [5, 700, EXACT_UP_TO * 2])
def test_each_query_finds_the_vector_that_it_was_made_from(count):
    rng = np.random.default_rng(count)
    vectors = unit(rng.normal(size=(count, 32)))
    origins = rng.integers(count, size=EXACT_UP_TO + 1)
    queries = vectors[origins] + rng.normal(0, 0.05, (len(origins), 32)).astype(np.float32)
    positions, products = nearest_vectors(queries, vectors, 5)
    assert (positions[0] == origins).mean() > 0.995
    np.testing.assert_allclose(products, np.einsum("rqd,qd->rq", vectors[positions], queries), atol=1e-5)
    assert (np.diff(products, axis=0) <= 0).all()
    assert (np.diff(np.sort(positions, axis=0), axis=0) > 0).all()


@pytest.mark.parametrize("value", [0, 0.5])
def test_many_equal_vectors_are_searched_too(value):
    vectors = np.full((EXACT_UP_TO + 1, 4), value, np.float32)
    positions, products = nearest_vectors(vectors, vectors, 2)
    assert (positions[0] != positions[1]).all() and (products == 4 * value**2).all()
