"""The passages that are nearest to a query in meaning. An unindexed source is judged by its topic vector."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from alignment_assets.fingerprint.words import HAN, words
from alignment_assets.vectors import topics
from eventalign.caching import until_next_write
from eventalign.search import indexing
from eventalign.search.meaning import shortlist
from eventalign.search.meaning.nonsense import NONSENSE, UNRELATED, vector_if_understood
from eventalign.search.query import Query
from resources.home import Home
from resources.milvus.vectors import MAX_LIMIT
from resources.mysql import database
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Derived, T_Source
from resources.mysql.search_schema import T_Passage, T_Split

RELATED_TOPIC = 0.25  # the lowest cosine at which a topic vector alone makes a hit
TRUST_IN_TOPICS = 0.5  # topic vectors are often wrong, and must not outvote keywords
FEWEST_HITS = 1000  # Milvus is asked for at least this many, so that texts in the other language are among them
FEW_WAITING = 0.05  # below this share of sources, reading their vectors is quicker than having Lite search all
FAVOURED = 100  # this many spans in the other language get a higher score; see `_favour`

Number, Passage = T_Source.c.number, T_Passage.c


class Found(NamedTuple):
    score: float
    number: int  # the source's
    start: int = 0
    end: int = 0  # 0 where the source matched as a whole


@dataclass(frozen=True)
class Space:
    """How one of Milvus's spaces is searched."""

    name: str
    query: np.ndarray
    id: sa.Column[Any]
    rows: database.Query  # each vector's id, source number, start, end and language, and whether to use it
    unrelated: float = 0
    trust: float = 1

    def score(self, cosine: float) -> float:
        return self.trust * _score(cosine, self.unrelated)


def preload_vectors(home: Home) -> bool:
    """Spare later searches one step of loading, and return whether more steps remain."""
    return home.vectors.keep_in_memory(indexing.SPACE) or _preload_topics(home)


def _preload_topics(home: Home) -> bool:
    """Only the sources that wait are searched by their topics, so the others' vectors can stay in Milvus."""
    return home.vectors.keep_in_memory(topics.SPACE, sa.select(Number).where(indexing.AMONG_WAITING))


def count_unindexed(db: Database) -> int:
    return until_next_write(db, "unindexed", lambda: indexing.count_waiting(db))


