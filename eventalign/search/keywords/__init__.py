"""The texts that match a query's words and operators, by BM25."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from tantivy import Occur, Query

from alignment_assets.fingerprint.words import words
from alignment_assets.vectors.rarity import frequencies_by_language
from eventalign.search.keywords.fields import SCHEMA, all_hits, field_values, numbered, tagged, terms
from eventalign.search.keywords.index import searcher_for_query
from eventalign.search.syntax import AllOf, AnyOf, Node, Words, parse
from resources.home import Home

MAX_TERMS = 64  # a longer query keeps only its rarest words
BROAD = 20  # a filter is broad if it passes this many times as many sources as are asked for
STOP_WORD = 6.2  # the Zipf frequency that "their" and 我们 reach


class Match(NamedTuple):
    number: int  # the source's
    start: int
    end: int
    strength: float  # BM25 as a share of the query's weight, plus 1 if the text has all of its words


class Keywords:
    """One query's words and operators, against the index as it stood when this was made."""

    def __init__(self, home: Home, text: str, section: str | None = None, besides: str | None = None) -> None:
        self._searcher = searcher_for_query(home)
        self._sections = [tagged(f"section {section}")] if section else []
        if besides:
            others = [(Occur.Must, tagged("in a section")), (Occur.MustNot, tagged(f"section {besides}"))]
            self._sections.append(Query.boolean_query(others))
        self.expression = expression = parse(text)
        scored, self._total = self._weighed(expression.wanted)
        every = _matching(expression.wanted)
        # Add a bonus for having every word: BM25 alone rates even a rare word low in a long text.
        self._query = _any([scored, Query.const_score_query(every, self._total)])
        self._enough = _any([every, *map(_matching, expression.required or _telling_words(expression.plain))])

    def knows(self, word: str) -> bool:
        """Whether some source has this word."""
        return bool(self._searcher.search(_matching(Words(word, phrase=True)), 1, count=False).hits)

    def sources_with(self, node: Node) -> set[int]:
        return self._numbers(_matching(node).and_must_match(tagged("whole")))

    def sources_with_section(self, section: str) -> set[int]:
        return self._numbers(tagged(f"section {section}"))

    def best(self, limit: int, among: set[int] | None, *, parts: bool = False, strict: bool = False) -> list[Match]:
        """The strongest matches among whole sources, or among their parts. Only parts have sections.

        With `strict`, each has all that the query requires. Otherwise one such thing, or one telling word, is enough.
        """
        filters = [self._enough, *(self._sections or [tagged("part" if parts else "whole")])]
        if strict:
            filters += map(_matching, self.expression.required)
        if among is None:
            return self._strongest(filters, limit)
        if len(among) > BROAD * limit:  # listing them takes long, and enough of the strongest of all usually pass
            strongest = self._strongest(filters, BROAD * limit)
            passing = [match for match in strongest if match.number in among]
            if len(passing) >= limit or len(strongest) < BROAD * limit:
                return passing[:limit]
        return self._strongest([*filters, numbered(among)], limit)

    def _strongest(self, filters: list[Query], limit: int) -> list[Match]:
        query = self._query.and_must_match(*(Query.const_score_query(only, 0) for only in filters))
        hits = self._searcher.search(query, limit, count=False).hits
        fields = (field_values(self._searcher, name, hits) for name in ("number", "start", "end"))
        return list(map(Match, *fields, (score / self._total for score, _ in hits), strict=True))

    def _numbers(self, query: Query) -> set[int]:
        return set(field_values(self._searcher, "number", all_hits(self._searcher, query)))

    def _weighed(self, node: Node) -> tuple[Query, float]:
        """A query that scores by BM25, and its weight: about what a text that has all of it once scores."""
        if isinstance(node, Words):
            counts = {term: self._searcher.doc_freq("words", term) for term in terms(node.text)}
            rarest = sorted(counts, key=lambda term: (not counts[term], counts[term]))[:MAX_TERMS]
            size = max([self._searcher.num_docs, *counts.values()])  # a word's count includes deleted texts
            weight = sum(math.log(1 + (size - counts[term] + 0.5) / (counts[term] + 0.5)) for term in rarest)
            return _any(map(_word, rarest)), weight
        parts = [(query, weight) for query, weight in map(self._weighed, node.parts) if weight]
        total = sum(weight for _, weight in parts)
        if isinstance(node, AllOf) or not parts:
            return _any(query for query, _ in parts), total
        mean = total / len(parts)  # each side of an OR counts the same, however long or rare it is
        return Query.disjunction_max_query([Query.boost_query(query, mean / weight) for query, weight in parts]), mean


def _matching(node: Node) -> Query:
    """The texts that have all of the words, the phrase, or one side of the OR."""
    if isinstance(node, AnyOf):
        return _any(map(_matching, node.parts))
    if isinstance(node, AllOf):
        needed = list(map(_matching, node.parts))
    elif node.phrase and len(sequence := terms(node.text)) > 1:
        return Query.phrase_query(SCHEMA, "words", [*sequence])
    else:
        needed = list(map(_word, set(terms(" ".join(words(node.text))))))
    return Query.boolean_query([(Occur.Must, query) for query in needed])


def _telling_words(text: str) -> list[Words]:
    """Leave out words like "the", and lone letters or characters: most texts share some of those with any query."""
    english, chinese = (frequencies_by_language()[language] for language in ("en", "zh"))
    return [Words(w) for w in set(words(text)) if len(w) > 1 and english.get(w, chinese.get(w, 0)) < STOP_WORD]


def _word(term: str) -> Query:
    return Query.term_query(SCHEMA, "words", term, "freq")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
