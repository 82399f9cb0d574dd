"""Profiles: the summed terms, vectors and counts of sets of sources. One source is a profile of size one."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from resources.process import PARALLEL
from resources.threads import for_each_block

# Each measure is a cosine over the same terms, under its own weights.
MEASURES = ("words", "topic", "lead", "names", "actors", "places", "days", "same days", "same weeks")
SIMILARITIES = (*MEASURES, "dense", "strongest word")
CONTRASTED = ("words", "lead", "dense")
GUESSES = ("day_by_arrival", "day_by_company")  # of publication
WORDS = MEASURES.index("words")
TALLIES = (
    "size",
    "published",  # members with a time of publication
    "published_day",
    "told",  # members with a day that they tell of: the first in the text, else that of publication
    "told_day",
    "told_day_squared",
    *GUESSES,
    "length",
    "social",
    "chinese",
    "background",  # similarity to unrelated sources
    "report",
    "chatter",
    "sources",  # the number of all sources at hand
    *(f"{name} with all" for name in CONTRASTED),  # summed cosines with all of those
)
MAX_TERMS = 500  # so that comparing with a huge event costs no more than with an article
MIN_CELLS_FOR_THREADS = 200_000  # on less, further threads mostly spin and take cores from other work


@dataclass(frozen=True)
class Profiles:
    terms: sparse.csr_array
    dense: np.ndarray  # topic vectors
    tallies: np.ndarray  # sums over the members, by TALLIES
    norms: np.ndarray  # by SIMILARITIES
    measures: np.ndarray  # terms by MEASURES
    labels: sparse.csr_array  # members by true event, which only training knows and no feature reads

    @classmethod
    def of(
        cls,
        terms: sparse.csr_array,
        dense: np.ndarray,
        tallies: np.ndarray,
        measures: np.ndarray,
        labels: sparse.csr_array,
    ) -> Profiles:
        terms.sort_indices()
        return cls(terms, dense, tallies, np.sqrt(_squared_norms(terms, dense, measures)), measures, labels)

    def __len__(self) -> int:
        return len(self.tallies)

    def __getitem__(self, rows: np.ndarray) -> Profiles:
        return Profiles(
            self.terms[rows], self.dense[rows], self.tallies[rows], self.norms[rows], self.measures, self.labels[rows]
        )

    def concat(self, *others: Profiles) -> Profiles:
        parts = self, *others
        return Profiles(
            sparse.vstack([part.terms for part in parts], format="csr"),
            np.concatenate([part.dense for part in parts]),
            np.concatenate([part.tallies for part in parts]),
            np.concatenate([part.norms for part in parts]),
            self.measures,
            sparse.vstack([part.labels for part in parts], format="csr"),
        )

    def summed(self, groups: np.ndarray) -> Profiles:
        """One profile for each group number from 0. Rows in group -1 are left out."""
        members = membership(groups)
        terms = members @ self.terms
        for row in np.flatnonzero(np.diff(terms.indptr) > MAX_TERMS).tolist():
            weights = terms.data[terms.indptr[row] : terms.indptr[row + 1]]
            weights[weights.argpartition(-MAX_TERMS)[:-MAX_TERMS]] = 0
        terms.eliminate_zeros()
        return Profiles.of(terms, members @ self.dense, members @ self.tallies, self.measures, members @ self.labels)

    def without(self, rows: np.ndarray, parts: Profiles) -> Profiles:
        """Each of these rows with its part subtracted.

        Only the part's terms are kept, so the result can be compared with that part alone. The norms cover all terms.
        """
        columns, starts = parts.terms.indices, parts.terms.indptr
        weights = cells(self.terms, np.repeat(rows, np.diff(starts)), columns)
        before, after = (
            sparse.csr_array((data, columns, starts), parts.terms.shape)
            for data in (weights, np.maximum(weights - parts.terms.data, 0))
        )
        whole = self.dense[rows]
        dense = whole - parts.dense
        elsewhere = np.maximum(self.norms[rows] ** 2 - _squared_norms(before, whole, self.measures), 0)
        norms = np.sqrt(elsewhere + _squared_norms(after, dense, self.measures))
        return Profiles(
            after, dense, self.tallies[rows] - parts.tallies, norms, self.measures, self.labels[rows] - parts.labels
        )

    def tally(self, name: str) -> np.ndarray:
        return self.tallies[:, TALLIES.index(name)]

    def norm(self, name: str) -> np.ndarray:
        return self.norms[:, SIMILARITIES.index(name)]

    def share(self, name: str) -> np.ndarray:
        return self.tally(name) / self.tally("size")

    def mean(self, clock: str, name: str = "day") -> np.ndarray:
        """The mean time by `clock`, "published" or "told", over the members that have one. NaN if none has."""
        return self.tally(f"{clock}_{name}") / np.where(self.tally(clock) > 0.5, self.tally(clock), np.nan)

    def products_with_all(self, name: str) -> np.ndarray:
        """Each row's inner product with the sum of all rows, by one of SIMILARITIES."""
        if name == "dense":
            return self.dense @ self.dense.sum(axis=0)
        return self.terms @ (self.terms.sum(axis=0) * self.measures[:, MEASURES.index(name)])

    def compare(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """For each pair of rows, the cosines by SIMILARITIES."""
        dots = np.empty((len(left), len(SIMILARITIES)), np.float32)

        def multiply(block: slice) -> None:
            a, b = left[block], right[block]
            shared = self.terms[a].multiply(self.terms[b])
            dots[block, :-2] = shared @ self.measures
            dots[block, -2] = np.einsum("ij,ij->i", self.dense[a], self.dense[b])
            dots[block, -1] = np.sqrt(shared.power(2) @ self.measures[:, WORDS])  # a smooth maximum

        for_each_block(multiply, len(left), 2000)
        return dots / np.maximum(self.norms[left] * self.norms[right], 1e-6)


def _squared_norms(terms: sparse.csr_array, dense: np.ndarray, measures: np.ndarray) -> np.ndarray:
    """A row for each profile, and a column for each of SIMILARITIES."""
    squares = terms.power(2) @ measures
    return np.column_stack([squares, np.einsum("ij,ij->i", dense, dense), squares[:, WORDS]])


def centrality(cosines: np.ndarray) -> np.ndarray:
    """How typical a source is of a set, from their cosines. Time is left out: the first report is seldom typical."""
    return cosines[:, [SIMILARITIES.index(name) for name in ("words", "lead", "names", "places", "dense")]].mean(axis=1)


def membership(groups: np.ndarray) -> sparse.csr_array:
    """Groups by rows, with a 1 where the row is in the group."""
    rows = np.flatnonzero(groups >= 0).astype(np.int32)
    cells = np.ones(len(rows), np.float32), (groups[rows].astype(np.int32), rows)
    return sparse.csr_array(cells, (groups.max(initial=-1) + 1, len(groups)))


def cells(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix.sort_indices()  # which lets SciPy bisect
    return matrix[rows, columns] if len(rows) else np.empty(0, np.float32)


def top_products(left: sparse.csr_array, right: sparse.csr_array, count: int) -> sparse.csr_array:
    """The matrix product, keeping the largest cells of each row."""
    if not (left.nnz and right.nnz):
        return sparse.csr_array((left.shape[0], right.shape[1]), dtype=np.float32)
    threads = PARALLEL if left.nnz > MIN_CELLS_FOR_THREADS else 1
    product = sp_matmul_topn(sparse.csr_matrix(left), sparse.csr_matrix(right), top_n=count, n_threads=threads)
    return sparse.csr_array(product)


def strongest(terms: sparse.csr_array, weights: np.ndarray, count: int) -> sparse.csr_array:
    """Each row's strongest terms, after each column is weighted."""
    kept = top_products(terms, sparse.diags_array(weights.astype(np.float32), format="csr"), count)
    kept.eliminate_zeros()
    return kept
