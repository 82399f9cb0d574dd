"""Milvus. A space holds unit vectors of one model, under the numbers that SQL gave their rows."""

import logging
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import sqlalchemy as sa

from resources.errors import UnavailableError, UserError
from resources.milvus.lite import discard_lite, prepare_lite, reach_lite
from resources.milvus.memory import MemoryCopy, note_changes
from resources.milvus.spaces import all_ids, copies_in_sql, has_copies_in_sql
from resources.mysql.database import Database, chunks, execute_in, replace
from resources.mysql.schema import T_Stale_Vector, T_Store, T_Vector_Space
from resources.settings import Settings

# Milvus Lite reads a whole collection to open it. In shards, a write opens only the newest, however long the history.
SHARD = 50_000
MAX_LIMIT = 16_000  # a server returns 16,384 rows at most
# Only a server gets an index. On Lite it is slow to build, and saves little.
INDEX = {"index_type": "HNSW", "metric_type": "IP", "params": {"M": 16, "efConstruction": 200}}
MIN_EF = 256  # the fewest candidates that HNSW keeps while it searches


class Vectors:
    def __init__(self, settings: Settings, db: Database) -> None:
        self._settings, self._db = settings, db
        self._stack = ExitStack()
        self._client: Any = None
        self._guard = RLock()
        self._unflushed: set[str] = set()
        self._copies: dict[str, tuple[str, MemoryCopy]] = {}  # by space, each with the prefix that it is a copy of

    def prepare(self) -> None:
        """Make the first use quicker, by starting Milvus Lite's process on another core."""
        if self._client is None and not self._settings.milvus_uri:
            prepare_lite(self._settings.home / "milvus")

    def connect(self, *, own: bool = False) -> Any:
        """The client, connected on first use. With `own`, this process becomes the one that serves Milvus Lite."""
        with self._guard:
            if self._client is None:
                os.environ.setdefault("GRPC_VERBOSITY", "NONE")
                from pymilvus import MilvusClient

                logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it prints a traceback of what it raises
                settings = self._settings
                uri = settings.milvus_uri or self._stack.enter_context(reach_lite(settings.home / "milvus", own=own))
                token = settings.milvus_token.get_secret_value() if settings.milvus_token else ""
                self._client = MilvusClient(uri, token=token, dedicated=True)
                self._stack.callback(self._client.close)
            return self._client

    def close(self) -> None:
        with self._guard:
            self._client = None
            self._stack.close()

    def upsert(
        self, space: str, model: str, ids: Sequence[int], source_ids: Sequence[str], vectors: np.ndarray
    ) -> None:
        with self._writing() as client:
            prefix = self._prefix(space, model) or self._create_space(space, model, vectors.shape[1])
            shards = defaultdict(list)
            for number, source_id, vector in zip(ids, source_ids, vectors, strict=True):
                shards[f"{prefix}{number // SHARD}"].append({"id": number, "source_id": source_id, "vector": vector})
            for shard, rows in shards.items():
                if not client.has_collection(shard):
                    self._create(shard, vectors.shape[1])
                for chunk in chunks(rows):
                    client.upsert(shard, chunk)
                self._unflushed.add(shard)
            self._note_changes(prefix, ids)

    def flush_soon(self) -> None:
        """Have Lite write out its new vectors while we work on, since closing would wait for that anyway."""
        shards, self._unflushed = self._unflushed, set()

        def flush(client: Any) -> None:
            with self._db.lock("milvus"):
                for shard in shards:
                    client.flush(shard)

        if shards and self._client and not self._settings.milvus_uri:
            # Should it fail, the vectors are still in Lite's log.
            self._stack.enter_context(ThreadPoolExecutor(1)).submit(flush, self._client)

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
        options = {
            "limit": limit,
            "search_params": {"metric_type": "IP", "params": {"ef": max(limit, MIN_EF)}},
            "consistency_level": "Strong" if fresh else "Session",  # Strong waits for the server's next clock tick
        }
        with self._milvus() as client:
            hits = [
                (hit["id"], hit["distance"])
                for shard, only in self._loaded(self._prefix(space, model), among)
                for hit in client.search(shard, [query], filter=only, **options)[0]
            ]
        return sorted(hits, key=lambda hit: -hit[1])[:limit]

    def nearest(
        self, space: str, model: str, queries: np.ndarray, limit: int, among: range
    ) -> list[list[tuple[int, float]]]:
        """For each query, the nearest ids with their cosines, best first. Only the shards of `among` are opened."""
        hits: list[list[tuple[int, float]]] = [[] for _ in queries]
        only = f"id >= {among.start} and id < {among.stop}"
        parameters = {"metric_type": "IP", "params": {"ef": MIN_EF}}
        with self._writing() as client:  # since Lite misses vectors while it writes them out
            for shard, _ in self._loaded(self._prefix(space, model), [*among[::SHARD], among[-1]]):
                answers = client.search(shard, list(queries), filter=only, limit=limit, search_params=parameters)
                for found, answer in zip(hits, answers, strict=True):
                    found += [(hit["id"], hit["distance"]) for hit in answer]
        return [sorted(found, key=lambda hit: (-hit[1], hit[0]))[:limit] for found in hits]

    def keep_in_memory(self, space: str) -> bool:
        """With Lite, take one step towards a copy for the searches that are not `fresh`. True if more steps remain."""
        if self._settings.milvus_uri or not (prefix := self._stored_prefix(space)):
            return False
        if space not in self._copies or self._copies[space][0] != prefix:
            copy = MemoryCopy(self._journal(prefix), partial(all_ids, self._db, space), partial(self._read, space))
            self._copies[space] = prefix, copy
        return self._copies[space][1].catch_up()

    def follow_writes(self, space: str) -> None:
        """If the space has a copy in memory, read one step of what has changed. That waits for a busy Lite."""
        if space in self._copies:
            self.keep_in_memory(space)

    def _read(self, space: str, ids: Sequence[int]) -> dict[int, np.ndarray]:
        """SQL's copies come first, since they are ten times quicker to read than Lite's."""
        found = copies_in_sql(self._db, space, ids)
        if rest := [number for number in ids if number not in found]:
            with self._milvus() as client:
                for shard, only in self._loaded(self._prefix(space), rest):
                    rows = client.query(shard, only, output_fields=["vector"])
                    found.update((row["id"], np.array(row["vector"], np.float32)) for row in rows)
        return found

    def ids(self, space: str, among: Iterable[int] | None = None) -> set[int]:
        """The ids that have a vector."""
        found: set[int] = set()
        with self._milvus() as client:
            for shard, _ in self._loaded(self._prefix(space), wanted := among if among is None else set(among)):
                first = int(shard.rpartition("_")[2]) * SHARD
                for low in range(first, first + SHARD, 10_000):  # a server returns 16,384 rows at most
                    if wanted is None or not wanted.isdisjoint(range(low, low + 10_000)):
                        rows = client.query(shard, f"id >= {low} and id < {low + 10_000}", output_fields=["id"])
                        found.update(row["id"] for row in rows)
        return found if wanted is None else found & wanted

    def sweep(self) -> None:
        """Drop the vectors whose rows have gone."""
        stale = defaultdict(list)
        for space, number in self._db.all(sa.select(T_Stale_Vector)):
            stale[space].append(number)
        for space, ids in stale.items():
            with self._writing() as client:
                if prefix := self._prefix(space):
                    for shard, only in self._loaded(prefix, ids):
                        client.delete(shard, filter=only)
                    self._note_changes(prefix, ids)
            with self._db.write() as connection:
                done = T_Stale_Vector.delete().where(T_Stale_Vector.c.space == space)
                execute_in(connection, done, T_Stale_Vector.c.id, ids)

    def reach(self, *, own: bool = False) -> None:
        """Raise an error that names the cause, unless Milvus answers."""
        with self._milvus(own=own) as client:
            if self._settings.milvus_uri:
                client.list_collections()  # which tries the token too
            else:
                client.get_server_version()

    def drop_all(self) -> None:
        """Delete this database's vectors, however damaged. The caller has closed, and holds Milvus's lock."""
        if self._settings.milvus_uri or not discard_lite(self._settings.home / "milvus"):
            prefixes = tuple(row.prefix for row in self._db.all(sa.select(T_Vector_Space)) if row.prefix)
            with self._milvus() as client:
                for shard in sorted(client.list_collections()):  # without its first shard, a space is known to be lost
                    if shard.startswith(prefixes):
                        client.drop_collection(shard)

    @contextmanager
    def _writing(self) -> Iterator[Any]:
        """One writer at a time, since Lite loses rows otherwise.

        The lock is freed first after a failure: closing waits for Lite's other users, who may be waiting for the lock.
        """
        with self._milvus() as client, self._db.lock("milvus"):
            yield client

    @contextmanager
    def _milvus(self, *, own: bool = False) -> Iterator[Any]:
        from grpc import RpcError
        from pymilvus import MilvusException

        try:
            yield self.connect(own=own)
        except (MilvusException, RpcError) as error:
            self.close()
            if _is_refusal(error):
                problem = "refused the token" if self._settings.milvus_token else "asks for a token"
                raise UserError(f"Milvus {problem}. Check the setting milvus_token, and its rights.") from None
            cause = str(getattr(error, "message", error)).rstrip(". ")
            advice = "" if self._settings.milvus_uri else " If its folder is damaged, run `eventalign reindex`."
            raise UnavailableError(f"Milvus failed: {cause}.{advice}") from error

    def _prefix(self, space: str, model: str | None = None) -> str | None:
        """What the names of the space's collections start with, or None before its first vector."""
        prefix = self._stored_prefix(space, model)
        if prefix and not self.connect().has_collection(f"{prefix}0"):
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
        self._create(f"{prefix}0", dimension)
        with self._db.write() as connection:
            replace(connection, T_Vector_Space.c.space, [{"space": space, "model": model, "prefix": prefix}])
        return prefix

    def _create(self, shard: str, dimension: int) -> None:
        from pymilvus import DataType

        client = self.connect()
        schema = client.create_schema()
        schema.add_field("id", DataType.INT64, is_primary=True)
        schema.add_field("source_id", DataType.VARCHAR, max_length=32)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
        client.create_collection(shard, schema=schema, consistency_level="Strong")
        if self._settings.milvus_uri:  # which then builds it in the background as the shard fills
            self._create_index(shard)

    def _create_index(self, shard: str) -> None:
        client = self.connect()
        index = client.prepare_index_params()
        index.add_index("vector", **INDEX)
        client.create_index(shard, index)

    def _loaded(self, prefix: str | None, among: Iterable[int] | None) -> Iterator[tuple[str, str]]:
        """The shards that may hold these ids, ready to be read, each with a filter for them."""
        client = self.connect()
        wanted = defaultdict(list)
        for number in among or ():
            wanted[f"{prefix}{number // SHARD}"].append(int(number))
        # To list its collections, Lite reads them all.
        for shard in client.list_collections() if among is None else filter(client.has_collection, sorted(wanted)):
            if prefix and shard.startswith(prefix):
                if client.get_load_state(shard)["state"].name != "Loaded":
                    if not client.list_indexes(shard):
                        self._create_index(shard)
                    client.load_collection(shard)
                yield shard, "" if among is None else f"id in {wanted[shard]}"


def _is_refusal(error: Exception) -> bool:
    """pymilvus words a refused token as it does an outage, but keeps the server's answer as the cause."""
    from grpc import RpcError, StatusCode

    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:  # it may name an error as its own cause
        causes.append(cause)
    refusals = StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED
    return any(isinstance(cause, RpcError) and cause.code() in refusals for cause in causes)
