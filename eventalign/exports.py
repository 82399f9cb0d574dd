"""The exported tables, and writing rows as JSON Lines, CSV, Parquet or GeoJSON."""

import csv
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import orjson

from alignment_assets.briefs.model import Brief
from alignment_assets.events import exports as aligned
from alignment_assets.stories.exports import StoryItem, stories
from preprocessing_assets.sources import exports as mapped
from resources.errors import UserError
from resources.mysql.database import Condition, Database, chunks

if TYPE_CHECKING:
    from eventalign.event_filters import EventFilters
    from resources.home import Home

type Format = Literal["jsonl", "csv", "parquet", "geojson"]
type Rows = Iterable[Mapping[str, object]]


class Table(NamedTuple):
    read: Callable[..., Rows]  # from a database, and conditions on the table that `chosen_by` names
    fields: Sequence[str]  # an empty table still has a CSV header and a Parquet schema
    chosen_by: Literal["sources", "events", "rejects"]


def _briefs(db: Database, *conditions: Condition) -> Rows:
    from alignment_assets.briefs.storage.exports import briefs  # slow to import

    return briefs(db, *conditions)


_BINDING_FIELDS = ("source_id", "original_id", "event_id", "role", "score", "reason", "duplicate_of")
_BRIEF_FIELDS = (*aligned.HeadingItem.__annotations__, "cited", *Brief.__annotations__)
TABLES = {
    "sources": Table(mapped.sources, mapped.SOURCE_FIELDS, "sources"),
    "sources-with-events": Table(aligned.sources_with_events, aligned.JOINED_FIELDS, "sources"),
    "bindings": Table(aligned.bindings, _BINDING_FIELDS, "sources"),
    "events": Table(aligned.events, tuple(aligned.EventItem.__annotations__), "events"),
    "briefs": Table(_briefs, _BRIEF_FIELDS, "events"),
    "stories": Table(stories, tuple(StoryItem.__annotations__), "events"),
    "entities": Table(aligned.entities, ("entity_key", "qid", "name", "kind", "source_ids", "event_ids"), "sources"),
    "rejects": Table(mapped.rejects, ("batch", "file", "line", "reason"), "rejects"),
}
_LIST_FIELDS = ("core_ids", "association_ids", "places", "entities", "related", "source_ids", "event_ids")
_NESTED_FIELDS = ("cited", *Brief.__annotations__)


def export(home: Home, table: str, form: Format, filters: EventFilters | None = None) -> Iterator[bytes]:
    """The table's rows that pass the filters, as a file. A fault in the request is raised at once."""
    read, fields, chosen_by = TABLES[table]
    if form == "geojson" and "latitude" not in fields:
        raise UserError(f"GeoJSON is for events and briefs. The table {table} has no coordinates.")
    conditions = []
    if filters:
        from eventalign.event_filters import CONDITIONS  # slow to import

        conditions = CONDITIONS[chosen_by](home, filters)
    writers = {"jsonl": lambda rows, _: json_lines(rows), "csv": csv_lines, "parquet": _parquet, "geojson": _geojson}
    return writers[form](read(home.db, *conditions), fields)


def json_lines(rows: Rows) -> Iterator[bytes]:
    return (orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def csv_lines(rows: Rows, fields: Sequence[str]) -> Iterator[bytes]:
    """CSV that a spreadsheet opens as UTF-8, and in which no text is taken for a formula."""
    yield ("\ufeff" + ",".join(fields) + "\r\n").encode()
    for chunk in chunks(rows, 500):
        text = io.StringIO()
        csv.writer(text).writerows([_cell(row[field]) for field in fields] for row in chunk)
        yield text.getvalue().encode()


def _parquet(rows: Rows, fields: Sequence[str]) -> Iterator[bytes]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = dict.fromkeys(("line", "size", "event_size"), pa.int64())
    types |= dict.fromkeys(("score", "latitude", "longitude", "event_latitude", "event_longitude"), pa.float64())
    types |= dict.fromkeys(_LIST_FIELDS, pa.list_(pa.string()))
    schema = pa.schema([(field, types.get(field, pa.string())) for field in fields])
    nested = [field for field in fields if field in _NESTED_FIELDS]
    with tempfile.TemporaryFile() as file:
        with pq.ParquetWriter(file, schema) as writer:
            for chunk in chunks(rows, 20_000):
                flat = [{**row, **{field: _cell(row[field]) for field in nested}} for row in chunk]
                writer.write_table(pa.Table.from_pylist(flat, schema))
        file.seek(0)
        yield from iter(partial(file.read, 2**20), b"")


def _geojson(rows: Rows, _: Sequence[str]) -> Iterator[bytes]:
    """A feature for each event. One with no coordinates has a null geometry, as RFC 7946 provides."""
    yield b'{"type":"FeatureCollection","features":['
    for number, row in enumerate(rows):
        point = (
            None if row["latitude"] is None else {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
        )
        feature = {"type": "Feature", "id": row["event_id"], "geometry": point, "properties": row}
        yield (b",\n" if number else b"\n") + orjson.dumps(feature)
    yield b"\n]}\n"


def _cell(value: object) -> object:
    if isinstance(value, list | dict):
        return orjson.dumps(value).decode()
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")):
        return f"'{value}"
    return value
