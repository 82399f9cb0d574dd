"""A summary: a few sentences from different sources that say what most sources say, and say it once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, tee
from math import fsum
from typing import NamedTuple

from alignment_assets.briefs.coverage import cite, in_time
from alignment_assets.briefs.model import Sentence, Source
from alignment_assets.briefs.sentences import is_boilerplate, is_written_in, length, sentences, terms, without_dateline
from alignment_assets.briefs.standing import NEWS, PAGE, POST, first_reports, kind_of, standing

MIN_SENTENCES, MAX_SENTENCES = 2, 4
MAX_ARTICLES, MAX_POSTS = 30, 300  # that are read
OPENING = 6  # sentences of each
LONG = 50  # words in a sentence
MAX_REPEATED = 0.5  # the share of a sentence's words that may have been said already
TRUST = {NEWS: 1.0, PAGE: 0.7, POST: 0.4}
_FINISHED = re.compile(r"""(?<!\.\.)(?<!\. \.)(?<!\. )[.!。！][ "”’'」』）)]*$""")
_CUT_OFF = re.compile(r"(?:\.\.|…|[?？:：])\W*$")
# Such a sentence leans on the one before it, or is somebody's voice, and reads wrongly among strangers.
_LEANS = re.compile(
    r"""["“‘'`「(（]|(?:he|she|they|it|his|her|their|its|this|that|these|those|but|and|so|yet|however|instead|then|"""
    r"also|both|another|meanwhile|still|now|i|we|you|my|our|here|there|the (?:other|second|latter))\b|"
    r"[他她它我你这這那但而可其该該此]|至[于於]|"
    r"对此|對此|随后|隨後|同时|同時|另外|不过|不過|然而|因此|所以|于是|"
    r"\w+(?-i:[a-z ,]{1,40})\b(?:he|she|his|her|they)\b",
    re.I,
)
_PERSONAL = re.compile(r"\b(?:I|[Ww]e|[Oo]ur|[Mm]y|me|[Yy]our?|[Pp]lease)\b|[!！我你您咱]|(?<![申邀聘])[请請]")
# A quotation, or a speaker with only a surname, whom an earlier sentence must have introduced.
_QUOTES = re.compile(r"""["“「][^"”」]{25}|''|(?:^|, )(?!Police|Officials|Authorities)[A-Z][a-z]+ (?:said|told)\b""")


class _Candidate(NamedTuple):
    text: str
    source: Source
    position: int  # among its source's sentences
    terms: set[str]
    fitness: float  # how well it stands alone, up to 1


def summary(sources: Sequence[Source], core_id: str) -> list[Sentence]:
    """Of sources in one language. A source gives a second sentence only where the others have nothing to add."""
    quotable = _worth_quoting(sources, core_id)
    by_source = [list(_candidates(source)) for source in quotable]
    counts = Counter(term for of_one in by_source for term in set().union(*(one.terms for one in of_one)))
    headlines = Counter(term for source in quotable for term in terms(source.title or ""))
    candidates = [one for of_one in by_source for one in of_one]
    best = min(map(standing, quotable), default=None)
    first = {source.source_id for source in first_reports([one for one in quotable if standing(one) == best])}

    def as_lead(one: _Candidate) -> float:
        source_id = one.source.source_id
        preference = (1 if source_id in first else 0.4) * (1.3 if source_id == core_id else 1)
        # A caption or an aside may come first, but it has little in common with the headlines.
        as_headlined = 0.15 + sum(headlines[term] for term in one.terms) / (headlines.total() + 1)
        return _worth(one, set(), counts) * preference * as_headlined / (1 + one.position) ** 1.5

    def as_next(one: _Candidate) -> float:
        on_topic = _worth(one, said, counts) * (1 if one.terms & said else 0.6)
        if kind_of(one.source) == POST:
            return on_topic / (1 + one.position)
        # First reports and wikis open with the same news in other words, which comparing words does not show.
        reopens = not one.position and (one.source.source_id in first or one.source.source_type == "wiki")
        return on_topic * (0.3 if reopens else 1 / (1 + 0.2 * one.position))

    chosen = [max(candidates, key=as_lead)] if candidates else []
    while 0 < len(chosen) < MAX_SENTENCES:
        said = set().union(*(one.terms for one in chosen))
        quoted = {one.source.source_id for one in chosen}
        new = [one for one in candidates if as_next(one)]
        unquoted = [one for one in new if one.source.source_id not in quoted]
        enough = len(chosen) >= MIN_SENTENCES
        if not (options := [one for one in unquoted if _adds_a_fact(one, said, counts)] if enough else unquoted or new):
            break
        chosen.append(max(options, key=as_next))
    chosen[1:] = sorted(
        chosen[1:], key=lambda one: (one.source.source_id not in first, one.position, in_time(one.source))
    )
    return [Sentence(one.text, cite(one.source)) for one in chosen]


