"""Give a record that was flattened into a table's row its structure back."""

import ast
import json
import re
import warnings
from decimal import Decimal
from typing import Any

from preprocessing_assets.sources.fields.names import Record

# A list or an object in a cell, as JSON or as pandas writes it. "[Breaking] ..." and "[1]" are text.
_STRUCTURE = re.compile(r"""\[\]|\[(?:\{?["']|\d{3}).*\]|\{["'].*\}""", re.S)
_TEXT_COLUMNS = frozenset(("text", "full_text", "body", "message", "tweet"))
_MAX_CELL = 1 << 20
_MAX_STEPS = 8


def unflatten(record: Record) -> Record:
    """The record with `author.name` or `author/name` also under `author`, and with the structures in cells parsed."""
    changes = []
    for key, value in record.items():
        if type(value) is str:
            if "." in key or "/" in key or (value and value[0] in "[{"):
                changes.append(key)
        elif isinstance(value, dict):
            return record
        elif "." in key or "/" in key:
            changes.append(key)
    if not changes:
        return record
    whole = record | {key: parse_cell(record[key]) for key in changes if key not in _TEXT_COLUMNS}
    nested: Record = {}
    for key in changes:
        *steps, last = (key.replace("/", ".") if key[:1].islower() else key).split(".", _MAX_STEPS)  # not Date/Time
        if steps and last and whole[key] not in (None, ""):
            place: Any = nested
            for step in steps:
                place = place.setdefault(step, {}) if isinstance(place, dict) else None
            if isinstance(place, dict):
                place[last] = whole[key]
    return whole | {key: value for key, value in nested.items() if not whole.get(key)}


def parse_cell(cell: Any) -> Any:
    """A cell that only looks like a structure stays text."""
    if not isinstance(cell, str) or len(cell) > _MAX_CELL or not _STRUCTURE.fullmatch(cell):
        return cell
    try:
        return json.loads(cell, parse_float=Decimal)
    except ValueError, RecursionError:
        try:
            with warnings.catch_warnings(action="ignore"):  # about unknown escapes
                value = ast.literal_eval(cell)
        except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
            return cell
    return value if _is_json(value) else cell


def _is_json(value: Any) -> bool:
    """Python's literals also have sets, bytes and numbers as keys, which no mapper expects."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    return all(map(_is_json, value)) if isinstance(value, list) else isinstance(value, str | int | float | None)
