"""Nearest neighbours that are the same on Lite and on a server.

The two add up a cosine in different orders, and each picks among equal vectors in its own way. Copies of one text are
common, so ties are settled here, by the lowest id.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from resources.milvus.shards import Neighbour

TIE = 1e-5  # cosines this close are equal. Rounding moves one by less than a tenth of this
# If a tie runs past the end of an answer, the shard is asked for more: up to the last of these multiples of the limit.
# Lite takes 30 µs for each neighbour, so a longer tie is left as it falls.
DEPTHS = (1.5, 4, 20)

type Search = Callable[[np.ndarray, int], list[list[Neighbour]]]  # of one shard, with queries and a limit


def nearest(shards: Sequence[Search], queries: np.ndarray, limit: int) -> list[list[Neighbour]]:
    """For each query, the nearest in all shards, best first. Those that tie have one cosine, and go by their ids."""
    answers: list[list[list[Neighbour]]] = [[[] for _ in queries] for _ in shards]
    best: list[list[Neighbour]] = [[] for _ in queries]
    asking = [np.flatnonzero(queries.any(axis=1)).tolist() for _ in shards]  # with a zero vector, everything ties
    for depth in (int(limit * multiple) + 1 for multiple in DEPTHS):
        for search, of_shard, rows in zip(shards, answers, asking, strict=True):
            for row, answer in zip(rows, search(queries[rows], depth) if rows else [], strict=True):
                of_shard[row] = answer
        for row in set(chain.from_iterable(asking)):
            best[row] = _ranked(chain.from_iterable(of_shard[row] for of_shard in answers))[:limit]
        asking = [
            [row for row in rows if len(of_shard[row]) == depth and best[row][-1][1] - of_shard[row][-1][1] <= TIE]
            for of_shard, rows in zip(answers, asking, strict=True)
        ]
    return best


def _ranked(found: Iterable[Neighbour]) -> list[Neighbour]:
    levelled, level = [], np.inf
    for number, cosine in sorted(found, key=lambda neighbour: -neighbour[1]):
        level = level if level - cosine <= TIE else cosine
        levelled.append((number, level))
    return sorted(levelled, key=lambda neighbour: (-neighbour[1], neighbour[0]))
