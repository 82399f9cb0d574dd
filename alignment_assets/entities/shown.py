"""The places and names that an event shows: those that its sources leave little doubt about."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from alignment_assets.events.records import EventEntity
from alignment_assets.fingerprint.entities.gazetteer import FAMOUS, PROMINENT, entry_of, listed
from alignment_assets.fingerprint.entities.spelling import fold
from alignment_assets.fingerprint.entities.toponyms import has_word, is_nationality
from alignment_assets.fingerprint.lexicon import CALENDAR, HEADS, TITLES, is_dictionary_word, word_lists, word_set
from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item

MAX_PLACES, MAX_NAMES = 6, 10
MAX_CANDIDATES = 40
MIN_SOURCES = 0.02  # the share of an event's sources that must name what it shows
_PLAIN_PLACE_HEADS = word_set("street st ave blvd rd drive lane parkway highway county township river airport bridge")
_PLAIN_BODY_HEADS = word_set("department ministry navy guard hospital")
_STRAY = re.compile(r"(?![市县区镇州省站港的在于向对和与据])[\u4e00-\u9fff]|d[eu]")
_RUN_TOGETHER = re.compile(r"[a-z][A-Z].*[a-z][A-Z]")
# These have a capital, and name no one thing.
_PEOPLES = word_set(
    """islam muslim muslims islamic islamist christian christians catholic jew jews jewish hindu buddhist
    sunni shia shiite arab arabs kurd kurds kurdish latino hispanic nazi nazis olympic western lgbt lgbtq"""
)


@dataclass(slots=True)
class _Use:
    entity: Entity
    sources: int
    mentions: int
    is_nationality: bool  # in every source


def shown(members: Sequence[Item]) -> tuple[list[EventEntity], list[EventEntity]]:
    """Places, and other names, each most often named first."""
    uses = _uses(members)
    around = Counter([key for use in uses for key in (use.entity.key, *use.entity.within)])
    places: list[Entity] = []
    names: list[Entity] = []
    for use in uses[:MAX_CANDIDATES]:
        if use.sources < MIN_SOURCES * len(members):
            break
        if use.entity.is_place:
            chosen, fits = places, len(places) < MAX_PLACES and _is_plainly_a_place(use, around, members)
        else:
            chosen = names
            fits = len(names) < MAX_NAMES and _is_plainly_a_name(use, members) and not _repeats(use.entity, names)
        if fits and not _is_cut_short(use.entity, members):
            chosen.append(use.entity)
    return list(map(_row, places)), list(map(_row, names))


def _uses(members: Sequence[Item]) -> list[_Use]:
    """Each entity once, most often named first."""
    uses: dict[str, _Use] = {}
    for item in members:
        for entity in item.entities:
            if use := uses.get(entity.key):
                use.entity = entity
                use.sources += 1
                use.mentions += entity.mentions
                use.is_nationality = use.is_nationality and is_nationality(entity)
            else:
                uses[entity.key] = _Use(entity, 1, entity.mentions, is_nationality(entity))
    return sorted(uses.values(), key=attrgetter("sources", "mentions"), reverse=True)


def _row(entity: Entity) -> EventEntity:
    return EventEntity(key=entity.key, name=entity.name, kind=entity.kind, qid=entity.qid)


def _repeats(entity: Entity, others: list[Entity]) -> bool:
    """Whether an unlisted name is a more common one, cut short or run on: "Ann Quill Says" after "Ann Quill"."""
    if entity.qid or "@" in entity.key or entry_of(entity.key):
        return False
    keys = (other.key for other in others)
    if entity.key.isascii():
        own = f"_{entity.key}_"
        return any(own in f"_{key}_" or f"_{key}_" in own or f"_{key}s_".endswith(own) for key in keys)
    return any(entity.key in key or key in entity.key for key in keys)


def _is_plainly_a_place(use: _Use, around: Counter[str], members: Sequence[Item]) -> bool:
    """A small town that is named once, far from every other place, is more often a person or a word."""
    entity, mentions = use.entity, use.mentions
    entry = entry_of(entity.key)
    if entity.key.partition("@")[0] in _PEOPLES or (use.is_nationality and around[entity.key] == 1):
        return False
    if entry and entry.weight >= FAMOUS:
        in_company = any(around[key] > 1 for key in (entity.key, *entity.within[:1]))
        return mentions > 1 or in_company or _is_in_a_title(entity, members)
    if entry or "@" in entity.key:
        in_company = bool(entity.within) and around[entity.within[0]] > 1
        sizeable = bool(entry and entry.weight >= PROMINENT)
        # Two Chinese characters are often someone's name, however often they come.
        recurs = mentions > 2 and (sizeable or not entity.within or any(len(word) > 2 for word in entity.written))
        return recurs or (in_company and (mentions > 1 or sizeable or len(entity.within) > 1))
    if not entity.key.isascii():
        return mentions > 1 and not entity.key.endswith("区")
    head = entity.key.rpartition("_")[2]
    return head in _PLAIN_PLACE_HEADS or (
        mentions > 1 and (head in HEADS or (entity.kind != "place" and head not in word_lists().surnames))
    )


def _is_in_a_title(entity: Entity, members: Sequence[Item]) -> bool:
    titles = fold(" ".join(item.headline[:100] for item in members[:20]))
    return any(has_word(titles, word) for word in entity.written[:1])


def _is_cut_short(entity: Entity, members: Sequence[Item]) -> bool:
    """Whether a name always has the same stray character or particle beside it, and so is part of a longer one."""
    word = entity.written[0] if entity.written else entity.key
    if entity.key.isascii() and not entity.within and not entity.qid and not entry_of(entity.key):
        word = entity.key.replace("_", " ")
    elif len(word) != 2 or word.isascii() or entity.qid == entity.key:
        return False
    sides = [found for item in members[:20] for found in _beside(word, item.words)]
    return len(sides) > 1 and any(
        len(side) == 1 and _STRAY.fullmatch(*side) for side in map(set, zip(*sides, strict=True))
    )


def _beside(word: str, words: str) -> Iterator[tuple[str, str]]:
    """What comes before and after each use of a word, up to the next space."""
    for before, after in pairwise(words.split(word)):
        yield before[-20:].removesuffix(" ").rpartition(" ")[2], after[:20].removeprefix(" ").partition(" ")[0]


def _is_plainly_a_name(use: _Use, members: Sequence[Item]) -> bool:
    """A well-known name is. So is one with the shape of a person's or an organisation's, and any other if it recurs."""
    entity = use.entity
    entry = entry_of(entity.key)
    if entity.qid or "@" in entity.key or (entry and entry.weight >= FAMOUS):
        return True
    if entry and entry.kind != "name":
        words = entity.key.split("_")
        generic = len(words) == 2 and all(map(is_dictionary_word, words))  # Election Committee
        return use.mentions > 1 and entity.key not in _PEOPLES and not generic
    if not entity.key.isascii():
        return _is_chinese_name(use)
    return _is_phrase_a_name(use) if "_" in entity.key else _is_word_a_name(use, members)


def _is_chinese_name(use: _Use) -> bool:
    key, kind = use.entity.key, use.entity.kind
    if "_" in key:  # a foreign name in parts
        return True
    if kind == "organisation":
        return use.mentions > 1 and len(key) > 3
    if len(key) == 2:
        return use.mentions > 2
    has_a_word = len(key) == 3 and not word_lists().ordinary.isdisjoint((key[:2], key[1:]))
    return use.mentions > (2 if has_a_word or kind == "name" else 1) and not (has_a_word and kind == "name")


def _is_word_a_name(use: _Use, members: Sequence[Item]) -> bool:
    word = use.entity.key
    # An abbreviation is as often that of a term as that of a name.
    if use.sources <= 2 and (use.entity.name.isupper() or (use.sources == 1 and use.mentions <= 2)):
        return False
    if is_dictionary_word(word) or word in _PEOPLES or word in word_lists().given_names:
        return False
    if len(word) < (4 if use.entity.name.isupper() else 5) or _RUN_TOGETHER.search(use.entity.name):
        return False
    if word in word_lists().surnames and use.entity.kind != "person":
        return False
    if word.endswith("s") and (is_dictionary_word(word[:-1]) or listed(word[:-1]) or use.entity.name[:-1].isupper()):
        return False
    return f" {word} " not in " ".join(item.headline for item in members[:100])  # that is, in lower case


def _is_phrase_a_name(use: _Use) -> bool:
    _, given_names, surnames = word_lists()
    words = use.entity.key.split("_")
    if len(words) > 7 or max(map(len, words)) < 3 or any(word in TITLES or word in CALENDAR for word in words[:-1]):
        return False
    if words[-1] == "news" and listed(" ".join(words[:-1])):  # the heading of a site's local section
        return False
    everyday = [is_dictionary_word(word) for word in words]
    if use.entity.kind == "person":
        if any(len(word) > 2 and word.isalpha() and word.isupper() for word in use.entity.name.split()):
            return False  # letters after a name, or a sponsor's before it
        if use.mentions == 1 and words[0] not in given_names:
            return False
        return len(words) <= 4 and all(w in given_names or w in surnames or not is_dictionary_word(w) for w in words)
    if words[-1] in HEADS or "of" in words:
        if words[-1] in _PLAIN_BODY_HEADS:
            return use.mentions > 1 or not all(everyday)
        return use.mentions > 1 and (len(words) > 2 or not all(everyday))
    return (use.sources > 1 or use.mentions > 2) and not all(everyday)
