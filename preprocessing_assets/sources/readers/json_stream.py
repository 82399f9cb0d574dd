"""Stream the objects of JSON Lines, JSON arrays and pretty-printed JSON alike, and carry on after damage."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

from preprocessing_assets.sources.drafts.envelopes import REST, is_envelope_start
from preprocessing_assets.sources.fields.names import Record

MAX_RECORD = 16 << 20
NOT_AN_OBJECT = "not a JSON object"
TOO_LONG = f"the record is longer than {MAX_RECORD >> 20} MiB"
_CHUNK = 64 << 10
_LOOKAHEAD = 4 << 10

# Decimal keeps every digit of an id that a spreadsheet wrote as 1765000000000000123.0.
_decode = json.JSONDecoder(strict=False, parse_float=Decimal).raw_decode
_GAP = re.compile(r"[\s,;\0\x1a\ufeff]*+")
_ARRAY_START = re.compile(r"(?:\[\s*+){1,8}+(?=\{)")
_INNER_ARRAY = re.compile(r":\s*+\[\s*+(?=\{)")
_FIRST_KEY = re.compile(r'\{\s*+("[^"\n]{0,200}+")')
_PRETTY = re.compile(r"\{[ \t]*+\n([ \t]*+)")
_LINE_END = re.compile("\n")


type Value = Record | list[Any] | str


def json_values(stream: TextIO) -> Iterator[tuple[int, Value]]:
    """Each value with the line that it starts on or, as a string, the reason why that part cannot be read."""
    return _Scanner(stream).values()


class _Scanner:
    """A window on the text. The brackets and commas of top-level arrays count as gaps between their objects."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.text, self.at, self.line = "", 0, 1
        self.arrays = 0  # open arrays
        self.envelopes = 0  # open objects around them
        self.damaged = False
        self.previous: Record = {}

    def values(self) -> Iterator[tuple[int, Value]]:
        while first := self._next_character():
            line = self.line
            if first == "[" and (start := _ARRAY_START.match(self.text, self.at)):
                self.arrays += start[0].count("[")
                self._advance(start.end())
            elif first == "]" and (self.arrays or self.damaged):
                self._leave_array()
            elif first not in "{[":
                yield line, self._skip(NOT_AN_OBJECT)
            elif (value := self._value()) is not None:
                yield line, value
        if self.arrays and not self.damaged:
            yield self.line, "the file is cut short: its array never ends"

    def _next_character(self) -> str:
        while True:
            if gap := _GAP.match(self.text, self.at):
                self._advance(gap.end())
            if len(self.text) - self.at > _LOOKAHEAD or not self._read():
                return self.text[self.at : self.at + 1]

    def _value(self) -> Value | None:
        """The value here, the reason why there is none, or None on stepping into an envelope."""
        too_long = f"{TOO_LONG}; if it is a whole table, save it by rows"
        while True:
            try:
                value, end = _decode(self.text, self.at)
            except json.JSONDecodeError as error:
                size, place = len(self.text) - self.at, error.pos - self.at
                unfinished = error.msg.startswith("Unterminated") or place > size - 16
                if unfinished and size <= MAX_RECORD and self._read(min(8 * size, 1 << 20)):
                    continue
                if self._enter_envelope(self.at + place):
                    return None
                if size > MAX_RECORD and unfinished:
                    return self._skip(too_long, place)
                return self._skip(self._syntax_error(error.msg, place), place)
            except RecursionError:
                return self._skip("the JSON is nested too deeply")
            except ValueError, ArithmeticError:
                return self._skip("the JSON holds a number that is far too large")
            size = end - self.at
            if size > MAX_RECORD:
                return None if self._enter_envelope(end) else self._skip(too_long, size)
            self._advance(end)
            if isinstance(value, dict):
                self.previous = value
            return value

    def _syntax_error(self, message: str, place: int) -> str:
        start = self.text[self.at : self.at + 40].partition("\n")[0].strip()
        message = message.removesuffix(" at").removesuffix(" starting")
        return f"broken or cut-off JSON ({message}, {place} characters into the record that starts {start!r})"

    def _enter_envelope(self, before: int) -> bool:
        """Step into the array of an over-long or broken {"data": [...]}, so that its records are read one by one."""
        for array in islice(_INNER_ARRAY.finditer(self.text, self.at, min(before, self.at + _CHUNK)), 8):
            for depth in (1, 2, 3):
                try:
                    head, _ = _decode(self.text[self.at : array.end()] + "]" + "}" * depth)
                except ValueError, RecursionError:
                    continue
                if is_envelope_start(head, depth):
                    self.arrays, self.envelopes = 1, depth
                    self._advance(array.end())
                    return True
                break
        return False

    def _leave_array(self) -> None:
        self.arrays = max(self.arrays - 1, 0)
        self.at += 1
        if self.envelopes and not self.arrays:
            # Reopen the envelope's braces, so that its rest parses as an object: it may hold more records.
            self.text, self.at = f'{{"{REST}":' * self.envelopes + "0" + self.text[self.at :], 0
            self.envelopes = 0

    def _skip(self, reason: str, place: int = 0) -> str:
        """Move past a bad record, whose fault is `place` characters in."""
        self.damaged = True
        start = self.at + 1
        if pretty := _PRETTY.match(self.text, self.at):
            outer = max(len(pretty[1]) - 1, 0)
            boundary = re.compile(rf"\n[ \t]{{0,{outer}}}+(?:\}}, ?)?+(?=[{{\]])")
        elif self.arrays:
            # An array may be all on one line. Its next record is known by its first key.
            keys = [json.dumps(key, ensure_ascii=False) for key in islice(self.previous, 1)]
            keys += _FIRST_KEY.findall(self.text, self.at, self.at + 256)[:1]
            first_key = "|".join(map(re.escape, keys))
            boundary = re.compile(rf"\n(?=[ \t,]*+[{{\[\]])|,(?=\s*+\{{\s*+(?:{first_key}))")
            if self.text.find("\n", start, self.at + place) < 0:
                start = max(start, self.at + place - 4)
        else:
            boundary = _LINE_END
        while not (found := boundary.search(self.text, start)):
            self._advance(max(start, len(self.text) - 256))
            if not self._read():
                self._advance(len(self.text))
                return reason
            start = self.at
        self._advance(found.end())
        return reason

    def _advance(self, to: int) -> None:
        self.line += self.text.count("\n", self.at, to)
        self.at = to
        if to > 4 * _CHUNK:  # keep the window short, since json counts its lines anew for each error
            self.text, self.at = self.text[to:], 0

    def _read(self, size: int = 0) -> bool:
        if more := self.stream.read(max(size, _CHUNK)):
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)
