"""Tell whether a record is a new version of one with the same small id. When unsure say no: that loses no record."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from functools import cached_property

COMPARED_CHARACTERS = 2000  # of each text
# The share of the shorter text's words that a version must keep: if it says that it was edited, if nothing speaks for
# or against it, and if its time or address has changed.
MIN_SHARE_IF_EDITED, MIN_SHARE, MIN_SHARE_IF_MOVED = 0.5, 0.7, 0.95
MIN_WORDS = 3  # count shorter texts as this long: their words are found in too many others
TINY_BYTES = 20  # undated texts this short cannot be compared, so their id decides
_WORD = re.compile(r"[a-z]{4,}|\d+|[^\W\x00-\x7f\u3400-\u9fff]{2,}")  # skips short English words
_HAN_PAIR = re.compile("(?=([\u3400-\u9fff]{2}))")


@dataclass
class Version:
    source_id: str
    published_at: datetime | None
    url: str | None  # only if it is this record's own
    title: str | None
    text: str
    edited: bool  # it has an edit time
    is_reply: bool
    is_post: bool
    is_wiki: bool
    author: str | None

    @cached_property
    def words(self) -> set[str]:
        return {*_WORD.findall(self.text.lower()), *_HAN_PAIR.findall(self.text)}


def has_time_of_day(moment: datetime | None, zone: tzinfo) -> bool:
    """A date alone is read, and often written, as midnight."""
    return moment is not None and time() not in (moment.astimezone(zone).time(), moment.astimezone(UTC).time())


def version_score(new: Version, old: Version, zone: tzinfo) -> float:
    """How surely the new record is a version of the old one; 0 if it is another record."""
    if (new.url and new.url == old.url) or (new.is_wiki and new.title and new.title == old.title):
        return 4
    share = _shared_words(new, old)
    same_time = new.published_at is not None and new.published_at == old.published_at
    other_url = bool(new.url and old.url)
    # Two posters, two feeds or two languages' wikis may use one id at one time.
    other_title = new.title and old.title and new.title != old.title and new.edited == old.edited
    other_author = new.is_post and new.author and old.author and new.author != old.author
    if (other_author or other_title) and share < MIN_SHARE_IF_EDITED:
        return 0
    if same_time and not other_url and (new.edited != old.edited or has_time_of_day(new.published_at, zone)):
        return 2 + share
    moved = not same_time and (other_url or bool(new.published_at and old.published_at))
    if not moved and (new.text == old.text or (_is_tiny(new) and _is_tiny(old))):
        return 1
    if moved and new.is_post and new.edited == old.edited and new.words == old.words:
        return 0  # a repost: an article may be dated anew, but a post keeps its time
    needed = MIN_SHARE_IF_EDITED if new.edited != old.edited else MIN_SHARE_IF_MOVED if moved else MIN_SHARE
    return share if share >= needed else 0


def is_clearly_different(new: Version, old: Version, zone: tzinfo) -> bool:
    """A stricter test, for splitting records that are already stored as one source."""
    other_time = new.published_at and old.published_at and new.published_at != old.published_at
    unlike = _shared_words(new, old) < MIN_SHARE_IF_EDITED and not version_score(new, old, zone)
    return bool(other_time and unlike and not new.edited and not old.edited)


def _shared_words(new: Version, old: Version) -> float:
    return len(new.words & old.words) / max(min(len(new.words), len(old.words)), MIN_WORDS)


def _is_tiny(version: Version) -> bool:
    return not version.published_at and not version.is_reply and 0 < len(version.text.encode()) <= TINY_BYTES
