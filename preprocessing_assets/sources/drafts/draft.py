"""What a platform's mapper makes of a record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from preprocessing_assets.sources.details import Details
from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.records import Relation


@dataclass(slots=True)
class Draft:
    """A record's fields, not yet cleaned or checked."""

    record: Record
    id: Any = None
    former_id: Any = None  # the record's own id, where the mapper has found a better one
    scope: str = ""  # the chat or feed within which the id counts
    title: str = ""
    lead: str = ""
    text: str = ""
    cleaner: Callable[[str], str] | None = None  # for the text, where its markup is known
    shared: list[str] = field(default_factory=list)  # retweeted and quoted text
    times: list[Any] = field(default_factory=list)  # best first
    edited: list[Any] = field(default_factory=list)
    url: str = ""
    author: str = ""
    parent: Any = None
    parent_scope: str = ""  # if it is not that of the record
    relation: Relation = "reply"
    thread: Any = None  # the post that a comment stands under
    site: str = ""  # the URL of that post
    links: list[str] = field(default_factory=list)
    short_links: Mapping[str, str] = field(default_factory=dict)  # what the text's shortened URLs stand for
    media: list[str] = field(default_factory=list)
    comments: list[Record] = field(default_factory=list)
    details: Details = field(default_factory=Details)
    sheet: str = ""  # of a workbook that has several
    problem: str = ""  # why the record cannot be used
