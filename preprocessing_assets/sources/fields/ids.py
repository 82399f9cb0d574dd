"""Read ids as collectors write them."""

import re
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from preprocessing_assets.sources.cleaning import storable

_NO_ID = frozenset(("", "null", "NULL", "None", "nan", "NaN", "N/A", "n/a", "NA", "undefined", "-"))
_WRAPPED = ("id_str", "id", "$oid", "$numberLong", "$numberInt", "rendered", "url")
_EXPONENT = re.compile(r"\d(?:[.,]\d+[eE]\+?|[eE]\+)[12]\d")
_FLOAT = re.compile(r"(\d{6,})\.0")  # pandas makes floats of a column with empty cells
_ROW_DIGITS = 7
_LONG_NUMBER = re.compile(r"\d{16,20}")
_SHOWN_ROUNDED = re.compile(r"\d{12,20}")  # a spreadsheet shows and saves these with an exponent


def id_text(value: Any) -> str:
    """The id as text, so that 12, 12.0 and "12" are one id. Empty if there is none, or if it is rounded."""
    if isinstance(value, str):
        if value.isdecimal():
            return value
        text = storable(value).strip()
        if number := _FLOAT.fullmatch(text):
            return number[1]
        return "" if text in _NO_ID or is_rounded(text) else text
    if isinstance(value, dict):
        inner = next((value[key] for key in _WRAPPED if key in value), None)
        return "" if isinstance(inner, dict) else id_text(inner)
    if isinstance(value, Decimal) and not is_rounded(value):
        return str(int(value) if value == value.to_integral_value() else value)
    return str(value) if type(value) is int else ""


def is_row_number(name: str) -> bool:
    """A number this short may count a file's rows, where a platform's id would name one post."""
    return name.isdecimal() and len(name) <= _ROW_DIGITS


def is_rounded(value: Any) -> bool:
    """1.7650000000000003e18 has lost digits, and would stand for many records."""
    if isinstance(value, str):
        return not value.isdecimal() and bool(_EXPONENT.fullmatch(value))
    return isinstance(value, Decimal) and value.adjusted() >= 15 and "E" in str(value).upper()


def true_id(value: Any, url: str) -> str:
    """The number in the URL of which this id is a rounded copy, if there is one."""
    if isinstance(value, str) and value in url:
        return ""
    text = str(value).replace(",", ".") if is_rounded(value) else id_text(value)
    if text in url or not (is_rounded(value) or _LONG_NUMBER.fullmatch(text)) or Decimal(text).adjusted() > 20:
        return ""
    rounded = int(Decimal(text))
    # A float keeps 15 digits, and a spreadsheet may save as few as it shows.
    lost = len(str(rounded)) - min(max(len(str(rounded).rstrip("0")), 3), 15)
    numbers = reversed(_SHOWN_ROUNDED.findall(url))  # the account's number stands before the post's
    return next((number for number in numbers if abs(int(number) - rounded) < 10**lost), "")


def parent_text(value: Any) -> str:
    """Databases write 0 or -1 for no parent."""
    text = id_text(value)
    return "" if text in ("0", "-1") else text


def host_of(url: str) -> str:
    try:
        host = urlsplit(f"//{url}" if url.startswith("www.") else url).hostname
    except ValueError:  # a malformed URL has no host
        return ""
    return (host or "").removeprefix("www.")
