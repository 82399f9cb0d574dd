"""Finding each query's nearest vectors by inner product: exactly among few, and through an inverted file among many.

Faiss has such an index, but scans it one query at a time. Matrix products over many queries are several times as quick.
"""

import numpy as np

from alignment_assets.matching.profiles import membership
from resources.threads import for_each_block

EXACT_UP_TO = 3000  # queries or vectors. With fewer of either, building the index costs more than it saves
CELL_SIZE = 100  # vectors around each centroid, on average
PROBES = 24  # each query searches the cells of this many centroids
PRODUCTS_AT_ONCE = 500_000  # few enough to stay in the processor's cache

type Found = tuple[np.ndarray, np.ndarray]  # by rank and query: the vectors' positions, and their inner products


def nearest_vectors(queries: np.ndarray, vectors: np.ndarray, count: int) -> Found:
    """`vectors` have unit length, and there are at least `count`."""
    if min(len(queries), len(vectors)) <= EXACT_UP_TO:
        return _exactly(queries, vectors, count)
    centroids, cell_of = _k_means(vectors)
    cells = membership(cell_of)
    probed, _ = _exactly(queries, centroids, min(PROBES, len(centroids)))
    probes = membership(probed.ravel())
    positions = np.zeros((count, probed.size), np.int64)
    products = np.full((count, probed.size), -np.inf, np.float32)

    def search(block: slice) -> None:
        rows, members = (of.indices[slice(*of.indptr[block.start : block.stop + 1])] for of in (probes, cells))
        best, largest = _exactly(queries[rows % len(queries)], vectors[members], min(count, len(members)))
        positions[: len(best), rows], products[: len(best), rows] = members[best], largest

    for_each_block(search, probes.shape[0], 1)
    best, largest = _largest(products.reshape(-1, len(queries)).T.copy(), count)
    return np.take_along_axis(positions.reshape(-1, len(queries)), best, axis=0), largest


def _k_means(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rough centroids of unit length, and the cell of each vector. No cell is empty."""
    centroids = vectors[::CELL_SIZE]
    for _ in range(3):
        (nearest,), _ = _exactly(vectors, centroids, 1)
        cell_of = np.unique(nearest, return_inverse=True)[1]
        centroids = membership(cell_of) @ vectors
        centroids /= np.maximum(np.linalg.norm(centroids, axis=1, keepdims=True), 1e-6)
    return centroids, cell_of


def _exactly(queries: np.ndarray, vectors: np.ndarray, count: int) -> Found:
    positions, products = np.empty((count, len(queries)), np.int64), np.empty((count, len(queries)), np.float32)

    def search(block: slice) -> None:
        positions[:, block], products[:, block] = _largest(queries[block] @ vectors.T, count)

    for_each_block(search, len(queries), max(128, PRODUCTS_AT_ONCE // len(vectors)))
    return positions, products


def _largest(products: np.ndarray, count: int) -> Found:
    """The largest cells of each row, which are overwritten. For a few, this is quicker than partitioning."""
    rows = np.arange(len(products))
    positions, largest = np.empty((count, len(rows)), np.int64), np.empty((count, len(rows)), np.float32)
    for rank in range(count):
        positions[rank] = best = products.argmax(axis=1)
        largest[rank], products[rows, best] = products[rows, best], -np.inf
    return positions, largest
