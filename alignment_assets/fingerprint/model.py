"""What is known of a source from its words: when, where, who, and in what voice."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Kind = Literal["country", "region", "city", "place", "person", "organisation", "name"]
PLACE_KINDS = frozenset({"country", "region", "city", "place"})
Voice = Literal["report", "commentary", "chatter"]


class Entity(NamedTuple):
    """A town's key is its name, "@" and its region or country: paris@Q1439. Where unclear, the name alone."""

    key: str  # at most 100 characters, no white space, and equal for all spellings
    name: str
    kind: Kind
    qid: str | None
    mentions: int
    within: tuple[str, ...] = ()  # keys of the region and country that a place lies in
    written: tuple[str, ...] = ()  # the words by which the text names a place, or a Chinese name's English key

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Entity:
        key, name, kind, qid, mentions, within, *written = stored
        return cls(key, name, kind, qid, mentions, tuple(within), tuple(written))

    def to_json(self) -> list[Any]:
        """The list that T_Derived stores."""
        return [self.key, self.name, self.kind, self.qid, self.mentions, self.within, *self.written]

    @property
    def is_place(self) -> bool:
        return self.kind in PLACE_KINDS

    @property
    def place_words(self) -> tuple[str, ...]:
        """The words that only say where. A landmark has none, since it is often the subject."""
        return self.written if self.is_place and self.kind != "place" else ()


class Alias(NamedTuple):
    """A name for an entity, from a user's table, a wiki record or Wikidata."""

    alias: str
    qid: str | None
    name: str
    kind: Kind
