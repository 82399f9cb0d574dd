"""A Milvus server, through pymilvus. Importing that takes a second, so this module is only imported for a server."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from grpc import RpcError, StatusCode
from pymilvus import DataType, MilvusClient, MilvusException

from resources.errors import UserError
from resources.milvus.shards import Matrix, MilvusError, Neighbour, packed
from resources.mysql.database import chunks

HNSW = {"index_type": "HNSW", "metric_type": "IP", "params": {"M": 16, "efConstruction": 200}}
FLAT = {"index_type": "FLAT", "metric_type": "IP"}
# Alignment searches these. An approximate index misses a few neighbours, and one of those can change many events.
SEARCHED_EXACTLY = "topics_"
MIN_EF = 256  # the fewest candidates that HNSW keeps while it searches

logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # it prints a traceback of what it raises


class RemoteShards:
    def __init__(self, uri: str, token: str) -> None:
        self._token = token
        with self._asking():
            self.client = MilvusClient(uri, token=token, dedicated=True)

    def close(self) -> None:
        self.client.close()

    def names(self) -> list[str]:
        with self._asking():
            return self.client.list_collections()

    def exists(self, shard: str) -> bool:
        with self._asking():
            return self.client.has_collection(shard)

    def create(self, shard: str, dimension: int) -> None:
        schema = self.client.create_schema()
        schema.add_field("id", DataType.INT64, is_primary=True)
        schema.add_field("source_id", DataType.VARCHAR, max_length=32)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimension)
        with self._asking():
            self.client.create_collection(shard, schema=schema, consistency_level="Strong")
            self._ensure_index(shard)  # which the server then builds in the background as the shard fills

    def drop(self, shard: str) -> None:
        with self._asking():
            self.client.drop_collection(shard)

    def upsert(self, shard: str, ids: Sequence[int], source_ids: Sequence[str], vectors: Matrix) -> None:
        rows = [{"id": i, "source_id": s, "vector": v} for i, s, v in zip(ids, source_ids, vectors, strict=True)]
        with self._asking():
            self.client.upsert(shard, rows)

    def delete(self, shard: str, ids: Sequence[int]) -> None:
        with self._asking():
            self._load(shard)
            self.client.delete(shard, ids=list(ids))

    def flush(self, shard: str) -> None:
        """A server flushes by itself."""

    def present(self, shard: str, ids: Sequence[int]) -> list[int]:
        return [row["id"] for row in self._rows(shard, ids, "id")]

    def read(self, shard: str, ids: Sequence[int]) -> list[tuple[int, str]]:
        return [(row["id"], packed(row["vector"])) for row in self._rows(shard, ids, "vector")]

    def search(self, shard: str, queries: Matrix, limit: int, only: str, fresh: bool) -> list[list[Neighbour]]:
        with self._asking():
            self._load(shard)
            answers = self.client.search(
                shard,
                list(queries),
                filter=only,
                limit=limit,
                search_params={"metric_type": "IP", "params": {"ef": max(limit, MIN_EF)}},
                consistency_level="Strong" if fresh else "Session",  # Strong waits for the server's next clock tick
            )
        return [[(hit["id"], hit["distance"]) for hit in answer] for answer in answers]

    def _rows(self, shard: str, ids: Sequence[int], field: str) -> list[dict[str, Any]]:
        with self._asking():
            self._load(shard)
            # A server returns 16,384 rows at most.
            return [row for chunk in chunks(ids, 10_000) for row in self.client.get(shard, chunk, [field])]

    def _load(self, shard: str) -> None:
        self._ensure_index(shard)
        if self.client.get_load_state(shard)["state"].name != "Loaded":
            self.client.load_collection(shard)

    def _ensure_index(self, shard: str) -> None:
        """Create the index if it is missing, or if it is approximate and must be exact."""
        exact = shard.startswith(SEARCHED_EXACTLY)
        for name in self.client.list_indexes(shard):
            if not exact or self.client.describe_index(shard, name)["index_type"] == FLAT["index_type"]:
                return
            self.client.release_collection(shard)
            self.client.drop_index(shard, name)
        index = self.client.prepare_index_params()
        index.add_index("vector", **(FLAT if exact else HNSW))
        self.client.create_index(shard, index)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except (MilvusException, RpcError) as error:
            if _is_refusal(error):
                problem = "refused the token" if self._token else "asks for a token"
                raise UserError(f"Milvus {problem}. Check the setting milvus_token, and its rights.") from None
            raise MilvusError(getattr(error, "message", error)) from error


def _is_refusal(error: Exception) -> bool:
    """pymilvus words a refused token as it does an outage, but keeps the server's answer as the cause."""
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:  # it may name an error as its own cause
        causes.append(cause)
    refusals = StatusCode.UNAUTHENTICATED, StatusCode.PERMISSION_DENIED
    return any(isinstance(cause, RpcError) and cause.code() in refusals for cause in causes)
