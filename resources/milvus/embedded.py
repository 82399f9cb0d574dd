"""Milvus Lite, through its embedded API. Only its own process imports this."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from milvus_lite import Collection, CollectionSchema, DataType, FieldSchema, MilvusLite

from resources.milvus.shards import Matrix, Neighbour, packed


class EmbeddedShards:
    """Takes one call at a time. Its searches are exact: an index would be slow to build, and would save little."""

    def __init__(self, folder: Path) -> None:
        for collection in folder.glob("collections/*"):
            if not (collection / "schema.json").exists():  # its creation was cut short, and Lite would refuse its name
                shutil.rmtree(collection)
        self._lite = MilvusLite(str(folder))
        self._failure: OSError | None = None

    def close(self) -> bool:
        """False after a failed write. The process must then end, and the next one replays the log."""
        if not self._failure:
            self._lite.close()
        return not self._failure

    def names(self) -> list[str]:
        return self._lite.list_collections()

    def exists(self, shard: str) -> bool:
        return self._lite.has_collection(shard)

    def create(self, shard: str, dimension: int) -> None:
        fields = [
            FieldSchema("id", DataType.INT64, is_primary=True),
            FieldSchema("source_id", DataType.VARCHAR, max_length=32),
            FieldSchema("vector", DataType.FLOAT_VECTOR, dim=dimension),
        ]
        self._lite.create_collection(shard, CollectionSchema(fields))

    def drop(self, shard: str) -> None:
        self._lite.drop_collection(shard)

    def upsert(self, shard: str, ids: Sequence[int], source_ids: Sequence[str], vectors: Matrix) -> None:
        rows = [{"id": i, "source_id": s, "vector": v} for i, s, v in zip(ids, source_ids, vectors, strict=True)]
        with self._writing(shard) as collection:
            collection.upsert(rows)

    def delete(self, shard: str, ids: Sequence[int]) -> None:
        with self._writing(shard) as collection:
            collection.delete(ids)

    def flush(self, shard: str) -> None:
        with self._writing(shard) as collection:
            collection.flush()

    def present(self, shard: str, ids: Sequence[int]) -> list[int]:
        return [row["id"] for row in self._loaded(shard).get(ids, output_fields=["id"])]

    def read(self, shard: str, ids: Sequence[int]) -> list[tuple[int, str]]:
        rows = self._loaded(shard).get(ids, output_fields=["id", "vector"])
        return [(row["id"], packed(row["vector"])) for row in rows]

    def search(self, shard: str, queries: Matrix, limit: int, only: str, fresh: bool) -> list[list[Neighbour]]:
        answers = self._loaded(shard).search(queries, limit, "IP", expr=only, output_fields=[])
        return [[(hit["id"], hit["distance"]) for hit in answer] for answer in answers]

    def _loaded(self, shard: str) -> Collection:
        collection = self._lite.get_collection(shard)
        collection.load()
        return collection

    @contextmanager
    def _writing(self, shard: str) -> Iterator[Collection]:
        """After a failed write, as on a full disk, Lite's next one would discard what only its log still has."""
        if self._failure:
            raise OSError(f"{self._failure}, earlier on. If `eventalign serve` is running, restart it")
        collection = self._lite.get_collection(shard)
        try:
            yield collection
        except OSError as error:
            self._failure = error
            raise
