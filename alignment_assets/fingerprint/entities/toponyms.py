"""Which of its namesakes each place name means, judged from all the sources of an event."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from math import log
from operator import attrgetter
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
MIN_TITLE = 20  # characters before the name of a site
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
_CUES = tuple(f" {word}" for word in word_set("in near off at outside hits strikes 在 于 位于 发生"))
_MAY_BE_PLACES = PLACE_KINDS | {"name"}
_DEMONYM = re.compile(r"[a-z]+(?:ans?|ese|ish|[a-z]is?|ch|ek)|.")
_BEFORE_MASTHEAD = re.compile(r" [-–—] |[|_｜]")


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


def toponyms(sources: Sequence[Source], names: Container[str] | None = None) -> list[Toponym]:
    """The sources' most salient place names in order, or those among `names`.

    A name counts if the gazetteer has it or it comes with its region.
    """
    found: dict[str, Toponym] = {}
    for source in sources:
        for entity, following, salience, is_stressed in _weighed(source):
            name = entity.key.partition("@")[0]
            if not (toponym := found.get(name)):
                toponym = found[name] = Toponym(name, _priors(entity.key).copy())
            _note_reading(toponym, entity)
            toponym.sources[source.source_id] = salience
            toponym.beside.add(following)
            toponym.is_stressed |= is_stressed
    ranked = sorted([toponym for toponym in found.values() if toponym.odds], key=attrgetter("salience"), reverse=True)
    wanted = ranked[:MAX_NAMES] if names is None else [toponym for toponym in ranked if toponym.name in names]
    if unclear := [one for one in wanted if len(one.odds) > 1 or _is_commonplace(one.name)]:
        witnesses = [(toponym, toponym.readings()) for toponym in ranked[:MAX_NAMES]]
        for toponym in unclear:
            _weigh_evidence(toponym, [witness for witness in witnesses if witness[0] is not toponym])
    return wanted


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
    entities = source.entities
    places = [
        (position, entity)
        for position, entity in enumerate(entities)
        if entity.kind in _MAY_BE_PLACES and (entity.within or _priors(entity.key))
    ]
    if not places:
        return
    text, (title, masthead) = f" {source.words} ", _title_and_masthead(source.headline)
    for position, entity in places:
        key, _, kind, _, mentions, within, written = entity
        following = entities[position + 1].key if position + 1 < len(entities) else ""
        word = written[0] if written else key
        in_title, in_opening = has_word(title, word), f" {word} " in text[: OPENING + len(word) + 1]
        in_masthead = masthead and not in_title and mentions == 1 and has_word(masthead, word)
        after_cue, with_region = _follows_a_cue(text, word), following in within
        salience = (1 + log(mentions or 1)) * (
            (IN_TITLE if in_title else 1)
            * (IN_OPENING if in_opening else 1)
            * (AFTER_CUE if after_cue else 1)
            * (WITH_REGION if with_region else 1)
            * (DEMONYM if is_nationality(entity) else 1)
            * (IN_MASTHEAD if in_masthead else 1)
            * (MAY_BE_A_PERSON if kind == "name" else 1)
            * (1 if source.voice == "report" else NOT_A_REPORT)
        )
        stressed = in_title or in_opening or after_cue or with_region or mentions > 1
        yield entity, following, salience, stressed and kind != "name"


@lru_cache(1 << 15)
def _title_and_masthead(headline: str) -> tuple[str, str]:
    """Both are folded. A masthead is the site's name after a title."""
    line = headline[:160].partition("\n")[0]
    cut = _BEFORE_MASTHEAD.search(line, MIN_TITLE)
    return (fold(line[: cut.start()]), fold(line[cut.start() :])) if cut else (fold(line), "")


def _follows_a_cue(text: str, word: str) -> bool:
    return any(map(str.endswith, text.split(f" {word}")[:-1], repeat(_CUES)))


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


def _weigh_evidence(toponym: Toponym, witnesses: list[tuple[Toponym, dict[Entry, float]]]) -> None:
    """Raise the odds of each reading by how well it fits the event's other place names, given with their readings."""
    # A name that few sources give says little about one that they all do.
    enough = len(toponym.sources) / 5
    others = [(list(readings.items()), min(len(other.sources) / enough, 1)) for other, readings in witnesses]
    for entry in toponym.odds:
        support = 1.0 if toponym.beside.isdisjoint(entry.within[:1]) else REGION_BESIDE
        for readings, trust in others:
            support *= (1 + sum([chance * _affinity(entry, other) for other, chance in readings])) ** trust
        toponym.odds[entry] *= support
    clear = [entry for readings, _ in others for entry, chance in readings if chance >= CLEAR]
    toponym.unlisted = UNLISTED * max(map(_pull, clear), default=0)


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
    own, others = entry.containers, other.containers
    if other.key == entry.key:
        return NEIGHBOUR
    if other.key in own:
        return SAME_COUNTRY if other.kind == "country" else REGION_NAMED
    if entry.key in others:
        return SAME_REGION
    if not own or own[-1:] != others[-1:]:
        return 0
    if are_neighbours(entry, other):
        return NEIGHBOUR
    return SAME_REGION if len(own) > 1 and own[0] == others[0] else 1
