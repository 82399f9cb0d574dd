"""What is asked, and what comes back."""

import re
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Literal, get_args

from alignment_assets.fingerprint.dates import is_countable
from resources.errors import UserError
from resources.source_types import SourceType

Kind = Literal["events", "sources", "passages", "pictures"]
MAX_CHARACTERS = 5000
MAX_HITS = 1000  # offset and limit together
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@dataclass(frozen=True)
class Query:
    text: str
    kind: Kind = "sources"
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    source_type: str | None = None
    place: str | None = None  # a name, QID or entity key; a country or region includes its towns
    entity: str | None = None
    collection: str | None = None
    min_score: float = 0
    limit: int = 10
    offset: int = 0
    section: str | None = None  # a heading, as hits spell it
    besides_section: str | None = None  # keeps the other sections of the documents that have this one

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(value := getattr(self, field.name), str):
                if len(value) > MAX_CHARACTERS:
                    raise UserError(f"The search's {field.name} is longer than {MAX_CHARACTERS:,} characters.")
                object.__setattr__(self, field.name, _UNSTORABLE.sub(" ", value).strip())
        if self.kind not in get_args(Kind):
            raise UserError(f"A search is for one of: {', '.join(get_args(Kind))}.")
        if self.source_type and self.source_type not in get_args(SourceType):
            raise UserError(f"A source type is one of: {', '.join(get_args(SourceType))}.")
        if self.limit < 1 or self.offset < 0 or self.offset + self.limit > MAX_HITS:
            raise UserError(f"A search gives hits 1 to {MAX_HITS:,}. Narrow it with filters to see others.")
        if any(time and not is_countable(time) for time in (self.since, self.until)):
            raise UserError("A search's times must be in the years 2 to 9998.")
        if not 0 <= self.min_score <= 1:
            raise UserError("The lowest score must be from 0 to 1.")


@dataclass(frozen=True)
class Hit:
    """An event's hit carries the source that matched best."""

    kind: Kind
    score: float
    title: str
    snippet: str
    source_id: str
    event_id: str | None
    source_type: str
    published_at: datetime | None
    page: int | None = None
    section: str | None = None
    picture_id: int | None = None
    start: int | None = None  # where the snippet lies in a long source's text, in characters
    end: int | None = None