def _worth(one: _Candidate, said: set[str], counts: Counter[str]) -> float:
    """How much it adds of what many sources say. `counts` has the number of sources that use each word."""
    new = one.terms - said
    if len(new) <= (1 - MAX_REPEATED) * len(one.terms):
        return 0
    # A word that only one source uses is worth little, but tells sentences apart where there are few sources.
    weight = fsum(counts[term] ** 0.6 - 0.75 for term in new) / (len(one.terms) + 8) ** 0.5
    return TRUST[kind_of(one.source)] * one.fitness * weight * (len(new) / len(one.terms)) ** 2


def _adds_a_fact(one: _Candidate, said: set[str], counts: Counter[str]) -> bool:
    """Whether it stands alone, is mostly new, and is borne out: news by a few words, and others by most of theirs."""
    new = one.terms - said
    needed = 2 if kind_of(one.source) == NEWS else max(3, len(new) / 2)
    return one.fitness == 1 and len(new) >= 0.65 * len(one.terms) and sum(counts[term] > 1 for term in new) >= needed


def _worth_quoting(sources: Sequence[Source], core_id: str) -> list[Source]:
    """Reports if there are any, and articles if there are enough. The core and those most like the rest come first."""
    originals = [source for source in sources if source.text and not source.duplicate_of] or sources
    reports = [source for source in originals if source.voice == "report"] or originals
    reports = sorted(reports, key=lambda source: (source.source_id != core_id, -(source.score or 0), source.source_id))
    articles = [source for source in reports if kind_of(source) != POST][:MAX_ARTICLES]
    posts = [source for source in reports if kind_of(source) == POST][:MAX_POSTS]
    return articles if len(articles) >= MAX_SENTENCES else articles + posts


def _candidates(source: Source) -> Iterator[_Candidate]:
    """An article's first full sentences, or its headline if it has none. A post needs no full stop."""
    lines = (without_dateline(line) for line in islice(sentences(source.text), 5 * OPENING))
    telling = (line for line in lines if 4 <= length(line) <= 80 and not _CUT_OFF.search(line[-8:]))
    own = (line for line in telling if is_written_in(source.language, line) and not is_boilerplate(line))
    usable, again = tee(islice(own, 2 * OPENING))  # lazily, since telling boilerplate is slow
    is_post = kind_of(source) == POST
    finished = (line for line in usable if is_post or (_FINISHED.search(line[-8:]) and line != source.title))
    for position, line in enumerate(list(islice(finished, OPENING)) or islice(again, 1)):
        fitness = 0.3 if _LEANS.match(line) or line.count('"') % 2 or line.count("“") != line.count("”") else 1
        if _PERSONAL.search(line) or (position and (_QUOTES.search(line) or length(line) > LONG)):
            fitness *= 0.4
        if is_post:
            fitness *= 0.8 ** max(0, line.count("#") + line.count("@") - 1)
        yield _Candidate(line, source, position, terms(line), fitness)
