"""Which of its namesakes each place name means, judged from all the sources of an event."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import log, prod
from typing import Protocol

from alignment_assets.fingerprint.entities.gazetteer import (
    FAMOUS,
    PROMINENT,
    Entry,
    entry_of,
    kilometres,
    listed,
    namesakes,
)
from alignment_assets.fingerprint.entities.spelling import fold
from alignment_assets.fingerprint.lexicon import word_lists, word_set
from alignment_assets.fingerprint.model import PLACE_KINDS, Entity

NEAR_KM = 50
MAX_NAMES = 12  # the most salient ones are weighed against each other
OPENING = 300  # characters of a source's words
CLEAR = 0.6  # the probability from which a reading is taken
# Factors on a name's salience in one source.
IN_TITLE, IN_OPENING, AFTER_CUE, WITH_REGION = 1.5, 1.5, 1.5, 1.5
DEMONYM, IN_MASTHEAD, MAY_BE_A_PERSON, NOT_A_REPORT = 0.25, 0.2, 0.3, 0.5
# Factors on a reading's odds.
REGION_BESIDE, REGION_NAMED, NEIGHBOUR, SAME_REGION, SAME_COUNTRY = 10, 30, 100, 8, 5
CHINESE_SPELLING, ENGLISH_SPEAKING = 1000, 4
SIZE, MAX_WEIGHT = 0.8, 10_000  # a place is in the news by this power of its weight
UNLISTED = 1.0  # the weight of a district that the gazetteer lacks, of a city that the sources name
_ENGLISH_SPEAKING = ("united states", "united kingdom", "canada", "australia", "new zealand", "ireland")
_CUES = word_set("in near off at outside hits strikes 在 于 位于 发生")
_DEMONYM = re.compile(r"[a-z]+(?:ans?|ese|ish|[a-z]is?|ch|ek)|.")
_MASTHEAD = re.compile(r"(?<=.{20})(?: [-–—] |[|_｜]).*")  # the site's name after a title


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

    name: str  # its key, without the region
    odds: dict[Entry, float]  # of each place that it may mean
    unlisted: float = 0.0  # the odds that it means none of them
    sources: dict[str, float] = field(default_factory=dict)  # its salience in each: how much that dwells on it
    beside: set[str] = field(default_factory=set)  # the keys of the names that follow it
    is_stressed: bool = False  # a source gives it more than a passing mention

    @property
    def salience(self) -> float:
        return sum(self.sources.values())

    def readings(self) -> dict[Entry, float]:
        """The probability of each place that it may mean."""
        total = sum(self.odds.values()) + self.unlisted
        return {entry: odds / total for entry, odds in self.odds.items()}

    def meaning(self) -> Entry | None:
        """The place that it means, if that is clear."""
        readings = self.readings()
        best = max(readings, key=readings.__getitem__)
        return best if readings[best] >= CLEAR else None


def toponyms(sources: Sequence[Source]) -> list[Toponym]:
    """The sources' place names that the gazetteer has or that come with their region, most salient first."""
    found: dict[str, Toponym] = {}
    for source in sources:
        for entity, following, salience, is_stressed in _weighed(source):
            name = entity.key.partition("@")[0]
            if not (toponym := found.get(name)):
                toponym = found[name] = Toponym(name, dict(_priors(entity.key)))
            _note_reading(toponym, entity)
            toponym.sources[source.source_id] = salience
            toponym.beside.add(following)
            toponym.is_stressed |= is_stressed
    ranked = sorted((toponym for toponym in found.values() if toponym.odds), key=lambda toponym: -toponym.salience)
    witnesses = [(toponym, toponym.readings()) for toponym in ranked[:MAX_NAMES]]
    for toponym in ranked:
        if len(toponym.odds) > 1 or _is_commonplace(toponym.name):
            # A name that few sources give says little about one that they all do.
            enough = len(toponym.sources) / 5
            others = [(r, min(len(other.sources) / enough, 1)) for other, r in witnesses if other is not toponym]
            for entry in toponym.odds:
                toponym.odds[entry] *= _support(entry, toponym.beside, others)
            clear = (entry for readings, _ in others for entry, chance in readings.items() if chance >= CLEAR)
            toponym.unlisted = UNLISTED * max(map(_pull, clear), default=0)
    return ranked


@lru_cache(1 << 14)
def _is_commonplace(name: str) -> bool:
    """Whether a name is made of everyday words and surnames, as those of many unlisted districts are: Old Town."""
    ordinary, _, surnames = word_lists()
    return all(word in ordinary or word in surnames for word in name.split("_"))


def _pull(entry: Entry) -> float:
    """The support that a place would give to an unlisted district of its own."""
    if entry.kind == "city":
        return NEIGHBOUR if entry.weight >= PROMINENT else 0
    return REGION_NAMED if entry.kind == "region" else 0


