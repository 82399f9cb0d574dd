"""The neighbour graph: each source is linked to those most like it, and sets of sources by their members' links.

Two halves of a large event are little alike pair by pair, yet most links that leave the one lead to the other.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from alignment_assets.matching.candidates import (
    ACROSS_SCRIPTS,
    NEIGHBOURS,
    key_terms,
    nearest_across_scripts,
    nearest_by_terms,
)
from alignment_assets.matching.profiles import Profiles, cells, membership, strongest

# The kinds of link, and how many of a source's strongest links of that kind are scored as candidates.
LINK_KINDS = {"terms": NEIGHBOURS, "topic across scripts": ACROSS_SCRIPTS, "photos": 2}
LINKS_ACROSS_SCRIPTS = 5
BACKGROUND_RANKS = range(15, 23)  # neighbours this far down show how alike unrelated sources are


class Links(NamedTuple):
    """Summed link weights, by kind and pair. The last two have a row for each side."""

    between: np.ndarray
    outgoing: np.ndarray  # to any source outside the side
    total: np.ndarray


@dataclass(frozen=True)
class Graph:
    weights: list[sparse.csr_array]  # by LINK_KINDS, symmetric. The diagonal has the links inside a set

    def summed(self, groups: np.ndarray) -> Graph:
        """The graph of the groups. Nodes in group -1 are left out."""
        members = membership(groups)
        return Graph([members @ weights @ members.T for weights in self.weights])

    def strongest_pairs(self) -> np.ndarray:
        """Each node paired with its most strongly linked others, as two rows."""
        pairs = []
        for weights, count in zip(self.weights, LINK_KINDS.values(), strict=True):
            between = (weights - sparse.diags_array(weights.diagonal())).tocsr()
            pairs.append(strongest(between, np.ones(between.shape[1]), count).tocoo().coords)
        return np.hstack(pairs).astype(np.int64)

    def links(self, left: np.ndarray, right: np.ndarray) -> Links:
        total, outgoing = self._sums()
        ends = np.array([left, right])
        between = np.array([cells(weights, left, right) for weights in self.weights])
        return Links(between, outgoing[:, ends].swapaxes(0, 1), total[:, ends].swapaxes(0, 1))

    def links_to_groups(self, groups: np.ndarray, nodes: np.ndarray, targets: np.ndarray) -> Links:
        """The links between single nodes and groups. A node's own group counts without it."""
        members = membership(groups).T.tocsr()
        to_groups = [weights @ members for weights in self.weights]
        between = np.array([cells(weights, nodes, targets) for weights in to_groups])
        own = np.array([weights.sum(axis=1)[nodes] for weights in to_groups])
        total, outgoing = (sums[:, targets] for sums in self.summed(groups)._sums())
        inside = groups[nodes] == targets
        rest = outgoing + inside * (2 * between - own), total - inside * own
        return Links(between, np.array([own, rest[0]]), np.array([own, rest[1]]))

    def _sums(self) -> tuple[np.ndarray, np.ndarray]:
        total = np.array([weights.sum(axis=1) for weights in self.weights])
        return total, total - [weights.diagonal() for weights in self.weights]


def link_sources(sources: Profiles, same_photo: np.ndarray) -> tuple[Graph, np.ndarray]:
    """The graph, and each source's background: its similarity to unrelated ones."""
    count = len(sources)
    everyone = np.arange(count)
    by_terms = nearest_by_terms(sources, key_terms(sources), everyone, everyone, BACKGROUND_RANKS.stop + 1)
    across = nearest_across_scripts(sources, everyone, everyone, LINKS_ACROSS_SCRIPTS)
    one_way = (
        sparse.csr_array((weights.astype(np.float32), tuple(ends.astype(np.int32))), (count, count))
        for ends, weights in (by_terms[:2], across[:2], (same_photo, np.ones(same_photo.shape[1])))
    )
    beyond = by_terms.rank >= BACKGROUND_RANKS.start
    background = np.bincount(by_terms.ends[0, beyond], by_terms.nearness[beyond], count) / len(BACKGROUND_RANKS)
    return Graph([weights + weights.T for weights in one_way]), background
