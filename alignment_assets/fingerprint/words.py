"""Text to words, alike for English and both Chinese scripts."""

import re
from functools import cache

import opencc
import rjieba

HAN = re.compile(r"[\u3400-\u9fff\U00020000-\U0002ffff]+")
_WIDE_MARK = re.compile(r"[^\0-\x7f\w]")
_MARKS_TO_SPACES = bytes(byte if byte > 0x7F or chr(byte).isalnum() else ord(" ") for byte in range(256))


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def simplified(text: str) -> str:
    return _converter().convert(text) if HAN.search(text) else text


def words(text: str) -> list[str]:
    """The words of a text, lower-cased and simplified."""
    if not text.isascii() and HAN.search(text):
        text = " ".join(rjieba.cut(simplified(text)))
    return letter_runs(text.lower())


def letter_runs(text: str) -> list[str]:
    """The runs of letters and digits. Splitting at spaces is several times as fast as a regex that finds them."""
    if not text.isascii():
        text = _WIDE_MARK.sub(" ", text)
    return text.encode().translate(_MARKS_TO_SPACES).decode().split()
