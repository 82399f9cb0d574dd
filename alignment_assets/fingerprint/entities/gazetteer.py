"""The gazetteer: what each spelling may stand for."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import asin, cos, radians, sin, sqrt
from operator import attrgetter
from typing import Any, NamedTuple, cast

from alignment_assets.fingerprint.entities.spelling import fold, key_of, spelling
from alignment_assets.fingerprint.lexicon import unpacked, word_lists
from alignment_assets.fingerprint.model import PLACE_KINDS, Alias, Kind

PROMINENT = 250  # the weight from which a name is taken without a hint in its sentence
FAMOUS = 1_000  # the weight of a world city
WELL_KNOWN = 100_000  # the weight of a country, and of the names in known.tsv
_LEARNED_WEIGHT = 1_000_000


type Point = tuple[float, float]  # latitude and longitude


class Entry(NamedTuple):
    key: str
    name: str
    kind: Kind
    qid: str | None = None
    within: tuple[str, ...] = ()
    weight: int = 0  # for a town, thousands of people
    name_zh: str = ""
    point: Point | None = None
    region: str = ""  # the key of the province that it lies in, where `within` has only its country

    @property
    def is_territory(self) -> bool:
        """Whether it is a country, or a region well enough known to tell towns apart."""
        return self.key == self.qid

    @property
    def containers(self) -> tuple[str, ...]:
        """The keys of the region and the country that it lies in."""
        return (self.region, *self.within) if self.region else self.within


type Candidates = tuple[Entry, ...]  # heaviest first


@dataclass(slots=True)
class Mention:
    """A name found in a text, before it is resolved to an entity. Caches share it among texts, so never change one."""

    surface: str  # as written
    form: str  # as the gazetteer spells it
    candidates: Candidates
    kind: Kind = "name"  # what its shape suggests
    doubtful: bool = False  # it may be an everyday word, or a person called like a town
    located: bool = False  # the words beside it show a place
    home: Candidates = ()  # the region after it: the Texas of "Paris, Texas"

    def as_located(self) -> Mention:
        """Like `replace(self, located=True)`, which is several times as slow."""
        return Mention(self.surface, self.form, self.candidates, self.kind, self.doubtful, True, self.home)


class _Table(NamedTuple):
    """The gazetteer as bytes. Most rows are never asked for, and parsing them all would slow every start."""

    rows: list[bytes]  # in order of key
    numbers: dict[str, bytes]  # for each spelling, those of its rows


@cache
def _table() -> _Table:
    rows, forms, numbers = unpacked("gazetteer.txt.zst").split(b"\n\n")
    return _Table(rows.split(b"\n"), dict(zip(forms.decode().split("\n"), numbers.split(b"\n"), strict=True)))


def _entry(row: bytes) -> Entry:
    key, name, kind, qid, within, weight, name_zh, point, region = row.decode().split("\t")
    latitude, _, longitude = point.partition(" ")
    where = (float(latitude), float(longitude)) if point else None
    return Entry(key, name, cast(Kind, kind), qid or None, (*within.split(),), int(weight), name_zh, where, region)


@lru_cache(1 << 16)
def listed(form: str) -> Candidates:
    """What the built-in gazetteer has under a spelling or a QID."""
    rows, numbers = _table()
    found = [_entry(rows[int(number)]) for number in numbers.get(form, b"").split()]
    return tuple(sorted(found, key=attrgetter("weight"), reverse=True))


@lru_cache(1 << 16)
def entry_of(key: str) -> Entry | None:
    """The built-in entry with this key."""
    return next(_rows_from(f"{key}\t"), None)


@lru_cache(1 << 14)
def namesakes(key: str) -> Candidates:
    """All that a name may stand for, given the key of any one of them, or of the bare name."""
    name = key.partition("@")[0]
    found = {*listed(name.replace("_", " ")), *_rows_from(f"{name}@")}
    return tuple(sorted(found, key=lambda entry: (-entry.weight, entry.key)))


def entries(min_weight: int) -> Iterator[Entry]:
    """Every built-in entry of at least this weight."""
    return (_entry(row) for row in _table().rows if int(row.split(b"\t")[5]) >= min_weight)


def _rows_from(prefix: str) -> Iterator[Entry]:
    rows, start = _table().rows, prefix.encode(errors="replace")
    return map(_entry, rows[bisect_left(rows, start) : bisect_left(rows, start + b"\xff")])


def kilometres(one: Point, other: Point) -> float:
    """The distance along the surface of the earth."""
    lat1, lon1, lat2, lon2 = map(radians, (*one, *other))
    return 12742 * asin(sqrt(sin((lat2 - lat1) / 2) ** 2 + cos(lat1) * cos(lat2) * sin((lon2 - lon1) / 2) ** 2))


def dominant(candidates: Candidates) -> Entry | None:
    """The candidate that far outweighs the others, if one does."""
    clear = len(candidates) == 1 or (candidates and candidates[0].weight >= 4 * max(candidates[1].weight, 1))
    return candidates[0] if clear else None


_caches: list[Any] = []


def cached_per_names[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Cache a function that takes Names. New Names empty the cache, which would keep the old ones in memory."""
    _caches.append(cached := lru_cache(1 << 17)(function))
    return cached


