"""What a reader gives for each record of a file."""

import math
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.readers.json_stream import Value

_EXACT_FLOATS = 2**53


class Entry(NamedTuple):
    line: int | None  # in a format that has no lines, the record's number
    value: Value | Draft  # a string is the reason why the record cannot be read
    sheet: str = ""


type Entries = Iterator[Entry]


def as_json(value: Any) -> Any:
    """A typed cell as the JSON reader would give it, so that every format meets the same mappers."""
    match value:
        case float() if not math.isfinite(value):
            return None
        case float() if abs(value) >= _EXACT_FLOATS:  # the exponent shows that an id has lost digits
            return Decimal(f"{value:.15e}")
        case float():
            return int(value) if value.is_integer() else Decimal(repr(value))
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(value)
        case bytes():  # older programs store text as bytes, and data sets store pictures so
            return None if b"\0" in value else value.decode(errors="replace")
        case dict():
            return {str(key): as_json(item) for key, item in value.items()}
        case list():
            return list(map(as_json, value))
    return value
