"""Name a text's encoding. chardet always names one, however little it has to go by, so its answer is checked."""

import codecs
import io
import re
from contextlib import suppress
from functools import cache
from itertools import chain, filterfalse, islice
from statistics import fmean, mode
from typing import TYPE_CHECKING

from resources.errors import UserError

if TYPE_CHECKING:
    import regex

UTF8 = "utf-8-sig"
CHINESE = ("gb18030", "cp950")
WINDOWS = "cp1252"
MAC_AND_DOS = ("mac_roman", "cp850")  # Excel still saves these. They are rare, so they count only if they fit better
BLOCK = 64 << 10
SAMPLES = 15
LOWEST_FIT = 0.6
CLEAR_LEAD = 0.2  # in fit. Between closer readings, only chardet can choose
LOWEST_RARE_FIT = 0.8  # for Mac Roman and DOS
TELLING_BYTES = 10  # different ones. With fewer, chardet often takes one script for another
TELLING_WORDS = 4  # different ones in lower case. They show it a language that has few accented letters
JUDGED_BYTES = 2000  # of each sample
_FAR_ASCII = re.compile(rb"(?<=[\0-\x7f]{20})[\0-\x7f]+(?=[\0-\x7f]{20})")  # too far from other bytes to matter
_WORD = re.compile(rb"[a-zA-Z]{,8}[\x80-\xff][@-\xff]*")
_ENGLISH = re.compile(rb"\b(?:the|and|of|for|with)\b", re.I)
_VALUE_END = re.compile(rb'\n|",')  # of a line, a JSON string or a quoted cell; never part of a longer character


def encoding_of(stream: io.BufferedReader) -> str:
    """Judged by the first values that are not ASCII. Raises UserError if they leave it in doubt."""
    start = stream.read(BLOCK)
    if (whole := _detect(start)).startswith(("utf-16", "utf-32")):  # these cannot be split as bytes
        return whole
    blocks = chain([start + stream.readline(BLOCK)], iter(lambda: stream.read(BLOCK) + stream.readline(BLOCK), b""))
    values = (value for block in blocks if not block.isascii() for value in _VALUE_END.split(block))
    # With a NUL, chardet would take a sample for binary.
    if not (samples := [value.replace(b"\0", b"") for value in islice(filterfalse(bytes.isascii, values), SAMPLES)]):
        return whole
    # Each sample has a vote, since chardet rules an encoding out for one bad byte.
    votes = list(map(_detect, samples))
    if 2 * votes.count(UTF8) >= len(votes):
        return UTF8
    return _checked(mode([_detect(b"\n".join(samples)), *votes]), samples)


def _detect(sample: bytes) -> str:
    if b"\0" not in sample and b"\x1b" not in sample:  # which are the signs of UTF-16 and of ISO 2022
        with suppress(UnicodeDecodeError):  # valid UTF-8 spares the time that chardet takes to load
            codecs.getincrementaldecoder("utf-8")().decode(sample, final=len(sample) < BLOCK)
            return UTF8
    import chardet

    name = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,  # else short Western texts pass for DOS or Mac code pages
        exclude_encodings=("euc_kr", "shift_jis_2004", "tis-620"),  # their Windows forms read the same, and more
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
    return UTF8 if name in (None, "ascii", "utf-8") else name


