"""A source as a brief reads it, and the parts of a brief."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

type Language = Literal["en", "zh"]
type Harm = Literal["dead", "injured", "missing", "casualties"]  # casualties are the dead and injured, given as one
type Bound = Literal["exactly", "at least", "more than", "about", "up to"]

LANGUAGES: tuple[Language, ...] = ("en", "zh")


@dataclass(slots=True)
class Source:
    source_id: str
    source_type: str
    language: str
    voice: str = "report"
    published_at: datetime | None = None
    url: str | None = None
    author: str | None = None
    relation: str | None = None
    duplicate_of: str | None = None
    score: float | None = None  # of its binding
    title: str | None = None
    text: str = ""  # which starts with the title

    @property
    def is_copy(self) -> bool:
        return bool(self.duplicate_of) or self.relation == "retweet"


@dataclass(frozen=True, slots=True)
class Citation:
    """The source of a statement."""

    source_id: str
    source_type: str
    language: str
    outlet: str | None
    published_at: datetime | None
    url: str | None


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    source: Citation


@dataclass(frozen=True, slots=True)
class Share:
    """What one language, platform or outlet gave to an event."""

    name: str
    sources: int  # without copies
    copies: int
    first: Citation | None  # None if no source has a time


@dataclass(frozen=True, slots=True)
class Coverage:
    """Who told of an event, and who was first. The largest share comes first in each list."""

    sources: int  # without copies
    copies: int
    first: Citation | None
    languages: list[Share]
    platforms: list[Share]
    outlets: list[Share]


@dataclass(frozen=True, slots=True)
class Figure:
    """One number, with every source that gives it."""

    value: int
    bound: Bound  # as its first source puts it
    quote: str  # the sentence in that source
    sources: list[Citation]  # oldest first
    current: bool  # no later figure has replaced it


@dataclass(frozen=True, slots=True)
class Toll:
    harm: Harm
    figures: list[Figure]  # in the order of their first sources
    disputed: bool  # more than one figure is current


@dataclass(frozen=True, slots=True)
class Brief:
    """The parts that are worked out from the sources whenever they are read. The rest is in the event's row."""

    summary_en: list[Sentence]
    summary_zh: list[Sentence]
    coverage: Coverage
    tolls: list[Toll]
