"""Lists of terms as a sparse matrix of counts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from scipy import sparse


def count_terms(texts: Iterable[Sequence[str]]) -> tuple[sparse.csr_array, list[str]]:
    """Texts by terms, each cell 1 + log of the count, and the terms."""
    column: defaultdict[str, int] = defaultdict(count().__next__)
    columns: list[int] = []
    starts = [0]
    for terms in texts:
        columns.extend(map(column.__getitem__, terms))
        starts.append(len(columns))
    cells = np.ones(len(columns), np.float32), np.array(columns, np.int32), np.array(starts, np.int32)
    counts = sparse.csr_array(cells, (len(starts) - 1, len(column)))
    counts.sum_duplicates()
    counts.data = 1 + np.log(counts.data)
    return counts, list(column)


def weighted(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Rows of unit length, after each column is weighted."""
    data = counts.data * weights[counts.indices].astype(np.float32)
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(rows, data * data, counts.shape[0])).astype(np.float32)
    return sparse.csr_array((data / lengths[rows], counts.indices, counts.indptr), counts.shape)
