"""One score from keywords and meaning, for sources and for passages."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from eventalign.search.keywords import Keywords, Match
from eventalign.search.meaning import Found, Meaning, best_first

LOWEST_SCORE = 0.0001  # the least that shows. One rare word in a very long text would score less
PARTS_PER_SOURCE = 10


def combine(strength: float, nearness: float) -> float:
    """The chance that keywords or meaning is right. Weak keyword matches count for little: most texts have some."""
    return max(1 - (1 - nearness) / (1 + strength**2), LOWEST_SCORE)


def rank_sources(keywords: Keywords, meaning: Meaning, among: set[int] | None, depth: int) -> list[Found]:
    """The best by keywords and the best by meaning, each scored by both. A source is as near as its nearest span."""
    nearness = _by_source(meaning.nearest(depth, whole_sources=True))
    strengths = dict.fromkeys(islice(nearness, depth), 0.0)
    for wanted in (set(strengths), among):
        for match in keywords.best(depth, wanted):
            strengths[match.number] = max(strengths.get(match.number, 0), match.strength)
    nearness |= _by_source(meaning.within(strengths.keys() - nearness.keys()))
    return sorted((Found(combine(value, nearness.get(n, 0)), n) for n, value in strengths.items()), key=best_first)


def rank_passages(keywords: Keywords, meaning: Meaning, among: set[int] | None, depth: int) -> list[Found]:
    near = meaning.nearest(depth, whole_sources=False)[:depth]
    numbers = {found.number for found in near}
    matches = {match for wanted in (numbers, among) for match in keywords.best(depth, wanted, parts=True, strict=True)}
    return _merge(keywords, near, matches, meaning.within({match.number for match in matches}))


def best_passages(keywords: Keywords, meaning: Meaning, numbers: Collection[int]) -> dict[int, Found]:
    """Where each of these sources matches best."""
    near = meaning.within(numbers)
    return {found.number: found for found in reversed(_merge(keywords, near, _best_parts(keywords, numbers), near))}


def _best_parts(keywords: Keywords, numbers: Collection[int]) -> Iterator[Match]:
    """The strongest few parts of each source. All are asked for together, then those that were crowded out."""
    left = set(numbers)
    while left:
        limit = PARTS_PER_SOURCE * len(left)
        matches = keywords.best(limit, left, parts=True)
        yield from matches
        left = left - {match.number for match in matches} if len(matches) == limit else set()


def _by_source(ranked: list[Found]) -> dict[int, float]:
    best: dict[int, float] = {}
    for found in ranked:
        best.setdefault(found.number, found.score)
    return best


def _merge(keywords: Keywords, near: list[Found], matches: Iterable[Match], around_matches: list[Found]) -> list[Found]:
    """Keywords are indexed in parts, before there are passages. A part and a passage that coincide are one hit.

    Only a part is known to have the words that a query requires, so such a query is shown no passage.
    """
    only_parts = bool(keywords.expression.required)
    passages = defaultdict(list)
    for found in around_matches:
        passages[found.number].append(found)
    candidates = [] if only_parts else list(near)
    for number, start, end, strength in matches:
        part = Found(combine(strength, 0), number, start, end)
        passage = max((other for other in passages[number] if _coincide(part, other)), default=part._replace(score=0))
        shown = passage if passage.end and passage.score > part.score and not only_parts else part
        candidates.append(shown._replace(score=combine(strength, passage.score)))
    kept: defaultdict[int, list[Found]] = defaultdict(list)
    for found in sorted(candidates, key=best_first):
        if not any(_coincide(found, better) for better in kept[found.number]):
            kept[found.number].append(found)
    return sorted((found for of_source in kept.values() for found in of_source), key=best_first)


def _coincide(one: Found, other: Found) -> bool:
    """Half of the shorter lies in the longer. A whole source coincides with each of its spans."""
    shorter = min(one.end - one.start, other.end - other.start)
    return not shorter or 2 * (min(one.end, other.end) - max(one.start, other.start)) >= shorter
