"""The gazetteer: what each spelling may stand for."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache, cached_property, lru_cache
from typing import Any, NamedTuple, cast

from alignment_assets.fingerprint.entities.spelling import fold, key_of, spelling
from alignment_assets.fingerprint.lexicon import packed_lines, word_lists
from alignment_assets.fingerprint.model import PLACE_KINDS, Alias, Kind

PROMINENT = 250  # the weight from which a name is taken without a hint in its sentence
FAMOUS = 1_000  # the weight of a world city
_LEARNED_WEIGHT = 1_000_000


class Entry(NamedTuple):
    key: str
    name: str
    kind: Kind
    qid: str | None = None
    within: tuple[str, ...] = ()
    weight: int = 0  # for a town, thousands of people


type Candidates = tuple[Entry, ...]  # heaviest first


class Mention(NamedTuple):
    """A name found in a text, before it is resolved to an entity."""

    surface: str  # as written
    form: str  # as the gazetteer spells it
    candidates: Candidates
    kind: Kind = "name"  # what its shape suggests
    doubtful: bool = False  # it may be an everyday word, or a person called like a town
    located: bool = False  # the words beside it show a place
    home: Candidates = ()  # the region after it: the Texas of "Paris, Texas"


@cache
def _rows() -> dict[str, str]:
    """Each spelling's rows, as text: most are never asked for, and parsing them all would slow every start."""
    rows: dict[str, str] = {}
    for row in packed_lines("gazetteer.tsv.xz"):
        for form in row[row.rindex("\t") + 1 :].split("|"):
            rows[form] = f"{rows[form]}\n{row}" if form in rows else row
    return rows


@lru_cache(1 << 16)
def _built_in(form: str) -> Candidates:
    entries = []
    for row in _rows()[form].split("\n"):
        name, kind, qid, parents, weight, _ = row.split("\t")
        within = tuple(parents.split())
        key = qid or key_of(name, within[0] if within else None)
        entries.append(Entry(key, name, cast(Kind, kind), qid or None, within, int(weight)))
    return tuple(sorted(entries, key=lambda entry: -entry.weight))


def _territory(qid: str) -> Entry | None:
    return next((entry for entry in _built_in(qid) if entry.qid == qid), None) if qid in _rows() else None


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
        self._rows = _rows()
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
            if same and (same.qid or not first.qid):
                entry = same._replace(weight=_LEARNED_WEIGHT)
            elif same:
                entry = same._replace(key=key, qid=first.qid, weight=_LEARNED_WEIGHT)
                claims[same.key].add(entry._replace(weight=same.weight))
            else:
                entry = Entry(key, first.name, first.kind, first.qid, (), _LEARNED_WEIGHT)
            self.learned_spellings |= texts
            for text in texts:
                spelt[spelling(text)].add(entry)
        self._replaced = {key: entries.pop() for key, entries in claims.items() if len(entries) == 1}
        self._learned = {form: tuple(sorted(entries, key=lambda e: e.key)) for form, entries in spelt.items()}
        self.forms: Collection[str] = {*self._rows, *spelt} if spelt else self._rows

    def _same_as(self, alias: Alias) -> Entry | None:
        """The built-in entry that an alias means, so that all its other spellings come along."""
        if alias.qid and (same := _territory(alias.qid)):
            return same
        name, _, home = alias.name.partition(", ")
        homes = {entry.key for entry in self.get(spelling(home))}
        fitting = tuple(entry for entry in self.get(spelling(name)) if not home or homes.intersection(entry.within))
        same = dominant(fitting)
        if same is None or (same.qid and alias.qid):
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
        found = _built_in(form) if form in self._rows else ()
        if self._learned:
            learned = self._learned.get(form, ())
            found = tuple(self._replaced.get(entry.key, entry) for entry in found)
            keys = {entry.key for entry in learned}
            # Learning of another Paris makes the name ambiguous. It does not take the place of the famous one.
            if found and (found[0].qid or found[0].weight >= FAMOUS) and found[0].key not in keys:
                learned = tuple(entry._replace(weight=found[0].weight) for entry in learned)
            found = tuple(sorted((*learned, *(e for e in found if e.key not in keys)), key=lambda e: -e.weight))
        return found

    @cached_property
    def longest_by_prefix(self) -> dict[str, int]:
        """For the first two characters of each Chinese spelling, the length of the longest."""
        forms = sorted((form for form in self.forms if not form.isascii()), key=len)
        return {form[:2]: len(form) for form in forms}