class Names:
    """The built-in gazetteer with learned aliases on top."""

    def __init__(self, aliases: Iterable[Alias] = ()) -> None:
        for stale in _caches:
            stale.cache_clear()
        self._built_in = _table().numbers
        self._learned: dict[str, Candidates] = {}
        self._replaced: dict[str, Entry] = {}  # a built-in key -> the learned entry that replaces it
        self.learned_spellings: set[str] = set()
        by_key: dict[str, list[Alias]] = defaultdict(list)
        for alias in sorted(set(aliases), key=str):
            by_key[alias.qid or key_of(alias.name)].append(alias)
        claims: dict[str, set[Entry]] = defaultdict(set)
        spelt: dict[str, set[Entry]] = defaultdict(set)
        for key, group in by_key.items():
            first = group[0]
            texts = {text for alias in group for text in (alias.alias, alias.name) if fold(text)}
            same = self._same_as(first) or self._named_in_full(first, texts)
            if same and (same.qid == first.qid or not first.qid):
                entry = same._replace(weight=_LEARNED_WEIGHT)
            elif same:
                own_key = same.key if same.point else key  # a town's key leads to its coordinates
                entry = same._replace(key=own_key, qid=first.qid, weight=_LEARNED_WEIGHT)
                claims[same.key].add(entry._replace(weight=same.weight))
            else:
                entry = Entry(key, first.name, first.kind, first.qid, (), _LEARNED_WEIGHT)
            self.learned_spellings |= texts
            for text in texts:
                spelt[spelling(text)].add(entry)
        self._replaced = {key: entries.pop() for key, entries in claims.items() if len(entries) == 1}
        self._learned = {form: tuple(sorted(entries, key=lambda e: e.key)) for form, entries in spelt.items()}
        self.forms: Collection[str] = {*self._built_in, *spelt} if spelt else self._built_in

    def _same_as(self, alias: Alias) -> Entry | None:
        """The built-in entry that an alias means, so that all its other spellings come along."""
        if alias.qid and (same := dominant(listed(alias.qid))):
            return same
        name, _, home = alias.name.partition(", ")
        homes = {entry.key for entry in self.get(spelling(home))}
        fitting = tuple(entry for entry in self.get(spelling(name)) if not home or homes.intersection(entry.within))
        same = dominant(fitting)
        if same is None or (same.is_territory and alias.qid):
            return None
        if alias.kind == "name":
            return None if fold(name) in word_lists().ordinary else same
        return same if same.kind in (alias.kind, "name") or {same.kind, alias.kind} <= PLACE_KINDS else None

    def _named_in_full(self, alias: Alias, texts: set[str]) -> Entry | None:
        """The person or organisation whose full name is among an alias's spellings."""
        entries = {entry for text in texts if " " in text for entry in self.get(fold(text)) if entry.name == text}
        fitting = [e for e in entries if not e.qid and e.kind not in PLACE_KINDS and alias.kind in (e.kind, "name")]
        return fitting[0] if len(fitting) == 1 else None

    def get(self, form: str) -> Candidates:
        """What a spelling may stand for."""
        found = listed(form) if form in self._built_in else ()
        if self._learned:
            learned = self._learned.get(form, ())
            found = tuple(self._replaced.get(entry.key, entry) for entry in found)
            keys = {entry.key for entry in learned}
            # Learning of another Paris makes the name ambiguous. It does not take the place of the famous one.
            if found and (found[0].is_territory or found[0].weight >= FAMOUS) and found[0].key not in keys:
                learned = tuple(entry._replace(weight=found[0].weight) for entry in learned)
            found = tuple(sorted((*learned, *(e for e in found if e.key not in keys)), key=lambda e: -e.weight))
        return found

    @cached_property
    def longest_by_prefix(self) -> dict[str, int]:
        """For the first two characters of each Chinese spelling, the length of the longest."""
        forms = sorted((form for form in self.forms if not form.isascii()), key=len)
        return {form[:2]: len(form) for form in forms}

    @cached_property
    def first_words(self) -> set[str]:
        """The first word of each spelling that has several."""
        return {form.partition(" ")[0] for form in self.forms if " " in form}
