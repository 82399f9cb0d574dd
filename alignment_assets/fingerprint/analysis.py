"""Reading one source's text: its fingerprint, and the words by which it is compared."""

import re
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from alignment_assets.fingerprint import Names, fingerprint
from alignment_assets.fingerprint.model import Alias, Entity, Voice
from alignment_assets.fingerprint.words import simplified, words
from resources.settings import Settings, SourceType

ANALYSIS_VERSION = 2  # raise it when this module would give other results
# What happened is told at the start; the rest of a long text adds background that look-alikes share.
COMPARED_CHARACTERS = 2500
HASHTAG = re.compile(r"#([^\W\d_][^\W_]{1,40})")
RETWEETED = re.compile(r"RT @\w+")  # dropped, or a newsroom's name would link everything that it reports
CAPITALISED = re.compile(r"[A-Z][a-z]{2,}")


class Text(NamedTuple):
    """What a worker process needs of a source."""

    text: str
    own_length: int | None
    published: date | None  # in the source's own zone, from which "yesterday" counts
    source_type: SourceType
    relation: str | None

    @classmethod
    def of(cls, source: Any, settings: Settings) -> Text:
        """From a Source or a row of T_Source."""
        published = source.published_at and source.published_at.astimezone(settings.zone(source.source_type)).date()
        return cls(source.tweet_topic, source.own_length, published, source.source_type, source.relation)


class Analysis(NamedTuple):
    """The columns of T_Derived that come from a source's text."""

    language: str
    voice: Voice
    keywords: list[str]
    dates: list[str]
    entities: list[Entity]
    hashtags: list[str]
    words: str  # its own, then a newline and any retweeted or quoted ones


def analyse(texts: Sequence[Text], aliases: tuple[Alias, ...] = ()) -> list[Analysis]:
    names = names_with(aliases)
    return [_analyse(text, names) for text in texts]


def _analyse(source: Text, names: Names) -> Analysis:
    text, own_length, published, source_type, relation = source
    found = fingerprint(text, published=published, source_type=source_type, relation=relation, names=names)
    text = text[:COMPARED_CHARACTERS]
    parts = [text] if own_length is None else [text[:own_length], text[own_length:]]
    return Analysis(
        found.language,
        found.voice,
        found.keywords,
        dates=[day.isoformat() for day in found.dates],
        entities=found.entities,
        hashtags=[simplified(tag.lower()) for tag in HASHTAG.findall(text)] if "#" in text else [],
        words="\n".join(map(_compared_words, parts)),
    )


def _compared_words(text: str) -> str:
    if "@" in text:
        text = RETWEETED.sub(" ", text)
    return " ".join(words(HASHTAG.sub(_split_hashtag, text) if "#" in text else text))


def _split_hashtag(hashtag: re.Match[str]) -> str:
    """#BostonStrong becomes "#BostonStrong Boston Strong"."""
    parts = CAPITALISED.findall(hashtag[1])
    return hashtag[0] if parts == [hashtag[1]] else " ".join([hashtag[0], *parts])


@lru_cache(maxsize=1)
def names_with(aliases: tuple[Alias, ...]) -> Names:
    return Names(aliases)
