"""What reading a batch yields: sources and rejects."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Any, Literal

from resources.settings import SourceType

Relation = Literal["reply", "retweet", "quote"]


def make_source_id(source_type: SourceType, *key: str) -> str:
    """The stable id of the source that `key` names within its type."""
    return blake2b("\0".join((source_type, *key)).encode(errors="replace"), digest_size=12).hexdigest()


@dataclass(slots=True)
class Media:
    """An image or video: a file of the batch or, with `data`, a picture taken out of that file."""

    file: str
    data: bytes | None = None


@dataclass(slots=True)
class Source:
    """One record or document, unified. Its strings hold no NUL and no lone surrogate, and its times are in UTC."""

    source_id: str
    source_type: SourceType
    original_id: str
    file: str  # relative to the batch, with forward slashes
    line: int | None  # from 1; None for a whole file
    tweet_topic: str  # title, body, then retweeted or quoted text
    own_length: int | None = None  # where retweeted or quoted text starts in tweet_topic
    title: str | None = None
    published_at: datetime | None = None
    edited_at: datetime | None = None
    url: str | None = None
    author: str | None = None
    parent_source_id: str | None = None
    relation: Relation | None = None
    links: list[str] = field(default_factory=list)
    media: list[Media] = field(default_factory=list)
    # Plain JSON. Known keys:
    #   warnings: what could not be read, though the record stays
    #   qid, aliases: the Wikidata item that a wiki page is about, and its other names
    #   parser, parser_reason, markdown: how a document was read
    #   paper: the title, authors, abstract, sections and other parts of a paper in arXiv's HTML
    #   outline: [offset in tweet_topic, page or None, section or None] at each change of page or section
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True, frozen=True)
class Reject:
    file: str
    line: int | None
    reason: str


def unquoted(reason: str) -> str:
    """A reject's reason, up to where it quotes the record. That much may go where a purge does not reach."""
    return re.sub(r"""(?<!\w)['"].*""", "…", reason, flags=re.S)
