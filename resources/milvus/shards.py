"""What we ask of Milvus, which a server and Lite each do in their own way. A shard is one collection."""

import struct
from base64 import b64encode
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from resources.errors import UnavailableError

if TYPE_CHECKING:
    import numpy as np

type Matrix = np.ndarray | list[list[float]]  # one vector in each row
type Neighbour = tuple[int, float]  # an id and its cosine


class MilvusError(UnavailableError):
    def __init__(self, cause: object, advice: str = "") -> None:
        super().__init__(f"Milvus failed: {str(cause).rstrip('. ')}. {advice}".rstrip())


def packed(vector: Sequence[float]) -> str:
    """Base64 of its 32-bit floats, which passes between processes several times as fast as numbers in JSON."""
    return b64encode(struct.pack(f"{len(vector)}f", *vector)).decode()


class Shards(Protocol):
    def names(self) -> list[str]: ...

    def exists(self, shard: str) -> bool: ...

    def create(self, shard: str, dimension: int) -> None: ...

    def drop(self, shard: str) -> None: ...

    def upsert(self, shard: str, ids: Sequence[int], source_ids: Sequence[str], vectors: Matrix) -> None: ...

    def delete(self, shard: str, ids: Sequence[int]) -> None: ...

    def flush(self, shard: str) -> None: ...

    def present(self, shard: str, ids: Sequence[int]) -> list[int]:
        """Those of the ids that have a vector."""

    def read(self, shard: str, ids: Sequence[int]) -> list[tuple[int, str]]:
        """Those of the ids that have a vector, each with it as `packed` spells it."""

    def search(self, shard: str, queries: Matrix, limit: int, only: str, fresh: bool) -> list[list[Neighbour]]:
        """Each query's nearest rows that pass the filter `only`, best first. Unless `fresh`, it may miss new rows."""
