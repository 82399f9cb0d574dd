"""Evidence, from the sources of an event, that a Chinese name and an English one are the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from alignment_assets.entities.context import bracketed_pairs
from alignment_assets.entities.sounds import shared_consonants, spellings
from alignment_assets.fingerprint.entities.gazetteer import listed
from alignment_assets.fingerprint.lexicon import word_lists
from alignment_assets.fingerprint.model import Entity, Kind
from alignment_assets.fingerprint.words import HAN
from alignment_assets.matching.items import Item

type Evidence = Literal["brackets", "pinyin", "sound", "company"]

LEAD_CHARACTERS = 1000  # of a source's words, in which unknown ones are looked for
MIN_COMPANY = 3  # sources in each language, and at least half of them, for a name to be an event's subject
MAX_COMPARED = 30  # of an event's names in each language
_RUN_TOGETHER = re.compile(r"[A-Za-z]{4}[A-Z][A-Za-z]{5}")  # some sites strip the spaces from English


class Link(NamedTuple):
    """A row of T_Name_Link."""

    source_id: str
    entity_key: str
    name_zh: str
    same_as: str
    name: str
    kind: Kind
    evidence: Evidence
    witness_id: str


class _Name(NamedTuple):
    entity: Entity
    sources: list[str]
    is_subject: bool


def bracketed(item: Item) -> Iterator[Link]:
    """The pairs that one source gives, as in 高通（Qualcomm）."""
    for pair in bracketed_pairs(item):
        if not _RUN_TOGETHER.search(pair[1].name):
            one, other = (_Name(entity, [item.source_id], False) for entity in pair)
            yield _link(one, other, "brackets")


def in_event(items: Sequence[Item], joined: Container[str]) -> list[Link]:
    """The pairs that an event's sources in both languages suggest, of Chinese names that are not yet `joined`."""
    in_chinese, in_english = ([item for item in items if item.language == code] for code in ("zh", "en"))
    if not in_chinese or not in_english:
        return []
    english = _names(in_english, chinese=False)[:MAX_COMPARED]
    chinese = [name for name in _names(in_chinese, chinese=True) if name.entity.key not in joined][:MAX_COMPARED]
    found = {name.entity.key for name in chinese}
    # jieba takes no new brand for a name, so any word that the dictionary lacks may be one.
    words = [word for word in _unknown(in_chinese) if word.entity.key not in joined and word.entity.key not in found]
    links = _spelt_alike(chinese + words, english)
    subjects = [word for word in words if word.is_subject]
    alike = [(one, other) for one in chinese + subjects for other in english if _sound_alike(one, other)]
    links += _unrivalled(alike, "sound")
    taken = {key for link in links for key in (link.entity_key, link.same_as)}
    left = [[name for name in side if name.is_subject and name.entity.key not in taken] for side in (chinese, english)]
    pairs = [(one, other) for one in left[0] for other in left[1]]
    if len(pairs) == 1 and pairs[0][0].entity.kind == pairs[0][1].entity.kind.replace("name", "organisation"):
        links += _unrivalled(pairs, "company")
    return links


def in_batch(items: Sequence[Item], joined: Container[str]) -> list[Link]:
    """People whose names are spelt alike. Three syllables seldom are by chance, so they need not share an event."""
    people = [n for n in _names(items, chinese=True) if n.entity.kind == "person" and len(n.entity.key) == 3]
    people = [name for name in people if name.entity.key not in joined]
    spelt = frozenset().union(*(spellings(name.entity.key) for name in people))
    fitting = [item for item in items if spelt and any(e.key.replace("_", "") in spelt for e in item.entities)]
    return _spelt_alike(people, _names(fitting, chinese=False))


def unknown_phrases(item: Item) -> set[str]:
    """What may be Chinese names in a source: each word that no dictionary has, alone and with the next."""
    ordinary = word_lists().ordinary
    found = set()
    for word, following in pairwise([*item.words[:LEAD_CHARACTERS].split(), ""]):
        if not word.isascii() and word not in ordinary:
            found.add(word + following)
            if len(word) > 1:
                found.add(word)
    return found


def _names(items: Sequence[Item], *, chinese: bool) -> list[_Name]:
    """The people and organisations that have a name in only that language, most often named first."""
    entities, sources = {}, defaultdict(list)
    for item in items:
        for entity in item.entities:
            if entity.key.isascii() != chinese and not entity.is_place and "@" not in entity.key:
                entities[entity.key] = entity
                sources[entity.key].append(item.source_id)
    return _ranked(entities, sources, len(items))


def _unknown(items: Sequence[Item]) -> list[_Name]:
    ordinary, sources = word_lists().ordinary, defaultdict(list)
    for item in items:
        for word in dict.fromkeys(item.words[:LEAD_CHARACTERS].split()):
            if 2 <= len(word) <= 6 and word not in ordinary and HAN.fullmatch(word) and not listed(word):
                sources[word].append(item.source_id)
    return _ranked({word: Entity(word, word, "name", None, 1) for word in sources}, sources, len(items))


def _ranked(entities: dict[str, Entity], sources: dict[str, list[str]], total: int) -> list[_Name]:
    names = (_Name(entities[key], ids, len(ids) >= max(MIN_COMPANY, total / 2)) for key, ids in sources.items())
    return sorted(names, key=lambda name: -len(name.sources))


def _spelt_alike(chinese: list[_Name], english: list[_Name]) -> list[Link]:
    by_letters = defaultdict(list)
    for name in english:
        by_letters[name.entity.key.replace("_", "")].append(name)
    pairs = [
        (one, other)
        for one in chinese
        for letters in sorted(spellings(one.entity.key) & by_letters.keys())
        for other in by_letters[letters]
    ]
    return _unrivalled(pairs, "pinyin")


def _sound_alike(chinese: _Name, english: _Name) -> bool:
    """A short name sounds like many others, so it has to be what the event is about, in both languages."""
    if "_" in chinese.entity.key and "_" not in english.entity.key:
        return False
    count, share = shared_consonants(chinese.entity.key, english.entity.key)
    if chinese.is_subject and english.is_subject:
        return count >= 2 and share >= 0.5
    return count >= 4 and share >= 0.65 and ("_" in chinese.entity.key) == ("_" in english.entity.key)


def _unrivalled(pairs: list[tuple[_Name, _Name]], evidence: Evidence) -> list[Link]:
    """The pairs whose names are in no other."""
    uses = Counter(name.entity.key for pair in pairs for name in pair)
    return [_link(*pair, evidence) for pair in pairs if all(uses[name.entity.key] == 1 for name in pair)]


def _link(chinese: _Name, english: _Name, evidence: Evidence) -> Link:
    one, other = chinese.entity, english.entity
    kind = one.kind if other.kind == "name" else other.kind
    return Link(chinese.sources[0], one.key, one.name, other.key, other.name[:255], kind, evidence, english.sources[0])
