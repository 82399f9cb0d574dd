"""Reading sources' texts: each one's fingerprint, and the words by which it is compared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from alignment_assets.fingerprint.dates import dates
from alignment_assets.fingerprint.entities import chinese, english
from alignment_assets.fingerprint.entities.bodies import with_countries
from alignment_assets.fingerprint.entities.brackets import with_translations
from alignment_assets.fingerprint.entities.eponyms import with_eponyms
from alignment_assets.fingerprint.entities.gazetteer import Mention, Names
from alignment_assets.fingerprint.entities.resolution import resolve
from alignment_assets.fingerprint.language import keywords, language
from alignment_assets.fingerprint.model import Alias, Entity, Voice
from alignment_assets.fingerprint.voice import voice
from alignment_assets.fingerprint.words import Tagged, has_chinese, jieba, letter_runs, simplified, words
from resources.source_types import SOCIAL, SourceType

if TYPE_CHECKING:
    from resources.settings import Settings

FINGERPRINT_VERSION = 6  # raise it when the rules or tables change, so that stored fingerprints are made again
NAME_CHARACTERS = 3_000  # read for names and dates: an article's subject comes at its top
LEAD_CHARACTERS = 600  # read for language, keywords and voice
# What happened is told at the start; the rest of a long text adds background that look-alikes share.
COMPARED_CHARACTERS = 2500
_AT_ONCE = 500  # texts that go through each step together
_HASHTAG = re.compile(r"#([^\W\d_][^\W_]{1,40})")
_RETWEETED = re.compile(r"RT @\w+")  # dropped, or a newsroom's name would link everything that it reports
_CAPITALISED = re.compile(r"[A-Z][a-z]{2,}")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Text(NamedTuple):
    """What a worker process needs of a source."""

    text: str  # the title, a newline and the body
    own_length: int | None = None  # where the retweeted or quoted words start
    published: datetime | None = None  # in the source's own zone, from which "yesterday" counts
    source_type: SourceType = "news"
    relation: str | None = None

    @classmethod
    def of(cls, source: Any, settings: Settings) -> Text:
        """From a Source or a row of T_Source."""
        published = source.published_at and source.published_at.astimezone(settings.zone(source.source_type))
        text = source.tweet_topic[:NAME_CHARACTERS]  # no more is read, so no more is sent to a worker
        return cls(text, source.own_length, published, source.source_type, source.relation)


class Analysis(NamedTuple):
    """The columns of T_Derived that come from a source's text."""

    language: str  # zh, en, another ISO 639-1 code, or und
    voice: Voice
    keywords: list[str]
    dates: list[str]  # the days that the text names, in order of first mention
    entities: list[Entity]  # likewise
    hashtags: list[str]
    words: str  # its own, then a newline and any retweeted or quoted ones


@dataclass(slots=True)
class _Prepared:
    """A text as the steps read it."""

    text: str  # with its Chinese simplified
    lead: list[str]  # its first words
    tagged: Tagged  # empty unless it has Chinese
    traditional: bool


def analyse(texts: Sequence[Text], aliases: tuple[Alias, ...] = ()) -> list[Analysis]:
    """Each text's fingerprint, with these aliases on top of the gazetteer."""
    names = names_with(aliases)
    return [found for at in range(0, len(texts), _AT_ONCE) for found in _analyse(texts[at : at + _AT_ONCE], names)]


@lru_cache(maxsize=1)
def names_with(aliases: tuple[Alias, ...]) -> Names:
    return Names(aliases)


