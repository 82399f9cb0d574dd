"""A summary: a few sentences from different sources that say what most sources say, and say it once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from alignment_assets.briefs.coverage import cite, in_time
from alignment_assets.briefs.model import Sentence, Source
from alignment_assets.briefs.sentences import is_furniture, length, sentences, terms, without_dateline
from resources.settings import SOCIAL

MIN_SENTENCES, MAX_SENTENCES = 2, 4
MAX_ARTICLES, MAX_POSTS = 30, 300  # that are read
OPENING = 8  # sentences of each
MAX_REPEATED = 0.5  # the share of a sentence's words that may have been said already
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


class _Candidate(NamedTuple):
    text: str
    source: Source
    position: int  # among its source's sentences
    terms: set[str]
    fitness: float  # how well it stands alone, up to 1


def summary(sources: Sequence[Source], core_id: str) -> list[Sentence]:
    """Of sources in one language. A source gives a second sentence only where the others have nothing to add."""
    by_source = [list(_candidates(source)) for source in _worth_quoting(sources, core_id)]
    counts = Counter(term for of_one in by_source for term in set().union(*(one.terms for one in of_one)))
    # A word that only one source uses is worth little, but tells sentences apart where there are few sources.
    weights = {term: count**0.6 - 0.75 for term, count in counts.items()}
    candidates = [one for of_one in by_source for one in of_one]
    chosen: list[_Candidate] = []
    said: set[str] = set()

    def worth(one: _Candidate) -> float:
        new = one.terms - said
        if len(new) <= (1 - MAX_REPEATED) * len(one.terms):
            return 0
        early = 1 / (1 + one.position * (0.1 if chosen else 1))
        if chosen and not one.position and one.source.source_type not in SOCIAL:
            early = 0.3  # two articles open with the same news in other words
        novelty = (len(new) / len(one.terms)) ** 2
        return one.fitness * early * novelty * sum(weights[term] for term in sorted(new)) / (len(one.terms) + 8) ** 0.5

    while len(chosen) < MAX_SENTENCES:
        quoted = {one.source.source_id for one in chosen}
        unquoted = [one for one in candidates if one.source.source_id not in quoted and worth(one)]
        if len(chosen) >= MIN_SENTENCES:
            unquoted = [one for one in unquoted if one.fitness == 1 and _adds_a_fact(one, said, counts)]
        best = max(unquoted or (candidates if len(chosen) < MIN_SENTENCES else ()), key=worth, default=None)
        if not best or not worth(best):
            break
        chosen.append(best)
        said |= best.terms
    chosen[1:] = sorted(chosen[1:], key=lambda one: (one.position, in_time(one.source)))
    return [Sentence(one.text, cite(one.source)) for one in chosen]


def _adds_a_fact(one: _Candidate, said: set[str], counts: Counter[str]) -> bool:
    """Whether it is mostly new, and other sources use most of its new words too."""
    new = one.terms - said
    if len(new) < 0.65 * len(one.terms):
        return False
    return sum(counts[term] > 1 for term in new) >= max(3, len(new) / 2)


def _worth_quoting(sources: Sequence[Source], core_id: str) -> list[Source]:
    """Reports if there are any, and articles if there are enough. The core and those most like the rest come first."""
    originals = [source for source in sources if source.text and not source.duplicate_of] or sources
    reports = [source for source in originals if source.voice == "report"] or originals
    reports = sorted(reports, key=lambda source: (source.source_id != core_id, -(source.score or 0), source.source_id))
    articles = [source for source in reports if source.source_type not in SOCIAL][:MAX_ARTICLES]
    posts = [source for source in reports if source.source_type in SOCIAL][:MAX_POSTS]
    return articles if len(articles) >= MAX_SENTENCES else articles + posts


def _candidates(source: Source) -> Iterator[_Candidate]:
    """An article's first full sentences, or its headline if it has none. A post needs no full stop."""
    lines = (without_dateline(line) for line in islice(sentences(source.text), 5 * OPENING))
    telling = (line for line in lines if 4 <= length(line) <= 80 and not _CUT_OFF.search(line[-8:]))
    usable = list(islice((line for line in telling if not is_furniture(line)), 2 * OPENING))
    finished = [line for line in usable if _FINISHED.search(line[-8:]) and line != source.title]
    is_post = source.source_type in SOCIAL
    for position, line in enumerate((usable if is_post else finished or usable[:1])[:OPENING]):
        fitness = 0.3 if _LEANS.match(line) or line.count('"') % 2 or line.count("“") != line.count("”") else 1
        if is_post:
            fitness *= 0.8 ** max(0, line.count("#") + line.count("@") - 1)
        yield _Candidate(line, source, position, terms(line), fitness)
