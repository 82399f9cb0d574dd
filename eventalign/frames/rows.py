"""A caller's rows as the records of a batch, which `align` reads in memory and `ingest` writes to files."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from preprocessing_assets.sources.fields.ids import id_text, is_rounded
from preprocessing_assets.sources.fields.names import Record, find_fields, kinds_named
from preprocessing_assets.sources.platforms.dispatch import PLATFORMS
from preprocessing_assets.sources.platforms.guessing import likely_type
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.files import source_folders
from preprocessing_assets.sources.readers.formats.entries import Entry, as_json
from preprocessing_assets.sources.readers.record_files import Drafts, drafts_of
from preprocessing_assets.sources.readers.record_reader import RecordReader
from preprocessing_assets.sources.records import Reject, Source
from resources.errors import UserError
from resources.settings import Settings

type Data = pd.DataFrame | pd.Series | Iterable[Mapping[str, Any] | str]

ADDED = ("event_id", "role", "score", "reason", "story_id")  # to the caller's columns
SUFFIX = "_aligned"  # for those whose name the caller has used
CALLER = (str(Path(__file__).parent),)  # a warning names the first line outside this folder
MAX_DEPTH = 100  # of the lists and dicts in a cell
MAX_NUMBERS = 16  # a longer list of floats is an embedding, which is slow to convert and never read
FLOAT_PRECISION = 10**15  # a float is off by less than one part in this many
_BODIES = {"body", "other_body", "rich_body", "sections", "lead"}
_TEXTS = {*_BODIES, "title"}
# For each option, the name that its column is given, and the kinds of field that it then takes the place of.
_OPTIONS = {
    "text": ("text", _BODIES),
    "title": ("title", {"title"}),
    "time": ("published_at", {"time", "utc_time"}),
    "id": ("id", {"id"}),
    "parent": ("parent_id", {"reply"}),
    "url": ("url", {"url"}),
    "author": ("author", {"author"}),
}
_TYPE_COLUMNS = ("source_type", "platform")
_FOLDER = re.compile(r"[\w -]{1,60}")


class Columns(TypedDict, total=False):
    """The columns to read. One that is not given is found by its usual names."""

    text: Hashable
    title: Hashable
    time: Hashable
    id: Hashable
    parent: Hashable
    url: Hashable
    author: Hashable
    source_type: Hashable  # a type for all rows, or the column that has each row's


class RowWarning(UserWarning):
    """Some rows, or some of their cells, could not be read."""


@dataclass(frozen=True)
class Rows:
    frame: pd.DataFrame  # what the caller gave, as a frame
    files: dict[str, dict[int, Record]]  # each file's records, by their position in the frame

    def read(self, settings: Settings) -> Iterator[Source | Reject]:
        """In the order in which a batch's files are read. The `line` of each is its row's position, from 1."""

        def read_drafts(origin: Origin) -> Drafts:
            return drafts_of((Entry(row + 1, record) for row, record in self.files[origin.file].items()), origin)

        places = {file: source_folders(file)[0] for file in self.files}
        with closing(RecordReader(places, read_drafts, settings)) as reader:
            for file in sorted(self.files):
                yield from reader.read(file)

    def warn(self, problems: Mapping[int, str], outcome: str) -> None:
        """Tell the caller of the rows at these positions."""
        if problems:
            label = next(iter(self.frame.index[[first := min(problems)]]))
            message = f"{len(problems):,} of {len(self.frame):,} rows {outcome}. Row {label!r}: {problems[first]}."
            warnings.warn(message, RowWarning, skip_file_prefixes=CALLER)


def rows_of(data: Data, columns: Columns) -> Rows:
    given: dict[str, Any] = {option: name for option, name in columns.items() if name is not None}
    if unknown := columns.keys() - Columns.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)}. The options are {', '.join(Columns.__annotations__)}.")
    frame, records = _frame_and_records(data)
    if not records:
        return Rows(frame, {})
    names = list(dict.fromkeys(name for keys in dict.fromkeys(map(tuple, records)) for name in keys))
    stated_type = given.pop("source_type", None)
    chosen = {option: _name(column) for option, column in given.items()}
    for option, name in chosen.items():
        if name not in names:
            raise UserError(f"{option}={given[option]!r} names no column. {_listed(names)}")
    if "text" not in chosen and "title" not in chosen and _TEXTS.isdisjoint(kinds_named(names)):
        if frame.shape[1] == 1 and pd.api.types.infer_dtype(frame.iloc[:, 0]) == "string":
            chosen["text"] = _name(frame.columns[0])
        elif not any(isinstance(cell, dict | list) for cell in records[0].values()):  # which may hold the text
            raise UserError(f"No column is named like a text. Name one with text=. {_listed(names)}")
    read = _with_usual_names(records, names, chosen) if chosen else records
    _restore_parents(read, [*names, _OPTIONS["parent"][0]])
    files: defaultdict[str, dict[int, Record]] = defaultdict(dict)
    for row, folder in enumerate(_folders(records, names, stated_type, likely_type(read))):
        files[f"{folder}/rows.jsonl"][row] = read[row]
    return Rows(frame, dict(files))


def _frame_and_records(data: Any) -> tuple[pd.DataFrame, list[Record]]:
    if hasattr(type(data), "to_pandas"):  # Polars, Arrow and Hugging Face's datasets
        data = data.to_pandas()
    elif isinstance(data, Mapping) and all(map(pd.api.types.is_list_like, data.values())):
        data = pd.DataFrame(data)
    if isinstance(data, pd.Series) and not any(isinstance(cell, Mapping) for cell in data):
        data = data.to_frame("text" if data.name is None else data.name)
    if isinstance(data, pd.DataFrame):
        data = data.drop(columns=_earlier_results(data.columns))
        return data, _records(data)
    if isinstance(data, Mapping) or not pd.api.types.is_list_like(data):
        raise TypeError(f"Give a data frame, or a list of dicts or strings, and not a {type(data).__name__}.")
    rows = [_as_dict(row, position) for position, row in enumerate(data)]
    exact = pd.DataFrame(rows, dtype=object)
    frame = exact.infer_objects()
    for position, kind in enumerate(frame.dtypes):
        # pandas makes floats of integers that have gaps, which would round ids.
        if kind == np.float64 and pd.api.types.infer_dtype(exact.iloc[:, position]) == "integer":
            frame.isetitem(position, exact.iloc[:, position])
    return frame.set_axis(data.index) if isinstance(data, pd.Series) else frame, list(map(_plain, rows))


def _earlier_results(columns: pd.Index) -> list[Hashable]:
    """The columns that aligning added to this frame before, as when a notebook's cell is run again."""
    labels = {_name(label): label for label in columns}
    added = [labels.get(f"{name}{SUFFIX}", labels.get(name)) for name in ADDED]
    return [] if None in added else added


