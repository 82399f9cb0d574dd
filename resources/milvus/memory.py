"""A copy of one space of Milvus Lite in memory.

Whatever its index, Lite goes through every row in Python for each search, which takes too long for a page.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from threading import Lock

import numpy as np

BLOCK = 4096  # consecutive ids whose vectors are one array
STEP = 1000  # vectors that are read at once, in about a tenth of a second

type Read = Callable[[Sequence[int]], dict[int, np.ndarray]]  # the vectors of those ids that have one


def note_changes(journal: Path, ids: Iterable[int]) -> None:
    """Tell the copies in every process that these ids were written or deleted."""
    journal.parent.mkdir(exist_ok=True)
    with journal.open("a") as file:
        file.write(f" {' '.join(map(str, ids))}\n")  # the first space ends a number that a crash cut short


class MemoryCopy:
    def __init__(self, journal: Path, list_ids: Callable[[], Iterable[int]], read: Read) -> None:
        self._journal, self._read = journal, read
        self._position = journal.stat().st_size if journal.exists() else 0
        self._outdated = dict.fromkeys(list_ids())  # only now, so that no write falls between the list and the journal
        self._blocks: dict[int, np.ndarray] = {}  # an id with no vector has a row of NaN
        self._guard = Lock()
        self.filled = False

    def catch_up(self) -> bool:
        """Read one step of what has changed, and return whether more remains."""
        with self._guard:
            self._outdated.update(dict.fromkeys(self._new_changes()))
            if ids := list(islice(self._outdated, STEP)):
                self._store(ids, self._read(ids))
                for number in ids:
                    del self._outdated[number]
            self.filled |= not self._outdated
            return bool(self._outdated)

    def search(self, query: np.ndarray, limit: int, among: Iterable[int] | None) -> list[tuple[int, float]]:
        blocks, query = dict(self._blocks), query.astype(np.float32)
        if among is None:
            parts = [(np.arange(BLOCK) + key * BLOCK, block) for key, block in blocks.items()]
        else:
            wanted = np.unique(np.fromiter(among, np.int64))
            groups = np.split(wanted, np.flatnonzero(np.diff(wanted // BLOCK)) + 1) if len(wanted) else []
            parts = [(ids, blocks[key][ids % BLOCK]) for ids in groups if (key := int(ids[0]) // BLOCK) in blocks]
        if not parts:
            return []
        ids = np.concatenate([ids for ids, _ in parts])
        # Not through BLAS, whose threads spin and take several times as long while an ingest has the cores.
        cosines = np.concatenate([np.einsum("ij,j->i", vectors, query) for _, vectors in parts])
        best = np.flatnonzero(~np.isnan(cosines))
        if len(best) > limit:
            best = best[np.argpartition(-cosines[best], limit)[:limit]]
        best = best[np.argsort(-cosines[best], kind="stable")]
        return list(zip(ids[best].tolist(), cosines[best].tolist(), strict=True))

    def _new_changes(self) -> Iterable[int]:
        if not self._journal.exists():
            return ()
        with self._journal.open("rb") as file:
            file.seek(self._position)
            whole_lines, end, _ = file.read().rpartition(b"\n")
        self._position += len(whole_lines) + len(end)
        return map(int, whole_lines.split())

    def _store(self, ids: Sequence[int], vectors: dict[int, np.ndarray]) -> None:
        emptied = set()
        for number in ids:
            key, row = divmod(number, BLOCK)
            if (vector := vectors.get(number)) is not None:
                if key not in self._blocks:
                    self._blocks[key] = np.full((BLOCK, len(vector)), np.nan, np.float32)
                self._blocks[key][row] = vector
            elif key in self._blocks:
                self._blocks[key][row] = np.nan
                emptied.add(key)
        for key in emptied:
            if np.isnan(self._blocks[key][:, 0]).all():
                del self._blocks[key]