class Meaning:
    """One query, against the sources `among` or all. A score is 0 for unrelated and 1 for the same.

    A span is among the nearest only if its cosine is above `lowest`.
    """

    def __init__(self, home: Home, query: Query, among: set[int] | None, lowest: float) -> None:
        self._home, self._text, self._among = home, query.text, among
        self._lowest = lowest
        self._by_section = bool(query.section or query.besides_section)
        self._chinese = bool(HAN.search(query.text))
        self._ingesting = indexing.is_ingesting(home.db)
        self._spaces = list(self._spaces_for(query)) if lowest < NONSENSE else []
        self._closer: dict[int, Found] = {}  # by source: the unindexed ones that `_look_closer` embedded for this query
        self._favoured: dict[tuple[int, int, int], Found] = {}

    def nearest(self, depth: int, *, whole_sources: bool) -> list[Found]:
        """The nearest spans, best first: at least `depth` of them, or those of that many sources, if there are any."""
        near = [pair for space in self._spaces for pair in self._nearest_in(space, depth, whole_sources)]
        foreign = sorted((found for found, language in near if self._is_foreign(language)), key=best_first)
        self._favoured = {found[1:]: found for found in _favour(foreign[:FAVOURED]) if found.number not in self._closer}
        return sorted((self._favoured.get(found[1:], found) for found, _ in near), key=best_first)

    def within(self, numbers: Collection[int]) -> list[Found]:
        """The related spans of these sources, best first."""
        near = []
        for space in self._spaces:
            rows = self._rows(space.rows, Number, numbers)
            if ids := [row[0] for row in rows if row[-1]]:
                near += self._scored(space, rows, self._search(space, len(ids), ids, space.unrelated))
        return sorted((self._favoured.get(found[1:], found) for found, _ in near), key=best_first)

    def _is_foreign(self, language: str) -> bool:
        """Whether a text is in the other language. A query of unknown words has no language."""
        return self._lowest <= UNRELATED and (language == "zh") != self._chinese

    @cached_property
    def _vector(self) -> np.ndarray | None:
        return vector_if_understood(self._text, self._home.text_model)

    def _spaces_for(self, query: Query) -> Iterator[Space]:
        db, language = self._home.db, T_Derived.c.language
        if db.all(sa.select(T_Split.c.source_id).where(T_Split.c.embedded.is_not(None)).limit(1)):
            if self._vector is None:
                return
            end = Passage.start + sa.func.char_length(Passage.text)
            joined = T_Passage.join(T_Source, T_Source.c.source_id == Passage.source_id)
            joined = joined.outerjoin(T_Derived, T_Derived.c.source_id == Passage.source_id)
            rows = sa.select(Passage.id, Number, Passage.start, end, language, sa.true()).select_from(joined)
            if query.section:
                rows = rows.where(Passage.section == query.section)
            if query.besides_section:
                rows = rows.where(Passage.section != query.besides_section)
            yield Space(indexing.SPACE, self._vector, Passage.id, rows, UNRELATED)
        if not self._by_section and topics.topics_are_current(db) and count_unindexed(db):
            if not self._ingesting:  # an ingest keeps Milvus busy, and its own sources need not be found yet
                if count_unindexed(db) < FEW_WAITING * db.scalar(sa.select(sa.func.max(Number))):
                    _preload_topics(self._home)
                self._home.vectors.follow_writes(topics.SPACE)
            rows = sa.select(Number.label("id"), Number, sa.literal(0), sa.literal(0), language, indexing.WAITS)
            (vector,) = topics.topic_vectors(self._home.text_model.name, [words(query.text)])
            yield Space(topics.SPACE, vector, Number, rows.select_from(topics.DERIVED), trust=TRUST_IN_TOPICS)

    def _nearest_in(self, space: Space, depth: int, whole_sources: bool) -> list[tuple[Found, str]]:
        among = self._among
        for limit, ids in self._attempts(space, depth):
            cosines = self._search(space, limit, ids, 0 if space.id is Number else self._lowest)
            passing = among.intersection(cosines) if among is not None and space.id is Number else cosines
            rows = [row for row in self._rows(space.rows, space.id, passing) if among is None or row[1] in among]
            if len(cosines) < limit or len({row[1] for row in rows} if whole_sources else rows) >= depth:
                break
        if space.id is Number:
            self._look_closer(space, {row[1]: cosines[row[0]] for row in rows if row[-1] and self._is_foreign(row[-2])})
            rows = [row for row in rows if cosines[row[0]] > max(RELATED_TOPIC, self._lowest) or row[1] in self._closer]
        return self._scored(space, rows, cosines)

    def _look_closer(self, space: Space, cosines: dict[int, float]) -> None:
        """Score the nearest few waiting sources as if they were indexed, unless an ingest needs the processors.

        Those in the other language need it, since keywords cannot speak for them.
        """
        if not cosines or self._ingesting or self._vector is None:
            return
        numbers = nlargest(shortlist.SOURCES, cosines, key=cosines.__getitem__)
        for number, part, vector in shortlist.likeliest_parts(self._home, space.query, numbers):
            if (cosine := float(vector @ self._vector)) > self._lowest:
                score = max(_score(cosine, UNRELATED), space.score(cosines[number]))
                self._closer[number] = Found(score, number, part.start, part.start + len(part.text))

    def _scored(self, space: Space, rows: Iterable[database.Row], cosines: dict[int, float]) -> list[tuple[Found, str]]:
        return [
            (self._closer.get(number) or Found(space.score(cosines[i]), number, start, end), language)
            for i, number, start, end, language, counts in rows
            if counts and i in cosines
        ]

    def _attempts(self, space: Space, depth: int) -> Iterator[tuple[int, list[int] | None]]:
        """Ever more thorough searches: how many hits to ask for, and among which ids.

        Milvus is only ever given ids, never a user's text. Listing those of a broad filter takes long, so the nearest
        of all are tried first: enough of them usually pass.
        """
        limits = sorted({min(max(FEWEST_HITS, 2 * depth) * factor, MAX_LIMIT) for factor in (1, 4, 16)})
        among, listed = self._among, space.rows.with_only_columns(space.id)
        ids: list[int] | None = None
        if among is not None:
            yield from ((limit, None) for limit in limits if len(among) > 4 * limit)
            ids = list(among) if space.id is Number else [row[0] for row in self._rows(listed, Number, among)]
        elif self._by_section:
            ids = [row[0] for row in self._home.db.all(listed)]
        yield from ((limit, ids) for limit in limits)

    def _search(self, space: Space, limit: int, ids: list[int] | None, lowest: float) -> dict[int, float]:
        hits = self._home.vectors.search(space.name, self._home.text_model.name, space.query, limit, ids, fresh=False)
        return {i: cosine for i, cosine in hits if cosine > lowest}

    def _rows(self, query: database.Query, column: sa.Column[Any], values: Iterable[int]) -> list[database.Row]:
        with self._home.db.read() as connection:
            return rows_in(connection, query, column, values)


def best_first(found: Found) -> tuple[float, int, int]:
    return -found.score, found.number, found.start


def _score(cosine: float, unrelated: float) -> float:
    return (min(cosine, 1) - unrelated) / (1 - unrelated)


def _favour(foreign: Iterable[Found]) -> Iterator[Found]:
    """Keywords cannot match a text in the other language, so meaning counts twice for the nearest few of those."""
    ranks: dict[int, int] = {}
    for found in foreign:
        rank = ranks.setdefault(found.number, len(ranks) + 1)
        yield found._replace(score=1 - (1 - found.score) * (1 - found.score / rank))
