"""Which of its namesakes each place name means, judged from all the sources of an event."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import log
from typing import Protocol

from alignment_assets.fingerprint.entities.gazetteer import Entry, entry_of, kilometres, namesakes
from alignment_assets.fingerprint.entities.spelling import fold
from alignment_assets.fingerprint.lexicon import word_set
from alignment_assets.fingerprint.model import PLACE_KINDS, Entity

NEAR_KM = 50
MAX_NAMES = 12  # the most salient ones are weighed against each other
OPENING = 300  # characters of a source's words
CLEAR = 0.6  # the probability from which a reading is taken
# Factors on a name's salience in one source.
FIRST, IN_TITLE, IN_OPENING, AFTER_CUE, WITH_REGION, DEMONYM, NOT_A_REPORT = 1.5, 2.0, 1.5, 1.5, 1.5, 0.25, 0.5
# Factors on a reading's odds.
REGION_BESIDE, REGION_NAMED, NEIGHBOUR, SAME_REGION, SAME_COUNTRY = 300, 30, 100, 8, 5
_CUES = word_set("in near off at outside hits strikes 在 于 位于 发生")
_DEMONYM = re.compile(r"[a-z]+(?:ans?|ese|ish|[a-z]is?|ch|ek)|.")


class Source(Protocol):
    """What is read of a source. An `Item` has it all."""

    @property
    def source_id(self) -> str: ...
    @property
    def headline(self) -> str: ...
    @property
    def voice(self) -> str: ...
    @property
    def words(self) -> str: ...
    @property
    def entities(self) -> Sequence[Entity]: ...


@dataclass(slots=True)
class Toponym:
    """A place name as an event's sources use it."""

    candidates: dict[Entry, float]  # each with its odds
    salience: float = 0.0  # how much the sources dwell on it
    sources: dict[str, float] = field(default_factory=dict)  # its salience in each
    keys: set[str] = field(default_factory=set)  # those that fingerprints gave it
    is_subject: bool = False  # a source has it in its title or opening, and not just as a nationality

    def readings(self) -> dict[Entry, float]:
        """The probability of each candidate."""
        total = sum(self.candidates.values())
        return {entry: odds / total for entry, odds in self.candidates.items()}


def toponyms(sources: Sequence[Source]) -> list[Toponym]:
    """The sources' place names that the gazetteer has or that come with their region, most salient first."""
    found: dict[str, Toponym] = {}
    beside: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        for name, entity, following, salience, is_subject in _weighed(source):
            if name not in found:
                found[name] = Toponym({entry: _prior(entry) for entry in _candidates(entity.key)})
            toponym = found[name]
            if entity.key not in toponym.keys and "@" in entity.key and not entry_of(entity.key):
                toponym.candidates[Entry(entity.key, entity.name, entity.kind, None, entity.within)] = 0.1
            toponym.keys.add(entity.key)
            toponym.salience += salience
            toponym.sources[source.source_id] = salience
            toponym.is_subject |= is_subject
            beside[name].add(following)
    ranked = sorted(found, key=lambda name: -found[name].salience)
    witnesses = {name: found[name].readings() for name in ranked[:MAX_NAMES]}
    for name, toponym in found.items():
        if len(toponym.candidates) > 1:
            # A name that few sources give says little about one that they all do.
            share = len(toponym.sources) / 5
            others = [(r, min(len(found[n].sources) / share, 1)) for n, r in witnesses.items() if n != name]
            for entry in toponym.candidates:
                toponym.candidates[entry] *= _support(entry, beside[name], others)
    return [found[name] for name in ranked]


def _weighed(source: Source) -> Iterator[tuple[str, Entity, str, float, bool]]:
    """Each place of a source: its name, itself, the key that follows it, its salience, and whether it is a subject."""
    title, text, first = fold(source.headline[:120]).replace(" ", ""), f" {source.words} ", True
    for position, entity in enumerate(source.entities):
        if not entity.is_place or not (entity.within or _candidates(entity.key)):
            continue
        following = source.entities[position + 1].key if position + 1 < len(source.entities) else ""
        word = entity.written[0] if entity.written else ""
        start = text.find(f" {word} ")
        demonym = entity.kind == "country" and all(_is_demonym(word, entity.name) for word in entity.written)
        in_title, in_opening = len(word) > 1 and word in title, 0 <= start < OPENING
        factors = (
            (FIRST, first),
            (IN_TITLE, in_title),
            (IN_OPENING, in_opening),
            (AFTER_CUE, any(f" {cue} {word}" in text for cue in _CUES)),
            (WITH_REGION, following in entity.within),
            (DEMONYM, demonym),
            (NOT_A_REPORT, source.voice != "report"),
        )
        salience = 1 + log(entity.mentions)
        for factor, applies in factors:
            salience *= factor if applies else 1
        first &= demonym
        yield entity.key.partition("@")[0], entity, following, salience, (in_title or in_opening) and not demonym


@lru_cache(1 << 12)
def _is_demonym(word: str, country: str) -> bool:
    return bool(_DEMONYM.fullmatch(word)) and word not in fold(country).split() and word not in ("us", "the")


@lru_cache(1 << 14)
def _candidates(key: str) -> tuple[Entry, ...]:
    entry = entry_of(key)
    if entry and entry.is_territory:  # a fingerprint gives a QID only where it is sure
        return (entry,)
    return tuple(entry for entry in namesakes(key) if entry.kind in PLACE_KINDS and (entry.point or entry.within))


def _prior(entry: Entry) -> float:
    return float(max(entry.weight, 1))


def _support(entry: Entry, beside: set[str], others: list[tuple[dict[Entry, float], float]]) -> float:
    """How much likelier the event's other place names make this reading."""
    odds = 1.0 if beside.isdisjoint(entry.within[:1]) else REGION_BESIDE / REGION_NAMED
    for readings, trust in others:
        odds *= (1 + sum(chance * _affinity(entry, other) for other, chance in readings.items())) ** trust
    return odds


def _affinity(entry: Entry, other: Entry) -> float:
    if other.key in entry.containers:
        return SAME_COUNTRY if other.kind == "country" else REGION_NAMED
    if entry.key in other.containers:
        return SAME_REGION
    if not entry.within or entry.within[-1:] != other.within[-1:]:
        return 0
    if entry.point and other.point and other.kind != "region" and kilometres(entry.point, other.point) < NEAR_KM:
        return NEIGHBOUR
    return SAME_REGION if len(entry.containers) > 1 and entry.containers[0] == other.containers[0] else 1
