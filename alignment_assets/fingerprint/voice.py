"""Whether a text reports something, comments on it, or is about nothing.

A linear classifier decides, from weights that scripts/fit_voice.py learned for common words and for a text's form.
"""

import re
from collections.abc import Container
from functools import cache
from typing import NamedTuple, get_args

import numpy as np

from alignment_assets.fingerprint.lexicon import DATA
from alignment_assets.fingerprint.model import Voice
from alignment_assets.fingerprint.words import HAN
from resources.settings import SOCIAL, SourceType

VOICES: tuple[Voice, ...] = get_args(Voice)
WEIGHTS = DATA / "voice.npz"
LEAD_WORDS = 40  # a text shows its voice at once
LEAD_CHARACTERS = 400
MIN_BODY = 20  # characters. With fewer, a page is only a headline
MAX_BARE_WORDS = 3  # a page is chatter only with a title as bare as "Page not found"
CHATTER_ODDS = 1.5  # chatter must be this much likelier than the other two voices together

_PASSED_ON = re.compile(r"\b[RM]T:? ?@|^\W{0,3}@\w|//@|^转发微博|^回复 ?@|^R[eE][:：]")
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


class Features(NamedTuple):
    words: list[str]  # those that have weights
    form: list[str]
    may_be_idle: bool


def voice(text: str, words: list[str], source_type: SourceType, relation: str | None, *, named: bool) -> Voice:
    """`words` are the text's first words in lower case, and `named` says whether it names anything."""
    lead = text.lstrip()[:LEAD_CHARACTERS].rstrip()
    post = source_type in SOCIAL
    if relation or (_PASSED_ON.search(lead) if post else _PASSED_ON.match(lead)):
        return "commentary"
    if not words:
        return "chatter"
    if source_type in ("wiki", "document"):
        return "report"
    if not post and _OPINION_LABEL.search(lead.partition("\n")[0]):
        return "commentary"
    rows, weights = _table()
    found = features(lead, words, source_type, named, rows)
    if not post and found.may_be_idle and len(found.words) == 1:
        return "chatter"  # a title of one common word, such as "News", tells of nothing
    return likeliest(found, rows, weights)


def features(lead: str, words: list[str], source_type: SourceType, named: bool, vocabulary: Container[str]) -> Features:
    words = words[:LEAD_WORDS]
    known = []
    for word in words:
        if word in vocabulary:
            known.append(word)
        elif HAN.match(word):  # a rare Chinese word counts by its characters
            known += [character for character in word if character in vocabulary]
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
        *sorted({_MARKS[mark] for mark in _MARKS.keys() & title}),
    ]
    if not (understood := len(known) * 3 >= len(words)):
        form.append("words:unknown")
    # A page that asks or names something has a subject, even an idle one, and forum threads on it belong together.
    bare = kind != "article" and len(words) <= MAX_BARE_WORDS and not named and "mark:question" not in form
    return Features(known, form, may_be_idle=understood and (kind == "post" or bare))


def likeliest(found: Features, rows: dict[str, int], weights: np.ndarray) -> Voice:
    """`weights` has a column for each voice, and `rows` gives the row of each word and feature of form."""
    # Dividing by the root lets a long text say more than a short one, without drowning its form.
    scores = weights.take([rows[word] for word in found.words], 0).sum(0) / (len(found.words) or 1) ** 0.5
    scores += weights.take([rows[name] for name in found.form if name in rows], 0).sum(0)
    report, commentary, chatter = np.exp(scores).tolist()
    # Doubt goes to commentary, which does least harm: a false report founds an event, and false chatter loses one.
    if report > commentary + chatter:
        return "report"
    return "chatter" if found.may_be_idle and chatter > CHATTER_ODDS * (report + commentary) else "commentary"


@cache
def _table() -> tuple[dict[str, int], np.ndarray]:
    with np.load(WEIGHTS) as table:
        names = table["names"].tobytes().decode().split("\n")
        return dict(zip(names, range(len(names)), strict=True)), table["weights"].astype(np.float32, order="C")
