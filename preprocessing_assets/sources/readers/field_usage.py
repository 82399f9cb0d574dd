"""Work out which fields of the records gave their text, time and id, and which long texts were left, for a dry run.

A source is compared with its record's values, so this holds for every mapper, and for `fields`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.records import Reject, Source

SAMPLED = 500  # records of each file
NO_FIELD = "(none)"
_LONG = 45  # bytes of letters: ten English words, or fifteen Chinese characters
_PIECE = 8  # letters
_COMPARED = 20_000  # characters
_MAX_DEPTH = 12
_NOT_LETTERS = re.compile(r"[\W_]+")
_PROFILE = re.compile(r"(?:user|author|from|mentions|annotations)(?:\.|$)")  # these describe people and topics
_HAS_WORDS = re.compile(r"[^\0-\x7f]|\w \w")

type Leaves = list[tuple[str, Any]]  # each value with its dotted path, as `fields` takes it


@dataclass
class FieldUsage:
    """For each source folder, how many records had each field in each role: text, time, id or unused."""

    counts: defaultdict[str, Counter[tuple[str, str]]] = field(default_factory=lambda: defaultdict(Counter))
    examples: dict[tuple[str, str, str], str] = field(default_factory=dict)  # by folder, role and field
    _seen: Counter[str] = field(default_factory=Counter)

    def add(self, origin: Origin, draft: Draft, item: Source | Reject) -> None:
        self._seen[origin.file] += 1
        if draft.record and not draft.problem and self._seen[origin.file] <= SAMPLED:
            for (role, path), value in {(role, path): value for role, path, value in _roles(draft, item)}.items():
                self.counts[origin.folder][role, path] += 1
                self.examples.setdefault((origin.folder, role, path), str(value)[:100])


def _roles(draft: Draft, item: Source | Reject) -> Iterator[tuple[str, str, Any]]:
    leaves = sorted(_leaves(draft.record, "", set(map(id, draft.comments))), key=lambda leaf: leaf[0].count("."))
    texts = [(path, value) for path, value in leaves if isinstance(value, str) and value.strip()]
    kept, used = "", list[tuple[str, Any]]()
    if isinstance(item, Source):
        kept, used = _letters(item.tweet_topic), _text_fields(draft, texts)
        for role, found in (
            ("text", used),
            ("time", _time_field(draft, item, leaves)),
            ("id", _id_field(draft, item, leaves)),
        ):
            yield from ((role, path, value) for path, value in found or [(NO_FIELD, "")])
    for path, value in texts:
        if path not in dict(used) and _HAS_WORDS.search(value) and not _PROFILE.search(path):
            letters = _letters(value)
            if len(letters.encode()) >= _LONG and _share(letters, kept) < 0.7:
                yield "unused", path, value


def _leaves(value: Any, path: str, comments: set[int], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Nested comments are left out, since each is a record of its own."""
    if isinstance(value, dict | list):
        if id(value) not in comments and depth < _MAX_DEPTH:
            for key, item in value.items() if isinstance(value, dict) else (("", item) for item in value):
                yield from _leaves(item, ".".join(filter(None, (path, key))), comments, depth + 1)
    elif value is not None:
        yield path, value


def _text_fields(draft: Draft, texts: Leaves) -> Leaves:
    """A text that the mapper has joined or taken out of its markup is put down to the field that has most of it."""
    used = []
    for part in filter(str.strip, (draft.title, draft.lead, draft.text, *draft.shared)):
        if same := [leaf for leaf in texts if leaf[1] is part] or [leaf for leaf in texts if leaf[1] == part]:
            used.append(same[0])
        elif joined := [leaf for leaf in texts if leaf[1] in part.split("\n\n")]:
            used += joined
        elif texts:
            letters, by_path = _letters(part), defaultdict[str, str](str)
            for path, value in texts:
                by_path[path] += value
            closest = max(by_path.items(), key=lambda leaf: _share(letters, _letters(leaf[1])))
            used += [closest] if _share(letters, _letters(closest[1])) else []
    return used


def _time_field(draft: Draft, source: Source, leaves: Leaves) -> Leaves:
    """A mapper may add the time of day or a zone to the field's value."""
    for time in draft.times if source.published_at else ():
        same = [leaf for leaf in leaves if leaf[1] is time]
        within = [leaf for leaf in leaves if len(str(leaf[1])) >= 8 and str(leaf[1]) in str(time)]
        if same or within:
            return same[:1] or [max(within, key=lambda leaf: len(str(leaf[1])))]
    return []


def _id_field(draft: Draft, source: Source, leaves: Leaves) -> Leaves:
    name = source.original_id
    equal = [leaf for leaf in leaves if id_text(leaf[1]) == name]
    same = [leaf for leaf in equal if leaf[1] is draft.id]
    in_url = [leaf for leaf in leaves if leaf[1] == draft.url and name in draft.url]
    return (same or equal or in_url)[:1]


def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", clean(text[: 10 * _COMPARED]))[:_COMPARED]


def _share(letters: str, other: str) -> float:
    """How much of the one text the other has, by up to a hundred pieces."""
    starts = range(0, len(letters), max(_PIECE, len(letters) // 100))
    return sum(letters[start : start + _PIECE] in other for start in starts) / max(len(starts), 1)
