"""Text to words, alike for English and both Chinese scripts."""

import re
from functools import cache

import opencc
import rjieba

HAN = re.compile(r"[\u3400-\u9fff\U00020000-\U0002ffff]+")
_WORD = re.compile(r"[^\W_]+")


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


def simplified(text: str) -> str:
    return _converter().convert(text) if HAN.search(text) else text


def words(text: str) -> list[str]:
    """The words of a text, lower-cased and simplified."""
    if not text.isascii() and HAN.search(text):
        text = " ".join(rjieba.cut(simplified(text)))
    return _WORD.findall(text.lower())
