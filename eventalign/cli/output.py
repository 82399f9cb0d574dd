"""Printing for people and for programs."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

import click
import orjson

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_JSON = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS  # times as exports spell them
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=_JSON))


def one_line(text: object) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(" ", "" if text is None else str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(
            "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        )


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
