"""One score from keywords and meaning, for sources and for passages."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

from eventalign.search.keywords import Keywords, Match
from eventalign.search.meaning import Found, Meaning, best_first


def combine(strength: float, nearness: float) -> float:
    """The chance that keywords or meaning is right. Weak keyword matches count for little: most texts have some."""
    return 1 - (1 - nearness) / (1 + strength**2)


def rank_sources(keywords: Keywords, meaning: Meaning, among: list[int] | None, depth: int) -> list[Found]:
    """The best by keywords and the best by meaning, each scored by both. A source is as near as its nearest span."""
    nearness = _by_source(meaning.nearest(depth, whole_sources=True))
    strengths = dict.fromkeys(islice(nearness, depth), 0.0)
    for wanted in (list(strengths), among):
        for match in keywords.best(depth, wanted):
            strengths[match.number] = max(strengths.get(match.number, 0), match.strength)
    nearness |= _by_source(meaning.within(strengths.keys() - nearness.keys()))
    return sorted((Found(combine(value, nearness.get(n, 0)), n) for n, value in strengths.items()), key=best_first)


def rank_passages(keywords: Keywords, meaning: Meaning, among: list[int] | None, depth: int) -> list[Found]:
    near = meaning.nearest(depth, whole_sources=False)[:depth]
    numbers = list({found.number for found in near})
    matches = {match for wanted in (numbers, among) for match in keywords.best(depth, wanted, parts=True)}
    return _merge(near, matches, meaning.within({match.number for match in matches}))


def best_passages(keywords: Keywords, meaning: Meaning, numbers: Collection[int]) -> dict[int, Found]:
    """Where each of these sources matches best."""
    near = meaning.within(numbers)
    matches = [match for number in numbers for match in keywords.best(3, [number], parts=True)]
    return {found.number: found for found in reversed(_merge(near, matches, near))}


def _by_source(ranked: list[Found]) -> dict[int, float]:
    best: dict[int, float] = {}
    for found in ranked:
        best.setdefault(found.number, found.score)
    return best


def _merge(near: list[Found], matches: Iterable[Match], around_matches: list[Found]) -> list[Found]:
    """Keywords are indexed in parts, before there are passages. A part and a passage that coincide are one hit."""
    passages = defaultdict(list)
    for found in around_matches:
        passages[found.number].append(found)
    candidates = list(near)
    for number, start, end, strength in matches:
        part = Found(combine(strength, 0), number, start, end)
        passage = max((other for other in passages[number] if _coincide(part, other)), default=part._replace(score=0))
        shown = passage if passage.end and passage.score > part.score else part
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
