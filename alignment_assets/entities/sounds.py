"""Whether a Chinese name is spelt, or sounds, like an English one."""

import re
from functools import lru_cache
from itertools import product

from anyascii import anyascii

# Characters that are read in their own way as surnames.
_SURNAMES = dict(zip("曾单仇解朴区查乐", ("zeng", "shan", "qiu", "xie", "piao", "ou", "zha", "yue"), strict=True))
# Pinyin to Wade-Giles, in which Taiwan spells names: the ends of syllables, and then their initials.
_WADE_GILES = (
    ("^zi$", "tzu"), ("^ci$", "tzu"), ("^si$", "szu"), ("^yi$", "i"), ("^you$", "yu"), ("^yan$", "yen"),
    ("(?<=[^aeiou]h)i$", "ih"), ("(?<=[ghk])e$", "o"), ("(?<![ghk])uo$", "o"), ("(?<=[gk])ui$", "uei"),
    ("(?<=[iuy])e$", "eh"), ("ian$", "ien"), ("ong$", "ung"), ("^er$", "erh"),
)  # fmt: skip
_INITIALS = {"zh": "ch", "ch": "ch", "b": "p", "d": "t", "g": "k", "j": "ch", "q": "ch", "x": "hs", "z": "ts"}
_INITIALS |= {"c": "ts", "r": "j"}
# Consonants in classes that transliteration does not tell apart. A is a vowel at the start, and G is either g.
_CHINESE_CLASSES = {"bp": "P", "fw": "F", "dt": "T", "gk": "[KG]", "jq": "[SKG]", "x": "[SH]", "zcs": "[SG]"}
_CHINESE_CLASSES |= {"lr": "L", "m": "M", "n": "N", "h": "[HF]"}
_ENGLISH_CLASSES = re.compile(
    r"(?P<A>^[aeiouy])|(?P<F>ph|[fv]|w(?=[aeiou]))|(?P<S>[cs]h|t?[sz]+|c(?=[eiy])|[jx])|(?P<G>g(?=[ei]))|(?P<P>[bp]+)"
    r"|(?P<T>[dt]+h?)|(?P<K>ck|[cgkq]+h?)|(?P<L>l+|r+)|(?P<M>m+)|(?P<N>n+(?:g(?![aeiou]))?)|(?P<H>h(?=[aeiou]))"
)


@lru_cache(1 << 14)
def spellings(name: str) -> frozenset[str]:
    """A short Chinese name in pinyin and Wade-Giles, with the surname first and last, in letters alone."""
    if not 2 <= len(name) <= 4:
        return frozenset()
    syllables = [_SURNAMES.get(name[0]) or _pinyin(name[0]), *map(_pinyin, name[1:])]
    spelt = product(*({syllable, _wade_giles(syllable)} for syllable in syllables))
    return frozenset("".join(order) for surname, *given in spelt for order in ([surname, *given], [*given, surname]))


def is_surname_of(chinese: str, english: str) -> bool:
    """Whether a Chinese name gives only the last of a foreign name's parts, as in 华伦（Elizabeth Warren）."""
    last = english.rpartition("_")[2]
    if "_" in chinese or last == english or english.replace("_", "") in spellings(chinese):
        return False
    return last != _pinyin(chinese[0]) and shared_consonants(chinese[0], last)[0] > 0


def _pinyin(character: str) -> str:
    return anyascii(character).lower()


def _wade_giles(syllable: str) -> str:
    for pattern, spelt in _WADE_GILES:
        if re.search(pattern, syllable):
            syllable = re.sub(pattern, spelt, syllable)
            break
    initial = next((initial for initial in _INITIALS if syllable.startswith(initial)), "")
    return _INITIALS.get(initial, "") + syllable[len(initial) :]


def shared_consonants(chinese: str, english: str) -> tuple[int, float]:
    """How many consonants the Chinese name has, if the English has them all in order, and what share of its own."""
    pattern, count = _chinese_consonants(chinese)
    consonants = _english_consonants(english)
    return (count, count / len(consonants)) if count and pattern.match(consonants) else (0, 0.0)


@lru_cache(1 << 14)
def _chinese_consonants(name: str) -> tuple[re.Pattern[str], int]:
    classes: list[str] = []
    for syllable in (_pinyin(character) for character in name if character.isalpha()):
        initial = "l" if syllable == "er" and classes else syllable[:1]
        found = next((name for letters, name in _CHINESE_CLASSES.items() if initial and initial in letters), "")
        classes += [found] if found else [] if classes else ["A"]
    return re.compile(".*?".join(classes[:12])), len(classes)


@lru_cache(1 << 14)
def _english_consonants(name: str) -> str:
    found = "".join(str(match.lastgroup) for match in _ENGLISH_CLASSES.finditer(name))
    return found[:24]  # the cost of matching grows steeply with length
