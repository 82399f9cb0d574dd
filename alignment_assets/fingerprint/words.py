"""Text to words, alike for English and both Chinese scripts."""

import re
from functools import cache
from types import ModuleType

import opencc

HAN_CHARACTER = re.compile(r"[\u3400-\u9fff\U00020000-\U0002ffff]")  # several times as quick to look for as a run
HAN = re.compile(f"{HAN_CHARACTER.pattern}+")
_WIDE_MARK = re.compile(r"[^\0-\x7f\w]")
_MARKS_TO_SPACES = bytes(byte if byte > 0x7F or chr(byte).isalnum() else ord(" ") for byte in range(256))

type Tagged = list[tuple[str, str]]  # each word of a Chinese text, with jieba's word class


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


@cache
def jieba() -> ModuleType:
    """The Chinese word splitter. Importing it loads its dictionary, so that waits for the first Chinese text."""
    import rjieba

    return rjieba


def has_chinese(text: str) -> bool:
    return not text.isascii() and HAN_CHARACTER.search(text) is not None


def simplified(text: str) -> str:
    return _converter().convert(text) if has_chinese(text) else text


def words(text: str) -> list[str]:
    """The words of a text, lower-cased and simplified."""
    if has_chinese(text):
        text = " ".join(jieba().cut(simplified(text)))
    return letter_runs(text.lower())


def letter_runs(text: str) -> list[str]:
    """The runs of letters and digits. Splitting at spaces is several times as fast as a regex that finds them."""
    if not text.isascii():
        text = _WIDE_MARK.sub(" ", text)
    return text.encode().translate(_MARKS_TO_SPACES).decode().split()
