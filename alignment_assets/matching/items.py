"""A source as the aligner sees it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime

from alignment_assets.fingerprint.model import Entity


@dataclass(slots=True)
class Item:
    source_id: str
    source_type: str
    published_at: datetime | None
    parent_source_id: str | None
    relation: str | None
    links: list[str]
    headline: str
    language: str
    voice: str
    dates: list[str]
    entities: list[Entity]
    hashtags: list[str]
    words: str  # its own, then a newline and any retweeted or quoted ones
    stamp: str = ""
    arrived_at: datetime | None = None  # None if it is not stored
    delivery: Hashable = None  # equal for the sources that came in one revision of a batch
    saved_on: str | None = None  # the day on which a document's file was made
    # Its binding so far.
    event_id: str | None = None
    role: str | None = None
    pinned: bool | None = None  # None before its first binding
    pictures: list[str] = field(default_factory=list)  # their perceptual hashes

    label: str | None = None  # its true event, known only in training

    def order(self) -> tuple[float, str]:
        """Oldest first, undated last, and the same however the sources arrived."""
        return self.published_at.timestamp() if self.published_at else float("inf"), self.source_id