def _as_dict(row: Any, position: int) -> Mapping[str, Any]:
    if isinstance(row, Mapping):
        return row
    if isinstance(row, str | bytes) or pd.isna(row) is True:
        return {"text": row}
    raise TypeError(f"Item {position} is a {type(row).__name__}, and not a dict or a string.")


def _records(frame: pd.DataFrame) -> list[Record]:
    """An index counts as a column if it has a name, or if it has the only times."""
    columns: dict[str, pd.Series | pd.Index] = {}
    for label, column in frame.items():
        name = _name(label)
        if name in columns and kinds_named([name]) and not column.equals(columns[name]):
            raise UserError(f"The column {name!r} is there twice, with other values. Drop or rename one.")
        columns[name] = column
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if label is not None:
            columns.setdefault(_name(label), values)
        if isinstance(values, pd.DatetimeIndex) and kinds_named(columns).isdisjoint(_OPTIONS["time"][1]):
            columns["published_at"] = values
    if not columns:
        return [{} for _ in frame.index]
    cells = (map(_plain, column.tolist()) for column in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def _name(label: Hashable) -> str:
    """("user", "name") of a header in two levels is user.name, as in a flattened table."""
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _plain(value: Any, depth: int = 0) -> Any:
    """A cell as the JSON reader would give it."""
    if type(value) in (str, int, bool) or value is None:
        return value
    if depth > MAX_DEPTH:
        raise UserError(f"A cell has lists or dicts more than {MAX_DEPTH} deep.")
    if isinstance(value, Mapping):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        is_embedding = len(value) > MAX_NUMBERS and isinstance(value[0], float | np.floating)
        return None if is_embedding else [_plain(item, depth + 1) for item in value]
    if pd.isna(value) is True:
        return None
    if isinstance(value, np.generic):
        value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
    value = as_json(value)
    return value if isinstance(value, int | None) else str(value)  # a fraction keeps its digits as text


def _with_usual_names(records: list[Record], names: Sequence[str], chosen: Mapping[str, str]) -> list[Record]:
    """Rename the chosen columns, and hide their rivals, so that archived rows read the same with no options."""
    replaced = {kind for option in chosen for kind in _OPTIONS[option][1]}
    hidden = {name: f"{name} (not read)" for name in names if kinds_named([name]) & replaced}
    usual = {_OPTIONS[option][0]: name for option, name in chosen.items()}
    moved = hidden.keys() & chosen.values()
    return [
        {hidden.get(name, name): cell for name, cell in record.items() if name not in moved}
        | {new: record.get(old) for new, old in usual.items()}
        for record in records
    ]


def _restore_parents(records: list[Record], names: Sequence[str]) -> None:
    """pandas makes floats of a column with gaps, which rounds long ids. If just one row's id fits, that was meant."""
    columns = [name for name in names if kinds_named([name]) & {"reply", "retweet", "quote"}]
    rounded = [(record, name) for record in records for name in columns if is_rounded(record.get(name))]
    own = (id_text(find_fields(record).get("id", [None])[0]) for record in (records if rounded else ()))
    ids = sorted({int(name) for name in own if name.isdecimal() and len(name) < 30})
    for record, name in rounded:
        number = int(Decimal(record[name].replace(",", ".")))
        slack = number // FLOAT_PRECISION
        if len(near := ids[bisect_left(ids, number - slack) : bisect_right(ids, number + slack)]) == 1:
            record[name] = near[0]


def _folders(records: list[Record], names: Sequence[str], stated: Hashable, likely: str) -> list[str]:
    """Each row's source folder. In a column that was not asked for, a value that names no type is passed over."""
    column = next((name for name in _TYPE_COLUMNS if name in names), None) if stated is None else _name(stated)
    if column is None:
        return [likely] * len(records)
    values = [str(record.get(column) or "") for record in records] if column in names else [column] * len(records)
    folders = {value: _folder(value) for value in dict.fromkeys(values)}
    if stated is not None and (wrong := next((value for value in folders if value and not folders[value]), None)):
        place = f" in the column {column!r}" if column in names else ""
        raise UserError(f"{wrong[:50]!r}{place} is not a source type. The types are {', '.join(PLATFORMS)}.")
    return [folders[value] or likely for value in values]


def _folder(value: str) -> str | None:
    name = value.strip().lower()
    found = source_folders(f"{name}/") if _FOLDER.fullmatch(name) else []
    return name if found and found[0][0] in PLATFORMS else None


def _listed(names: Sequence[str]) -> str:
    return f"The columns are: {', '.join(names)[:500] or 'none'}."
