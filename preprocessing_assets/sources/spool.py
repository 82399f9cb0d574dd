"""Hold a revision's rows between reading and storing: in memory up to a limit, and on disk after that."""

import pickle
from collections.abc import Collection, Iterator
from itertools import chain
from typing import IO

from preprocessing_assets.sources.records import SourceRow

MAX_HELD_BYTES = 128 << 20
_ROW_BYTES, _BYTES_PER_CHARACTER = 1500, 4  # estimates


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self.count = 0
        self._file = file
        self._held: list[list[SourceRow]] = []
        self._chunks_in_file = 0
        self._bytes = 0

    def add(self, rows: list[SourceRow]) -> None:
        self.count += len(rows)
        self._bytes += sum(_ROW_BYTES + _BYTES_PER_CHARACTER * len(row["tweet_topic"]) for row in rows)
        if self._bytes <= MAX_HELD_BYTES:
            self._held.append(rows)
        else:
            pickle.dump(rows, self._file)
            self._chunks_in_file += 1

    def chunks(self, without: Collection[str] = ()) -> Iterator[list[SourceRow]]:
        """The rows as they were added, less those of some files."""
        self._file.seek(0)
        for rows in chain(self._held, (pickle.load(self._file) for _ in range(self._chunks_in_file))):
            yield [row for row in rows if row["file"] not in without]