def _analyse(sources: Sequence[Text], names: Names) -> list[Analysis]:
    """Each step goes through all texts before the next starts, which keeps its tables in the processor's cache."""
    sources = [
        source._replace(text=text) if (text := _readable(source.text)) != source.text else source for source in sources
    ]
    # Retweets and reprints repeat a text, so each distinct one is read once.
    keys = [(source.text, source.source_type in SOCIAL) for source in sources]
    texts = {key: _prepare(key[0]) for key in dict.fromkeys(keys)}
    languages = {key: language(one.text[:LEAD_CHARACTERS], one.lead) for key, one in texts.items()}
    topics = {key: keywords(one.lead, one.tagged) for key, one in texts.items()}
    mentions = {key: _mentions(one, languages[key], names, is_post=key[1]) for key, one in texts.items()}
    entities = {key: _entities(one, mentions[key], names) for key, one in texts.items()}
    rows = [(source, texts[key], entities[key]) for source, key in zip(sources, keys, strict=True)]
    columns = (
        [languages[key] for key in keys],
        [voice(one.text, one.lead, s.source_type, s.relation, named=bool(named)) for s, one, named in rows],
        [topics[key] for key in keys],
        [dates(one.text, s.published, named, chinese=bool(one.tagged)) for s, one, named in rows],
        [named for _, _, named in rows],
        [_hashtags(source.text[:COMPARED_CHARACTERS]) for source in sources],
        [_compared_words(source, one) for source, one, _ in rows],
    )
    return list(map(Analysis._make, zip(*columns, strict=True)))


def _readable(text: str) -> str:
    text = text[:NAME_CHARACTERS]
    return text if text.isascii() else _SURROGATE.sub(" ", text).replace("\xa0", " ")


def _prepare(text: str) -> _Prepared:
    if not has_chinese(text):
        return _Prepared(text, letter_runs(text[:LEAD_CHARACTERS].lower()), [], False)
    plain = simplified(text)
    tagged = jieba().tag(plain)
    lead = _words_in(tagged) if len(plain) <= LEAD_CHARACTERS else words(plain[:LEAD_CHARACTERS])
    return _Prepared(plain, lead, tagged, plain[:100] != text[:100])


def _words_in(tagged: Tagged) -> list[str]:
    return letter_runs(" ".join([word for word, _ in tagged]).lower())


def _mentions(prepared: _Prepared, code: str, names: Names, *, is_post: bool) -> list[Mention]:
    found = english.mentions(prepared.text, names, english=code in ("en", "zh"))
    if prepared.tagged:
        found += chinese.mentions(prepared.text, prepared.tagged, names)
    found.sort(key=itemgetter(0))
    mentions = with_countries(with_eponyms(prepared.text, found), traditional=prepared.traditional) if found else []
    return mentions + english.in_lower_case(prepared.text, names) if is_post else mentions


def _entities(prepared: _Prepared, mentions: list[Mention], names: Names) -> list[Entity]:
    entities = resolve(mentions) if mentions else []
    if prepared.tagged and ("(" in prepared.text or "（" in prepared.text):
        return with_translations(prepared.text, entities, names)
    return entities


def _hashtags(text: str) -> list[str]:
    return [simplified(tag.lower()) for tag in _HASHTAG.findall(text)] if "#" in text else []


def _compared_words(source: Text, prepared: _Prepared) -> str:
    text, own_length = source.text[:COMPARED_CHARACTERS], source.own_length
    if own_length is not None:
        return f"{_plain_words(text[:own_length])}\n{_plain_words(text[own_length:])}"
    if "#" not in text and "RT @" not in text:  # the text may have been split already
        if len(text) <= LEAD_CHARACTERS:
            return " ".join(prepared.lead)
        if prepared.tagged and text == source.text:
            return " ".join(_words_in(prepared.tagged))
    return _plain_words(text)


def _plain_words(text: str) -> str:
    if "@" in text:
        text = _RETWEETED.sub(" ", text)
    return " ".join(words(_HASHTAG.sub(lambda tag: _split_hashtag(tag[1]), text) if "#" in text else text))


@lru_cache(1 << 12)
def _split_hashtag(tag: str) -> str:
    """BostonStrong becomes "#BostonStrong Boston Strong"."""
    parts = _CAPITALISED.findall(tag)
    return f"#{tag}" if parts == [tag] else " ".join([f"#{tag}", *parts])
