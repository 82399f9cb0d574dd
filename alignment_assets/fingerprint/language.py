"""A text's language and keywords.

Language detectors know more languages, but lingua, py3langid and heliport all take more English headlines for another
language, which costs those texts their unlisted names. They are also slower.
"""

import re
from collections import Counter

from alignment_assets.fingerprint.lexicon import CALENDAR, FUNCTION_WORDS, NOISE, STOP_WORDS, word_lists, word_set
from alignment_assets.fingerprint.words import HAN, Tagged, has_chinese

_SCRIPTS = {
    "ja": re.compile("[ぁ-ゖァ-ヺ]"),
    "ko": re.compile("[가-힣]"),
    "el": re.compile("[α-ω]"),
    "he": re.compile("[א-ת]"),
    "th": re.compile("[ก-ฮ]"),
    "hi": re.compile("[अ-ह]"),
    "ar": re.compile("[ء-ي]"),
    "ru": re.compile("[а-я]"),
}
_OTHER_SCRIPT = re.compile("|".join(script.pattern for script in _SCRIPTS.values()))
# Letters that Ukrainian has and Russian lacks, and likewise Persian and Arabic.
_SIBLINGS = {"ru": ("uk", re.compile("[іїєґ]")), "ar": ("fa", re.compile("[پچژگ]"))}
_NOT_KEYWORDS = STOP_WORDS | CALENDAR | NOISE | word_set("报道 记者 表示 时间 问题 消息 方面 情况 时候 有没有")
_KEYWORDS = 10
_FOREIGN_WORDS = frozenset().union(*(common for code, common in FUNCTION_WORDS.items() if code != "en"))


def language(text: str, words: list[str]) -> str:
    """The ISO 639-1 code, by script and then by the commonest words, or "und"."""
    if not text.isascii() and not "".join(words).isascii():
        han = sum(map(len, HAN.findall(text))) if has_chinese(text) else 0
        latin = sum(map(str.isascii, words))
        if _OTHER_SCRIPT.search(text):
            count, code = max((len(script.findall(text)), code) for code, script in _SCRIPTS.items())
            if count >= latin and count * 5 > han:
                sibling, letters = _SIBLINGS.get(code, (code, _OTHER_SCRIPT))
                return sibling if letters.search(text) else code
        if han and han >= latin:
            return "zh"
    distinct = set(words)
    if len(FUNCTION_WORDS["en"] & distinct) > 5:
        return "en"
    if len(foreign := _FOREIGN_WORDS & distinct) > 1:
        votes = {code: len(common & (distinct if code == "en" else foreign)) for code, common in FUNCTION_WORDS.items()}
        best = max(votes, key=votes.__getitem__)
        if best != "en" and votes[best] > 1:
            return best
    english = len(word_lists().ordinary & distinct)
    return "en" if english and english * 3 >= sum(map(str.isalpha, distinct)) else "und"


def keywords(words: list[str], tagged: Tagged) -> list[str]:
    """The most frequent words that carry meaning; of equally frequent ones, the earliest."""
    if tagged:
        words = [word.lower() for word, tag in tagged if word[1:] and (tag[0] in "nj" or tag in ("vn", "eng", "l"))]
    shortest = 2 if tagged else 3
    words = [word for word in words if len(word) >= shortest and word not in _NOT_KEYWORDS and word.isalpha()]
    if len(set(words)) == len(words):
        return words[:_KEYWORDS]
    counts = Counter(words)
    return sorted(counts, key=counts.__getitem__, reverse=True)[:_KEYWORDS]
