"""The exported tables, and writing rows as JSON Lines, CSV or Parquet."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, NamedTuple

import orjson

from alignment_assets.events import exports as aligned
from preprocessing_assets.sources import exports as mapped
from resources.mysql.database import Database, chunks

type Rows = Iterable[Mapping[str, object]]


class Table(NamedTuple):
    read: Callable[[Database], Rows]
    fields: Sequence[str]  # an empty table still has a CSV header and a Parquet schema


_BINDING_FIELDS = ("source_id", "original_id", "event_id", "role", "score", "reason", "duplicate_of")
TABLES = {
    "sources": Table(mapped.sources, mapped.SOURCE_FIELDS),
    "bindings": Table(aligned.bindings, _BINDING_FIELDS),
    "events": Table(aligned.events, tuple(aligned.EventItem.__annotations__)),
    "entities": Table(aligned.entities, ("entity_key", "qid", "name", "kind", "source_ids", "event_ids")),
    "rejects": Table(mapped.rejects, ("batch", "file", "line", "reason")),
}
_LIST_FIELDS = ("core_ids", "association_ids", "places", "entities", "related", "source_ids", "event_ids")


def json_lines(rows: Rows) -> Iterator[bytes]:
    return (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def csv_lines(rows: Rows, fields: Sequence[str]) -> Iterator[bytes]:
    """CSV that a spreadsheet opens as UTF-8, and in which no text is taken for a formula."""
    yield ("\ufeff" + ",".join(fields) + "\r\n").encode()
    for chunk in chunks(rows, 500):
        text = io.StringIO()
        csv.writer(text).writerows([_cell(row[field]) for field in fields] for row in chunk)
        yield text.getvalue().encode()


def write_parquet(rows: Rows, fields: Sequence[str], output: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {"line": pa.int64(), "size": pa.int64(), "score": pa.float64()}
    types |= dict.fromkeys(_LIST_FIELDS, pa.list_(pa.string()))
    schema = pa.schema([(field, types.get(field, pa.string())) for field in fields])
    with pq.ParquetWriter(output, schema) as writer:
        for chunk in chunks(rows, 20_000):
            writer.write_table(pa.Table.from_pylist(chunk, schema))


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return orjson.dumps(value).decode()
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")):
        return f"'{value}"
    return value
