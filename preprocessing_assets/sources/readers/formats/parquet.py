"""Read Parquet files, a few rows at a time."""

from pathlib import Path
from typing import Any

from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import check_expansion
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry, as_json
from preprocessing_assets.sources.readers.json_stream import MAX_RECORD, TOO_LONG
from resources.errors import UserError

_ROWS = 256


def read_parquet(path: Path, origin: Origin) -> Entries:
    import pyarrow as pa
    import pyarrow.parquet as pq

    number = 0
    with path.open("rb") as stream:
        try:
            file = pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expansion(sum(group.total_byte_size for group in groups), path.stat().st_size)
            schema = _readable_schema(file)
            for batch in file.iter_batches(_ROWS, use_threads=False):
                for row in batch.cast(schema, safe=False).to_pylist(maps_as_pydicts="lossy"):
                    number += 1
                    is_long = any(isinstance(cell, str) and len(cell) > MAX_RECORD for cell in row.values())
                    yield Entry(number, TOO_LONG if is_long else as_json(row))
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            place = f"after row {number}" if number else "as Parquet"
            raise UserError(f"the file cannot be read {place}: {error!s:.200}") from None
    if not number:
        raise UserError("the table has no rows")


def _readable_schema(file: Any) -> Any:
    """Times in microseconds, which Python's have. Spark's INT96 times are in UTC, though they do not say so."""
    import pyarrow as pa

    in_utc = {column.path for column in file.schema if column.physical_type == "INT96"}
    return pa.schema(
        field.with_type(pa.timestamp("us", "UTC" if field.name in in_utc else field.type.tz))
        if pa.types.is_timestamp(field.type)
        else field
        for field in file.schema_arrow
    )
