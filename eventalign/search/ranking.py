"""One score from keywords and meaning, for sources and for passages."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from eventalign.search.keywords import Keywords


class Found(NamedTuple):
    score: float
    number: int  # the source's
    start: int = 0
    end: int = 0  # 0 where the source matched as a whole


def combine(strength: float, nearness: float) -> float:
    """The chance that either witness is right. Words that match weakly count for little, as most texts share some."""
    return 1 - (1 - nearness) / (1 + strength**2)


def favour_other_language(spans: np.ndarray, nearness: np.ndarray, chinese: bool) -> np.ndarray:
    """Keywords cannot speak for a text in the other language, so meaning speaks twice for the nearest few of those."""
    foreign = np.where(spans["chinese"] != chinese, nearness, 0)
    ranks: dict[int, int] = {}
    favoured = nearness.copy()
    for row in _top(foreign, 100):
        rank = ranks.setdefault(spans["number"][row], len(ranks) + 1)
        favoured[row] = 1 - (1 - nearness[row]) * (1 - nearness[row] / rank)
    return favoured


def rank_sources(
    keywords: Keywords, spans: np.ndarray, nearness: np.ndarray, among: list[int] | None, depth: int
) -> list[Found]:
    """The best by keywords and the best by meaning, each scored by both. A source is as near as its nearest span."""
    nearest = np.zeros(spans["number"].max(initial=0) + 1, nearness.dtype)
    np.maximum.at(nearest, np.ascontiguousarray(spans["number"]), nearness)
    strengths = dict.fromkeys(_top(nearest, depth), 0.0)
    for wanted in (list(strengths), among):
        for match in keywords.best(depth, wanted):
            strengths[match.number] = max(strengths.get(match.number, 0), match.strength)
    found = (Found(combine(value, float(nearest[n]) if n < len(nearest) else 0), n) for n, value in strengths.items())
    return sorted(found, key=_best_first)


def rank_passages(
    keywords: Keywords, spans: np.ndarray, nearness: np.ndarray, among: list[int] | None, depth: int
) -> list[Found]:
    """Keywords are indexed in parts, before there are passages. A part and a passage that coincide are one hit."""
    near = [Found(float(nearness[row]), *spans[row].item()[:3]) for row in _top(nearness, depth)]
    numbers = list({found.number for found in near})
    matches = {m for wanted in (numbers, among) for m in keywords.best(depth, wanted, parts=True)}
    rows = np.flatnonzero(np.isin(spans["number"], [match.number for match in matches]) & (nearness > 0))
    passages = defaultdict(list)
    for value, (number, start, end, _) in zip(nearness[rows].tolist(), spans[rows].tolist(), strict=True):
        passages[number].append(Found(value, number, start, end))
    for number, start, end, strength in matches:
        part = Found(combine(strength, 0), number, start, end)
        passage = max((other for other in passages[number] if _coincide(part, other)), default=part._replace(score=0))
        shown = passage if passage.end and passage.score > part.score else part
        near.append(shown._replace(score=combine(strength, passage.score)))
    kept: defaultdict[int, list[Found]] = defaultdict(list)
    for found in sorted(near, key=_best_first):
        if not any(_coincide(found, better) for better in kept[found.number]):
            kept[found.number].append(found)
    return sorted((found for of_source in kept.values() for found in of_source), key=_best_first)


def _coincide(one: Found, other: Found) -> bool:
    """Half of the shorter lies in the longer. A whole source coincides with each of its spans."""
    shorter = min(one.end - one.start, other.end - other.start)
    return not shorter or 2 * (min(one.end, other.end) - max(one.start, other.start)) >= shorter


def _top(values: np.ndarray, count: int) -> list[int]:
    """Where the highest positive values are, highest first."""
    places = np.flatnonzero(values > 0)
    if len(places) > count:
        places = places[np.argpartition(-values[places], count)[:count]]
    return places[np.argsort(-values[places], kind="stable")].tolist()


def _best_first(found: Found) -> tuple[float, int, int]:
    return -found.score, found.number, found.start