def _note_reading(toponym: Toponym, entity: Entity) -> None:
    """Take in what one source knows beyond the name: its Chinese spelling, or the region of an unlisted village."""
    if not (entry := entry_of(entity.key)):
        if "@" in entity.key:
            toponym.odds[Entry(entity.key, entity.name, entity.kind, None, entity.within)] = 0.1
        elif entity.written and not entity.written[0].isascii():
            spelt = listed(entity.written[0])
            toponym.odds |= {e: CHINESE_SPELLING * max(e.weight, 1) for e in spelt if e in toponym.odds}
    elif entity.written and not entity.written[0].isascii():
        toponym.odds[entry] = CHINESE_SPELLING * max(entry.weight, 1)


def _weighed(source: Source) -> Iterator[tuple[Entity, str, float, bool]]:
    """Each place of a source, with the key that follows it, its salience, and whether the source stresses it."""
    entities, text = source.entities, f" {source.words} "
    headline = source.headline[:160].partition("\n")[0]
    title = fold(own := _MASTHEAD.sub("", headline))
    masthead = fold(headline[len(own) :])
    for position, entity in enumerate(entities):
        if not (entity.is_place or entity.kind == "name") or not (entity.within or _priors(entity.key)):
            continue
        following = entities[position + 1].key if position + 1 < len(entities) else ""
        word = entity.written[0] if entity.written else entity.key
        demonym = is_nationality(entity)
        in_title, in_opening = has_word(title, word), 0 <= text.find(f" {word} ") < OPENING
        in_masthead = not in_title and entity.mentions == 1 and has_word(masthead, word)
        after_cue, with_region = any(f" {cue} {word}" in text for cue in _CUES), following in entity.within
        factors = (
            (IN_TITLE, in_title),
            (IN_OPENING, in_opening),
            (AFTER_CUE, after_cue),
            (WITH_REGION, with_region),
            (DEMONYM, demonym),
            (IN_MASTHEAD, in_masthead),
            (MAY_BE_A_PERSON, not entity.is_place),
            (NOT_A_REPORT, source.voice != "report"),
        )
        salience = (1 + log(entity.mentions or 1)) * prod(factor for factor, applies in factors if applies)
        stressed = in_title or in_opening or after_cue or with_region or entity.mentions > 1
        yield entity, following, salience, stressed and entity.is_place


def has_word(text: str, word: str) -> bool:
    return f" {word} " in f" {text} " if word.isascii() else len(word) > 1 and word in text


def is_nationality(entity: Entity) -> bool:
    """Whether a source names a country or a continent only by a word such as "Canadian"."""
    wide = entity.kind == "country" or (entity.kind == "place" and not entity.within and entry_of(entity.key))
    return bool(wide and entity.written) and all(_is_demonym(word, entity.name) for word in entity.written)


@lru_cache(1 << 12)
def _is_demonym(word: str, country: str) -> bool:
    return bool(_DEMONYM.fullmatch(word)) and word not in fold(country).split() and word not in ("us", "the")


@lru_cache(1 << 16)
def _priors(key: str) -> dict[Entry, float]:
    """The places that a name may mean, each with its odds before any evidence."""
    entry = entry_of(key)
    if entry and entry.is_territory:  # a fingerprint gives a QID only where it is sure
        return {entry: entry.weight**SIZE}
    # Asia has no coordinates, and is still not the village of that name.
    smallest = PROMINENT if entry and not entry.within and entry.weight >= FAMOUS else 0
    # A name that English uses for several places more often means one where English is spoken.
    english = {listed(country)[0].key for country in _ENGLISH_SPEAKING}
    return {
        entry: min(max(entry.weight, 1), MAX_WEIGHT) ** SIZE
        * (1 if english.isdisjoint(entry.within) else ENGLISH_SPEAKING)
        for entry in namesakes(key)
        if entry.kind in PLACE_KINDS and (entry.point or entry.within) and entry.weight >= smallest
    }


def _support(entry: Entry, beside: set[str], others: list[tuple[dict[Entry, float], float]]) -> float:
    """How much likelier the event's other place names make this reading."""
    odds = 1.0 if beside.isdisjoint(entry.within[:1]) else REGION_BESIDE
    for readings, trust in others:
        odds *= (1 + sum(chance * _affinity(entry, other) for other, chance in readings.items())) ** trust
    return odds


def are_neighbours(one: Entry, other: Entry) -> bool:
    """Whether two towns or districts lie near each other."""
    if (
        not one.point
        or not other.point
        or abs(one.point[0] - other.point[0]) > 1
        or other.kind in ("region", "country")
    ):
        return False
    return kilometres(one.point, other.point) < NEAR_KM


def _affinity(entry: Entry, other: Entry) -> float:
    if other.key == entry.key:
        return NEIGHBOUR
    if other.key in entry.containers:
        return SAME_COUNTRY if other.kind == "country" else REGION_NAMED
    if entry.key in other.containers:
        return SAME_REGION
    if not entry.within or entry.within[-1:] != other.within[-1:]:
        return 0
    if are_neighbours(entry, other):
        return NEIGHBOUR
    return SAME_REGION if len(entry.containers) > 1 and entry.containers[0] == other.containers[0] else 1
