"""Printing for people and for programs."""

import re
import sys
from collections.abc import Iterable, Sequence

import click
import orjson

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_JSON = orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS  # times as exports spell them
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(orjson.dumps(value, option=_JSON))


def one_line(text: object) -> str:
    """Replace control characters with a space, so that users' text cannot send commands to the terminal."""
    return _CONTROL.sub(" ", "" if text is None else str(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    click.echo(tabulate([list(map(one_line, row)) for row in (header, *rows)], tablefmt="plain", disable_numparse=True))