def _checked(named: str, samples: list[bytes]) -> str:
    """The encoding that clearly fits best, of the one named and those that Chinese and English users have."""
    sample, western = b"\n".join(samples), WINDOWS
    if named == "big5hkscs":  # it differs from Windows' Big5 in a few marks
        named = min(("cp950", named), key=lambda name: sample.decode(name, "replace").count("\ufffd"))
    excerpts = [_FAR_ASCII.sub(b" ", each)[:JUDGED_BYTES] for each in samples]
    names = {western, named, *CHINESE, *MAC_AND_DOS}
    fits = {name: fmean(_fit(each.decode(name, "replace")) for each in excerpts) for name in names}
    fits |= {name: 0 for name in MAC_AND_DOS if fits[name] < LOWEST_RARE_FIT}
    if (best := max((western, named, *MAC_AND_DOS), key=fits.__getitem__)) in MAC_AND_DOS:
        western = named = best
    elif named in CHINESE:  # chardet can mix the two up
        named = max((named, *CHINESE), key=fits.__getitem__)
    readings = {name: sample.decode(name, "replace") for name in (*CHINESE, western, named)}
    enough = max(LOWEST_FIT, max(fits.values()) - CLEAR_LEAD)
    likely = [name for name in readings if fits[name] >= enough]
    words = dict.fromkeys(_WORD.findall(b"\n".join(excerpts)))
    # chardet goes by language. Given only names, or English around them, it may take Genève for Genčve.
    lower_case = sum(word.decode(named, "replace").islower() for word in words)
    is_foreign_prose = lower_case >= max(TELLING_WORDS, 2 * len(_ENGLISH.findall(sample)))
    may_be_western = named != western and western in likely
    is_telling = is_foreign_prose or (not may_be_western and sum(byte > 127 for byte in set(sample)) >= TELLING_BYTES)
    # A low fit alone is no doubt, since `_real_text` knows only the commonest words and marks.
    if is_telling and all(fits[name] <= fits[named] + CLEAR_LEAD for name in likely):
        return named
    if len({readings[name] for name in likely}) == 1:
        return likely[0]
    spellings = ({word.decode(name, "replace")[:20]: name for name in likely or readings} for word in words)
    most_doubtful = max(spellings, key=len)
    choices = " or ".join(map(repr, most_doubtful))
    raise UserError(f"its encoding is in doubt: the same bytes may be {choices}. Save the file as UTF-8")


def _fit(text: str) -> float:
    """The share of the characters beyond ASCII that stand as they do in real text. In ±±¾© or ХЕИэ, none does."""

    def count(text: str) -> int:
        return len(text) - len(text.encode("ascii", "ignore"))

    return 1 - count(_real_text().sub("", text.translate(_everyday_chinese()))) / max(count(text), 1)


@cache
def _everyday_chinese() -> dict[int, str]:
    """Turns the characters of GB2312's and Big5's first levels into 中. A pattern that lists them all is very slow."""

    def characters(encoding: str, first: int, last: int) -> set[str]:
        return {code.to_bytes(2).decode(encoding, "replace")[0] for code in range(first, last + 1)}

    everyday = characters("gb2312", 0xB0A1, 0xD7F9) | characters("big5", 0xA440, 0xC67E)
    return dict.fromkeys(map(ord, everyday - set("\ufffd年月日")), "中")


@cache
def _real_text() -> regex.Pattern[str]:
    """Words and marks. A lone Chinese character must stand apart: an accent and the next letter often make one."""
    import regex

    chinese = "[中年月日，。、；：？！（）《》「」【】]"
    return regex.compile(
        rf"{chinese}(\d*{chinese})+ | (?<![a-zA-Z\d]){chinese}(?![a-zA-Z])"
        r"""
        | (?<=\d)[年月日] | [\U0001f000-\U0001faff\u2600-\u27bf\ufe0f]     # emoji
        | (?<!(?<!\\)\p{L})                                               # a word's start, also after JSON's \n
          (?=(\p{Lu}?\p{Ll}+([A-Z]\p{Ll}+)* | \p{Lu}{3,} | [ÀÉÈ])(?!\p{L}))  # Größe, #FuerzaMéxico, AÑO
          ( (?=\p{L}*?[a-zA-Z] | .(?![\p{L}\d])) [\p{Latin}--[ªºðþÐÞ]]+    # not Işık, misread as Iþýk
          | \p{Cyrillic}{4,} | \p{Greek}{4,}
          )(?!\p{L})
        | \p{Arabic}{3,} | \p{Hebrew}{3,} | \p{Thai}{4,} | \p{Hangul}{2,}(?![a-z]) | [ぁ-ヿ]{2,}
        | [‘’“…–—•·™\xa0] | ”(?!\d) | (?<!\p{L})[‹›†‡‰](?!\p{L})
        | (?<![^\x00-\x7f])[¢-¾×÷€](?![^\x00-\x7f] | (?<=[a-z].)[a-z])      # a sign on its own, as in £5 or 25°C
        | (?<!\p{L})[¡¿«„](?=\p{L}{3}) | (?<=[a-zA-Z])´(?=[a-z])
        """,
        regex.VERBOSE | regex.VERSION1,
    )
