"""What reading a batch yields: sources, paper records and rejects."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Literal, TypedDict

from preprocessing_assets.sources.details import Details
from resources.source_types import SourceType

Relation = Literal["reply", "retweet", "quote"]
ID_LENGTH = 24  # of a source id, and of the original id that a record with none gets from its content


def make_source_id(source_type: SourceType, *key: str) -> str:
    """The stable id of the source that `key` names within its type."""
    return blake2b("\0".join((source_type, *key)).encode(errors="replace"), digest_size=ID_LENGTH // 2).hexdigest()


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
    details: Details = field(default_factory=Details)
    warnings: list[str] = field(default_factory=list)  # what could not be read, though the record stays
    former_id: str | None = None  # the source id that its own id gives, if that id is rounded or that of an edit


class SourceContent(TypedDict):
    """The columns of T_Source that its hash covers. Any change to these keys updates every stored source."""

    title: str | None
    tweet_topic: str
    own_length: int | None
    published_at: datetime | None
    url: str | None
    author: str | None
    parent_source_id: str | None
    relation: Relation | None
    links: list[str]
    details: Details
    warning: str | None


class SourceRow(SourceContent):
    """A row of T_Source, with what T_Delivery and T_Media need."""

    content: str  # the hash
    source_id: str
    former_id: str | None
    source_type: SourceType
    original_id: str
    batch: str
    revision: int
    file: str
    line: int | None
    edited_at: datetime | None
    media: list[str]  # paths in the archive


class PaperContent(TypedDict):
    """The columns of T_Paper_Record that its hash covers."""

    arxiv_id: str | None
    doi: str | None
    title: str
    authors: list[str]
    abstract: str | None
    categories: list[str]
    year: int | None
    edited: str | None
    url: str | None
    source_id: str | None  # of its full text
    venue: str | None
    track: str | None
    decision: str | None
    submission: str | None


class PaperRow(PaperContent):
    content: str  # the hash
    identity: str  # shared by the versions of a record
    title_key: int
    line: int | None


@dataclass(slots=True, frozen=True)
class Reject:
    file: str
    line: int | None
    reason: str


def unquoted(reason: str) -> str:
    """A reject's reason, cut before it quotes the record, for logs that a purge cannot clean."""
    return re.sub(r"""(?<!\w)['"].*""", "…", reason, flags=re.S)
