"""Read JSON, JSON Lines and arrays."""

from itertools import chain, islice, starmap
from pathlib import Path

from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import open_text
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.json_stream import NOT_AN_OBJECT, json_values
from resources.errors import UserError

_FIRST_LINES = 20


def read_json(path: Path, origin: Origin) -> Entries:
    with open_text(path) as stream:
        values = json_values(stream)
        # A table under a JSON name is one reject, not one for each of its rows.
        start = list(islice(values, _FIRST_LINES))
        if start and all(value == NOT_AN_OBJECT for _, value in start):
            if not (first := next((item for item in values if item[1] != NOT_AN_OBJECT), None)):
                raise UserError("the file is not JSON or JSON Lines")
            start = [(start[0][0], f"nothing before line {first[0]} is a JSON object"), first]
        yield from starmap(Entry, chain(start, values))
    if not start:
        raise UserError("the file is empty")
