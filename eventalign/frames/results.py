"""Results as frames: the caller's rows with their events, and the exported tables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd
import sqlalchemy as sa

from eventalign.frames.rows import ADDED, CALLER, SUFFIX, Rows
from preprocessing_assets.sources.local_ids import stored_ids
from preprocessing_assets.sources.records import Reject, Source
from resources.errors import UserError
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Event_Bind
from resources.mysql.story_schema import T_Story_Bind

_TIMES = ("published_at", "start", "end", "event_start", "event_end")
Bind = T_Event_Bind.c


class Placement(NamedTuple):
    """Where a source belongs."""

    source_id: str | None
    event_id: str | None = None
    role: str | None = None
    score: float | None = None
    reason: str = "not aligned yet"
    story_id: str | None = None


def stored_placements(db: Database, batch: str, sources: Sequence[Source]) -> list[Placement]:
    """For each source that reading the batch gave."""
    query = sa.select(*Bind["source_id", "event_id", "role", "score", "reason"], T_Story_Bind.c.story_id)
    query = query.outerjoin(T_Story_Bind, T_Story_Bind.c.event_id == Bind.event_id)
    with db.read() as connection:
        ids = stored_ids(connection, batch, sources)
        found = {row.source_id: Placement(*row) for row in rows_in(connection, query, Bind.source_id, set(ids))}
    return [found.get(source_id) or Placement(source_id) for source_id in ids]


def with_placements(
    rows: Rows, read: Iterable[Source | Reject], placements: Iterable[Placement], *, source_ids: bool = False
) -> pd.DataFrame:
    """`read` is what the rows gave, and `placements` has one for each source in it."""
    by_row: dict[int, Placement] = {}
    rejected, doubtful, waiting = {}, {}, iter(placements)
    for item in read:
        placement = next(waiting) if isinstance(item, Source) else Placement(None, reason=f"rejected: {item.reason}")
        row = (item.line or 1) - 1
        if row in by_row:  # the comments in a row's cell follow it
            continue
        by_row[row] = placement
        if isinstance(item, Reject):
            rejected[row] = item.reason
        elif item.warnings:
            doubtful[row] = item.warnings[0]
    rows.warn(rejected, "could not be read, and are in no event")
    rows.warn(doubtful, "were aligned, but could be read only in part")
    nothing = Placement(None, reason="rejected: it holds no record")
    placed = pd.DataFrame([by_row.get(row, nothing) for row in range(len(rows.frame))], columns=Placement._fields)
    frame = rows.frame.copy(deep=False)
    for name in (*ADDED, "source_id") if source_ids else ADDED:
        values = placed[name].astype("float64" if name == "score" else "str")
        if name not in frame.columns or not (name == "source_id" and frame[name].tolist() == values.tolist()):
            frame[_free_name(name, frame.columns)] = values.array
    return frame


def _free_name(name: str, columns: pd.Index) -> str:
    free = name
    while free in columns:
        free += SUFFIX
    if free != name:
        warnings.warn(f"Your column {name!r} is kept, and the new one is {free!r}.", skip_file_prefixes=CALLER)
    return free


def table_frame(db: Database, name: str) -> pd.DataFrame:
    from eventalign.exports import TABLES

    if name not in TABLES:
        raise UserError(f"There is no table {name!r}. The tables are {', '.join(TABLES)}.")
    return frame_of(TABLES[name].read(db), TABLES[name].fields)


def frame_of(rows: Iterable[Mapping[str, Any]], fields: Sequence[str]) -> pd.DataFrame:
    """Times are in UTC."""
    frame = pd.DataFrame(list(rows), columns=list(fields))
    times = {name: pd.to_datetime(frame[name], utc=True, format="ISO8601") for name in _TIMES if name in fields}
    return frame.assign(**times)
