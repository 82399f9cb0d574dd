"""Whether a text reports something, comments on it, or is about nothing.

A linear classifier decides, from weights that scripts/fit_voice.py learned for common words and for a text's form.
"""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cache
from itertools import repeat
from math import exp
from typing import NamedTuple, get_args

import numpy as np

from alignment_assets.fingerprint.lexicon import DATA
from alignment_assets.fingerprint.model import Voice
from alignment_assets.fingerprint.words import HAN
from resources.source_types import SOCIAL, SourceType

VOICES: tuple[Voice, ...] = get_args(Voice)
WEIGHTS = DATA / "voice.npz"
LEAD_WORDS = 40  # a text shows its voice at once
LEAD_CHARACTERS = 400
MIN_BODY = 20  # characters. With fewer, a page is only a headline
MAX_BARE_WORDS = 3  # a page is chatter only with a title as bare as "Page not found"
CHATTER_ODDS = 1.5  # chatter must be this much likelier than the other two voices together

_PASSED_ON = re.compile(r"[RM](?<!\w.)T:? ?@|//@")
_OPENS_AN_ANSWER = re.compile(r"[RM]T:? ?@|\W{0,3}@\w|//@|转发微博|回复 ?@|R[eE][:：]")
_OPINION_LABEL = re.compile(
    r"(?i)(?:^|[|\[(–—-] ?)(?:opinion|editorial|op-ed|commentary|comment|analysis|column|letters?|review)"
    r"(?: ?[:|\])–—-]|$)"
    r"|(?:评论|社论|社评|时评|快评|锐评|短评|观点|观察|专栏|投书|随笔|问卦|闲聊|心得|讨论)"
    r"(?:员文章)? ?[:：|｜丨】\]》/／]"
)
_MARKS = {
    mark: f"mark:{name}"
    for name, marks in {
        "question": "?？¿",
        "exclamation": "!！¡",
        "colon": ":：",
        "comma": ",，、",
        "stop": ".。",
        "quote": '"“「《',
        "apostrophe": "'’",
        "bracket": "([（【",
        "dash": "-–—|｜丨_",
        "hashtag": "#",
        "mention": "@",
        "digit": "0123456789",
        "emoji": "".join(map(chr, [*range(0x2600, 0x27C0), *range(0x1F300, 0x1FB00)])),
    }.items()
    for mark in marks
}
_MAY_BE_MARK = re.compile(r"[^A-Za-z \u4e00-\u4e27\u4e29-\u9fff]")  # the character 丨 (4e28) is written as a bar

# The log odds of commentary and of chatter against a report, as the two parts of a complex number. Python adds those
# several times as fast as NumPy adds a few rows.
type Weights = Mapping[str, complex]


class Features(NamedTuple):
    words: list[str]  # those that have weights
    form: list[str]
    may_be_idle: bool


def voice(text: str, words: list[str], source_type: SourceType, relation: str | None, *, named: bool) -> Voice:
    """`words` are the text's first words in lower case, and `named` says whether it names anything."""
    lead = text.lstrip()[:LEAD_CHARACTERS].rstrip()
    post = source_type in SOCIAL
    if relation or _OPENS_AN_ANSWER.match(lead) or (post and "@" in lead and _PASSED_ON.search(lead)):
        return "commentary"
    if not words:
        return "chatter"
    if source_type in ("wiki", "document"):
        return "report"
    if not post and _OPINION_LABEL.search(lead.partition("\n")[0]):
        return "commentary"
    weights = _shipped_weights()
    found = features(lead, words, source_type, named, weights)
    if not post and found.may_be_idle and len(found.words) == 1:
        return "chatter"  # a title of one common word, such as "News", tells of nothing
    return likeliest(found, weights)


def features(lead: str, words: list[str], source_type: SourceType, named: bool, vocabulary: Container[str]) -> Features:
    words = words[:LEAD_WORDS]
    known = [word for word in words if word in vocabulary]
    if not lead.isascii():  # a rare Chinese word counts by its characters
        rare = "".join([word for word in words if word not in vocabulary and HAN.match(word)])
        known += [character for character in rare if character in vocabulary]
    title, _, body = lead.partition("\n")
    if source_type in SOCIAL:
        kind, title = "post", lead
    else:
        kind = "article" if len(body) >= MIN_BODY else "headline" if source_type == "news" else "title"
    form = [
        f"kind:{kind}",
        f"length:{len(words).bit_length()}",
        f"first:{words[0]}",
        f"last:{_MARKS.get(title[-1])}",
        f"named:{named}",
        f"case:{'lower' if title[0].islower() else 'title' if title.istitle() else 'other'}",
        *sorted({_MARKS[mark] for mark in _MAY_BE_MARK.findall(title) if mark in _MARKS}),
    ]
    if not (understood := len(known) * 3 >= len(words)):
        form.append("words:unknown")
    # A page that asks or names something has a subject, even an idle one, and forum threads on it belong together.
    bare = kind != "article" and len(words) <= MAX_BARE_WORDS and not named and "mark:question" not in form
    return Features(known, form, may_be_idle=understood and (kind == "post" or bare))


def likeliest(found: Features, weights: Weights) -> Voice:
    # Dividing by the root lets a long text say more than a short one, without drowning its form.
    score = sum(map(weights.__getitem__, found.words), 0j) / (len(found.words) or 1) ** 0.5
    score = sum(map(weights.get, found.form, repeat(0j)), score)
    report, commentary, chatter = 1, exp(score.real), exp(score.imag)
    # Doubt goes to commentary, which does least harm: a false report founds an event, and false chatter loses one.
    if report > commentary + chatter:
        return "report"
    return "chatter" if found.may_be_idle and chatter > CHATTER_ODDS * (report + commentary) else "commentary"


def weights_of(names: Iterable[str], table: np.ndarray) -> Weights:
    """From a table with a row for each word and feature of form, and a column for each voice."""
    _, commentary, chatter = (table - table[:, :1]).astype(float).T
    return dict(zip(names, (commentary + 1j * chatter).tolist(), strict=True))


@cache
def _shipped_weights() -> Weights:
    with np.load(WEIGHTS) as file:
        return weights_of(file["names"].tobytes().decode().split("\n"), file["weights"])
