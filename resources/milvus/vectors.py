"""Milvus. A space holds unit vectors of one model, under the numbers that SQL gave their rows."""

import os
import secrets
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from threading import RLock

import numpy as np
import sqlalchemy as sa

from resources.errors import UserError
from resources.milvus.lite import discard_lite, prepare_lite, reach_lite
from resources.milvus.memory import MemoryCopy, note_changes
from resources.milvus.neighbours import nearest
from resources.milvus.shards import Matrix, MilvusError, Neighbour, Shards
from resources.milvus.spaces import copies_in_sql, has_copies_in_sql, list_ids
from resources.mysql.database import Database, Query, chunks, execute_in, replace
from resources.mysql.schema import T_Stale_Vector, T_Store, T_Vector_Space
from resources.settings import Settings

# Milvus Lite reads a whole collection to open it. In shards, a write opens only the newest, however long the history.
SHARD = 50_000
UPSERT = 2000  # rows in one call. Lite holds them as Python's floats, and keeps readers waiting meanwhile
MAX_LIMIT = 16_000  # a server returns 16,384 rows at most


class Vectors:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._settings, self._db = settings, db
        self._stack = ExitStack()
        self._shards: Shards | None = None
        self._guard = RLock()
        self._unflushed: set[str] = set()
        self._copies: dict[str, tuple[str, MemoryCopy]] = {}  # by space, each with the prefix that it is a copy of

    def prepare(self) -> None:
        """Make the first use quicker, by starting Milvus Lite's process on another core."""
        if self._shards is None and not self._settings.milvus_uri:
            prepare_lite(self._settings.home / "milvus")

    def connect(self, *, own: bool = False) -> Shards:
        """Connects on first use. With `own`, this process becomes the one that serves Milvus Lite."""
        with self._guard:
            if self._shards is None and (uri := self._settings.milvus_uri):
                os.environ.setdefault("GRPC_VERBOSITY", "NONE")
                from resources.milvus.remote import RemoteShards

                token = self._settings.milvus_token.get_secret_value() if self._settings.milvus_token else ""
                self._shards = self._stack.enter_context(closing(RemoteShards(uri, token)))
            elif self._shards is None:
                self._shards = self._stack.enter_context(reach_lite(self._settings.home / "milvus", own=own))
            return self._shards

    def close(self) -> None:
        with self._guard:
            self._shards = None
            self._stack.close()

    def upsert(
        self, space: str, model: str, ids: Sequence[int], source_ids: Sequence[str], vectors: np.ndarray
    ) -> None:
        shard_of = np.array(ids) // SHARD
        with self._writing() as milvus:
            prefix = self._prefix(space, model) or self._create_space(space, model, vectors.shape[1])
            for number in np.unique(shard_of):
                if not milvus.exists(shard := f"{prefix}{number}"):
                    milvus.create(shard, vectors.shape[1])
                for rows in chunks(np.flatnonzero(shard_of == number).tolist(), UPSERT):
                    names = [ids[row] for row in rows], [source_ids[row] for row in rows]
                    milvus.upsert(shard, *names, _matrix(vectors[rows]))
                self._unflushed.add(shard)
            self._note_changes(prefix, ids)

    def flush_soon(self) -> None:
        """Have Lite write out its new vectors while we work on, since closing would wait for that anyway."""
        shards, self._unflushed = self._unflushed, set()
        if shards and self._shards:
            # Should it fail, the vectors are still in Lite's log.
            background = self._stack.enter_context(ThreadPoolExecutor(1))
            for shard in shards:
                background.submit(self._shards.flush, shard)

    def search(
        self,
        space: str,
        model: str,
        query: np.ndarray,
        limit: int,
        among: Iterable[int] | None = None,
        *,
        fresh: bool = True,
    ) -> list[tuple[int, float]]:
        """The nearest ids with their cosines, best first. Unless `fresh`, it is quicker and may miss recent writes."""
        limit = min(limit, MAX_LIMIT)
        if self._db.scalar(sa.select(T_Store.c.reindexing)):
            raise UserError("The vectors are being rebuilt. If `eventalign reindex` has stopped, run it again.")
        if not fresh and has_copies_in_sql(space):  # reading them all is quicker than having Lite load them
            while self.keep_in_memory(space):
                pass
        prefix, copy = self._copies.get(space, (None, None))
        if not fresh and copy and prefix == self._stored_prefix(space, model):
            while not copy.filled:  # asking Lite instead would load all of it too, and then search slowly
                copy.catch_up()
            return copy.search(query, limit, among)
        with self._milvus() as milvus:
            hits = [
                (number, cosine)
                for shard, ids in self._shards_of(self._prefix(space, model), among)
                for only in ["" if among is None else f"id in {ids}"]
                for number, cosine in milvus.search(shard, _matrix(query[None]), limit, only, fresh)[0]
            ]
        return sorted(hits, key=lambda hit: -hit[1])[:limit]

    def nearest(
        self, space: str, model: str, queries: np.ndarray, limit: int, among: range
    ) -> list[list[tuple[int, float]]]:
        """For each query, the nearest ids with their cosines, best first. Only the shards of `among` are opened."""

        def search(shard: str, some: np.ndarray, depth: int) -> list[list[Neighbour]]:
            return milvus.search(shard, _matrix(some), depth, f"id >= {among.start} and id < {among.stop}", True)

        with self._milvus() as milvus:
            shards = self._shards_of(self._prefix(space, model), [*among[::SHARD], among[-1]])
            return nearest([partial(search, shard) for shard, _ in shards], queries, limit)

    def keep_in_memory(self, space: str, ids: Query | None = None) -> bool:
        """With Lite, take one step towards a copy for the searches that are not `fresh`. True if more steps remain.

        A new copy gets these ids, or else all, and whatever is written later.
        """
        if self._settings.milvus_uri or not (prefix := self._stored_prefix(space)):
            return False
        if space not in self._copies or self._copies[space][0] != prefix:
            listed = partial(list_ids, self._db, space, ids)
            copy = MemoryCopy(self._journal(prefix), listed, partial(self._read, space))
            self._copies[space] = prefix, copy
        return self._copies[space][1].catch_up()

    def follow_writes(self, space: str) -> None:
        """If the space has a copy in memory, read what has changed. That waits for a busy Lite."""
        while space in self._copies and self.keep_in_memory(space):
            pass

    def _read(self, space: str, ids: Sequence[int]) -> dict[int, np.ndarray]:
        """SQL's copies come first, since they are ten times quicker to read than Lite's."""
        found = copies_in_sql(self._db, space, ids)
        if rest := [number for number in ids if number not in found]:
            with self._milvus() as milvus:
                for shard, some in self._shards_of(self._prefix(space), rest):
                    for number, vector in milvus.read(shard, some):
                        found[number] = np.frombuffer(b64decode(vector), np.float32)
        return found

    def ids(self, space: str, among: Iterable[int] | None = None) -> set[int]:
        """The ids that have a vector."""
        with self._milvus() as milvus:
            shards = self._shards_of(self._prefix(space), among)
            return {number for shard, ids in shards for number in milvus.present(shard, ids)}

    def sweep(self) -> None:
        """Drop the vectors whose rows have gone."""
        stale = defaultdict(list)
        for space, number in self._db.all(sa.select(T_Stale_Vector)):
            stale[space].append(number)
        for space, ids in stale.items():
            with self._writing() as milvus:
                if prefix := self._prefix(space):
                    for shard, some in self._shards_of(prefix, ids):
                        milvus.delete(shard, some)
                    self._note_changes(prefix, ids)
            with self._db.write() as connection:
                done = T_Stale_Vector.delete().where(T_Stale_Vector.c.space == space)
                execute_in(connection, done, T_Stale_Vector.c.id, ids)

    def reach(self, *, own: bool = False) -> None:
        """Raise an error that names the cause, unless Milvus answers."""
        with self._milvus(own=own) as milvus:
            milvus.names()  # which tries the token too

    def drop_all(self) -> None:
        """Delete this database's vectors, however damaged. The caller has closed, and holds Milvus's lock."""
        if self._settings.milvus_uri or not discard_lite(self._settings.home / "milvus"):
            prefixes = tuple(row.prefix for row in self._db.all(sa.select(T_Vector_Space)) if row.prefix)
            with self._milvus() as milvus:
                for shard in sorted(milvus.names()):  # without its first shard, a space is known to be lost
                    if shard.startswith(prefixes):
                        milvus.drop(shard)

    @contextmanager
    def _writing(self) -> Iterator[Shards]:
        """One writer at a time, so that no two create the same shard, and none writes while a reindex drops it.

        The lock is freed first after a failure: closing waits for Lite's other users, who may be waiting for the lock.
        """
        with self._milvus() as milvus, self._db.lock("milvus"):
            yield milvus

    @contextmanager
    def _milvus(self, *, own: bool = False) -> Iterator[Shards]:
        try:
            yield self.connect(own=own)
        except MilvusError:
            self.close()  # so that the next use connects afresh
            raise

    def _prefix(self, space: str, model: str | None = None) -> str | None:
        """What the names of the space's collections start with, or None before its first vector."""
        prefix = self._stored_prefix(space, model)
        if prefix and not self.connect().exists(f"{prefix}0"):
            raise UserError(f"Milvus has lost the {space} vectors. Run `eventalign reindex` to rebuild them.")
        return prefix

    def _stored_prefix(self, space: str, model: str | None = None) -> str | None:
        for row in self._db.all(sa.select(T_Vector_Space).where(T_Vector_Space.c.space == space)):
            if model not in (None, row.model):
                raise UserError(
                    f"The {space} vectors were made by {row.model}, but the settings name {model}. "
                    "Set it back, or run `eventalign reindex`."
                )
            return row.prefix or None
        return None

    def _journal(self, prefix: str) -> Path:
        return self._settings.home / "milvus" / "changes" / prefix

    def _note_changes(self, prefix: str, ids: Sequence[int]) -> None:
        if not self._settings.milvus_uri:
            note_changes(self._journal(prefix), ids)

    def _create_space(self, space: str, model: str, dimension: int) -> str:
        prefix = f"{space}_{secrets.token_hex(4)}_"  # several databases may share a server
        self.connect().create(f"{prefix}0", dimension)
        with self._db.write() as connection:
            replace(connection, T_Vector_Space.c.space, [{"space": space, "model": model, "prefix": prefix}])
        return prefix

    def _shards_of(self, prefix: str | None, among: Iterable[int] | None) -> Iterator[tuple[str, list[int]]]:
        """The space's shards, each with those of the ids that belong in it. None stands for every possible id."""
        wanted = defaultdict(list)
        for number in among or ():
            wanted[number // SHARD].append(int(number))
        for shard in sorted(self.connect().names()):
            if prefix and shard.startswith(prefix):
                number = int(shard.removeprefix(prefix))
                if ids := list(range(number * SHARD, (number + 1) * SHARD)) if among is None else wanted[number]:
                    yield shard, ids


def _matrix(vectors: np.ndarray) -> Matrix:
    return np.ascontiguousarray(vectors, np.float32)
