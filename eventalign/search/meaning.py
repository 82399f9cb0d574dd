"""How near each passage is to a query in meaning.

The vectors are scanned in memory, in a copy that follows SQL. Milvus Lite needs from 0.2 to 3 s for a search of
100,000, and cannot be given a filter of that size.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import sqlalchemy as sa

from alignment_assets.fingerprint.words import words
from alignment_assets.vectors.topics import DERIVED, topic_vectors
from eventalign.search.keywords import last_aligned, revisions_stamp
from resources.errors import UserError
from resources.home import Home
from resources.models.transformer import transformer
from resources.mysql.database import Database, Query, chunks, rows_in
from resources.mysql.schema import T_Derived, T_Revision, T_Source
from resources.mysql.search_schema import T_Passage, T_Split
from resources.stamps import stamp

# One per vector. The number is its source's, and 0 once that has changed or gone. A topic's span is empty.
SPAN = np.dtype([("number", "i8"), ("start", "i4"), ("end", "i4"), ("chinese", "?")], align=True)
BLOCK = 5000  # sources that are loaded together
UNRELATED = 0.2  # the cosine that unrelated texts reach
TRUST_IN_TOPICS = 0.5  # quick vectors are often wrong, and must not outvote keywords

Number, Split, Passage = T_Source.c.number, T_Split.c, T_Passage.c
_FINISHED = sa.select(Number, Split.embedded).join(T_Split, Split.source_id == T_Source.c.source_id)


@dataclass(frozen=True)
class Block:
    spans: np.ndarray
    vectors: np.ndarray
    sums: np.ndarray  # of the vectors of other texts, and of Chinese ones


@dataclass
class Shelf:
    """Blocks are replaced and never changed, so a search can go on reading those that it was given."""

    versions: dict[int, Any] = field(default_factory=dict)  # by source number
    blocks: list[Block] = field(default_factory=list)

    def add(self, versions: dict[int, Any], load: Callable[[list[int]], Block]) -> None:
        new = sorted(number for number, version in versions.items() if self.versions.get(number) != version)
        self.drop(self.versions.keys() & new)
        for numbers in chunks(new, BLOCK):
            blocks, block = self.blocks, load(numbers)
            if blocks and len(blocks[-1].spans) < BLOCK:
                *blocks, last = blocks
                spans, vectors = np.append(last.spans, block.spans), np.vstack([last.vectors, block.vectors])
                block = Block(spans, vectors, last.sums + block.sums)
            self.blocks = [*blocks, block] if len(block.spans) else blocks
            self.versions.update((number, versions[number]) for number in numbers)

    def become(self, versions: dict[int, Any], load: Callable[[list[int]], Block]) -> None:
        self.drop(self.versions.keys() - versions.keys())
        self.add(versions, load)

    def drop(self, numbers: set[int]) -> None:
        if numbers:
            self.blocks = list(_without(self.blocks, list(numbers)))
            for number in numbers:
                del self.versions[number]


class Memory:
    """The vectors of passages, and the quick vectors of the sources whose passages still wait."""

    def __init__(self) -> None:
        self._passages, self._topics = Shelf(), Shelf()
        self._revisions = ""
        self._guard = Lock()

    def current(self, home: Home) -> tuple[list[Block], list[Block]]:
        with self._guard, home.db.read() as connection:
            load, held = partial(_load_passages, home, connection), self._passages.versions
            count, total = connection.execute(
                sa.select(sa.func.count(Split.embedded), sa.func.sum(Split.embedded))
            ).one()

            def differs() -> bool:
                return (count, total or 0) != (len(held), sum(held.values()))

            if differs():  # nearly always because more were embedded
                newer = _versions(connection, _FINISHED.where(Split.embedded > max(held.values(), default=0)))
                self._passages.add(newer, load)
                self._topics.drop(self._topics.versions.keys() & newer.keys())
            if differs():
                self._passages.become(_versions(connection, _FINISHED.where(Split.embedded.is_not(None))), load)
                self._revisions = ""
            aligned = connection.scalar(sa.select(sa.func.count()).where(T_Revision.c.aligned))
            if (revisions := f"{aligned} {revisions_stamp(connection, last_aligned(connection))}") != self._revisions:
                derived = _versions(connection, sa.select(Number, T_Derived.c.stamp).select_from(DERIVED))
                waiting = {number: version for number, version in derived.items() if number not in held}
                self._topics.become(waiting, partial(_load_topics, home, connection))
                self._revisions = revisions
            return self._passages.blocks, self._topics.blocks


_memories: WeakKeyDictionary[Database, Memory] = WeakKeyDictionary()


def refresh_vectors(home: Home) -> None:
    """Spare the next search the loading, if this is a process that searches."""
    if memory := _memories.get(home.db):
        memory.current(home)


def nearness(home: Home, text: str) -> tuple[np.ndarray, np.ndarray]:
    """Every span, and how near it is to the text: 0 for unrelated, 1 for the same."""
    passages, topics = _memories.setdefault(home.db, Memory()).current(home)
    model = home.settings.text_model
    near = [np.empty(0, np.float32)]
    if passages:
        (vector,) = transformer(model).encode([text])
        near += [(_dot(block, vector) - UNRELATED) / (1 - UNRELATED) for block in passages]
    if topics:
        (vector,) = topic_vectors(model, [words(text)])
        near += [TRUST_IN_TOPICS * cosines for cosines in _topic_cosines(topics, vector)]
    spans = np.concatenate([np.empty(0, SPAN), *(block.spans for block in (*passages, *topics))])
    return spans, np.concatenate(near).clip(0, 1) * (spans["number"] > 0)


def _topic_cosines(blocks: list[Block], vector: np.ndarray) -> Iterator[np.ndarray]:
    """Most of a quick vector says which language its text is in. The cosines are of what is left without that."""
    _, sizes, axes = np.linalg.svd(np.sum([block.sums for block in blocks], axis=0), full_matrices=False)
    languages = axes[sizes > 1e-3]
    rest = vector - languages.T @ (languages @ vector)
    for block in blocks:
        lengths = np.sqrt((1 - sum(_dot(block, axis) ** 2 for axis in languages)) + np.float32(1e-3))
        yield _dot(block, rest) / lengths / max(np.linalg.norm(rest), 1e-3)


def _dot(block: Block, vector: np.ndarray) -> np.ndarray:
    """Not through BLAS, whose threads spin and take several times as long while an ingest has the cores."""
    return np.einsum("ij,j->i", block.vectors, vector.astype(np.float32))


def _versions(connection: sa.Connection, query: Query) -> dict[int, Any]:
    return {number: version for number, version in connection.execute(query).all()}


def _load_passages(home: Home, connection: sa.Connection, numbers: list[int]) -> Block:
    query = (
        sa.select(
            Number,
            Passage.start,
            Passage.start + sa.func.char_length(Passage.text),
            T_Derived.c.language,
            Passage.vector,
            Split.model,
        )
        .join(T_Split, Split.source_id == T_Source.c.source_id)
        .join(T_Passage, Passage.source_id == T_Source.c.source_id)
        .outerjoin(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    )
    rows = rows_in(connection, query, Number, numbers)
    if {row.model for row in rows} - {stamp(home.settings.text_model)}:
        raise UserError(
            f"The passages were embedded by another model than {home.settings.text_model}. "
            "Set it back, or run `eventalign reindex`."
        )
    vectors = np.frombuffer(b"".join(row.vector for row in rows), np.float16).astype(np.float32)
    width = len(rows[0].vector) // 2 if rows else transformer(home.settings.text_model).encode([""]).shape[1]
    return _block((row[:4] for row in rows), vectors.reshape(-1, width))


def _load_topics(home: Home, connection: sa.Connection, numbers: list[int]) -> Block:
    rows = rows_in(
        connection, sa.select(Number, *T_Derived.c["language", "words"]).select_from(DERIVED), Number, numbers
    )
    vectors = topic_vectors(home.settings.text_model, (row.words.split() for row in rows))
    return _block(((row.number, 0, 0, row.language) for row in rows), vectors.astype(np.float32))


def _block(rows: Iterable[tuple[Any, ...]], vectors: np.ndarray) -> Block:
    spans = np.array([(number, start, end, language == "zh") for number, start, end, language in rows], SPAN)
    return Block(
        spans, vectors, np.array([vectors[spans["chinese"] == chinese].sum(axis=0) for chinese in (False, True)])
    )


def _without(blocks: list[Block], numbers: list[int]) -> Iterator[Block]:
    for block in blocks:
        spans = block.spans.copy()
        spans["number"][np.isin(spans["number"], numbers)] = 0
        if spans["number"].any():
            yield replace(block, spans=spans)
