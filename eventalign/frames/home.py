"""`open`: a home's tables as frames, with ingest, search and match."""

import json
import os
import warnings
import weakref
from contextlib import ExitStack
from dataclasses import asdict, fields
from datetime import date, datetime
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, Unpack

import pandas as pd

from eventalign.frames.results import frame_of, stored_placements, table_frame, with_placements
from eventalign.frames.rows import Columns, Data, Rows, rows_of
from eventalign.search.query import Hit, Kind, Query
from eventalign.watches.notifying import send_alerts
from preprocessing_assets.sources.fields.times import UnreadableTime, read_time
from preprocessing_assets.sources.records import Source
from resources import home as stores
from resources.errors import UserError
from resources.process import as_a_library
from resources.settings import load_settings

type Time = str | date | datetime


def open(home: str | os.PathLike[str] | None = None) -> Home:
    """Open the home in this folder. The default is that of the commands: EVENTALIGN_HOME, else ./eventalign-home."""
    return Home(home)


class Home:
    """A home. It is created by its first ingest, and closed by `close`, a `with` block or the end of the program."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._settings = load_settings(None if path is None else Path(path).expanduser().absolute())
        self.path = self._settings.home
        self._stores: stores.Home | None = None
        self._stack = ExitStack()
        weakref.finalize(self, self._stack.close)

    def __repr__(self) -> str:
        return f"eventalign.open({str(self.path)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the database and of Milvus. A later call opens them again."""
        self._stores = None
        self._stack.close()

    def table(self, name: str) -> pd.DataFrame:
        """Any table that `eventalign export` writes, with its times as timestamps in UTC."""
        with as_a_library():
            return table_frame(self._open().db, name)

    def sources(self) -> pd.DataFrame:
        """One row for each post, article or document."""
        return self.table("sources")

    def bindings(self) -> pd.DataFrame:
        """One row for each source: its event, role, score and reason."""
        return self.table("bindings")

    def events(self) -> pd.DataFrame:
        """One row for each event."""
        return self.table("events")

    def briefs(self) -> pd.DataFrame:
        """One row for each event, with its summaries, coverage and tolls."""
        return self.table("briefs")

    def stories(self) -> pd.DataFrame:
        """One row for each story."""
        return self.table("stories")

    def entities(self) -> pd.DataFrame:
        """One row for each place, person, organisation or other name."""
        return self.table("entities")

    def ingest(self, data: Data, **columns: Unpack[Columns]) -> pd.DataFrame:
        """Take the rows in as a batch, and return them with their events. It takes the same columns as `align`.

        The batch is named after its content, so the same rows twice are one batch. The result's `attrs["batch"]`
        has the name.
        """
        with as_a_library(), TemporaryDirectory(prefix="eventalign-") as temporary:
            rows = rows_of(data, columns)
            read = list(rows.read(self._settings))
            if not (sources := [item for item in read if isinstance(item, Source)]):
                return with_placements(rows, read, [], source_ids=True)
            from eventalign.orchestration.runs import ingest

            home = self._open(create=True)
            with warnings.catch_warnings():
                # In a notebook, Dagster cannot run the clean-up of an event loop that it never used.
                warnings.filterwarnings("ignore", "coroutine 'BaseEventLoop.shutdown_asyncgens'", RuntimeWarning)
                (outcome,) = ingest(home, [write_batch(rows, Path(temporary))])
            for target, problem in send_alerts(home.db, home.settings).items():
                if problem:
                    warnings.warn(f"The alerts for {target} were not sent. {problem}", RuntimeWarning, stacklevel=2)
            if outcome.failure:
                raise UserError(f"The batch {outcome.batch} failed. {outcome.failure}")
            frame = with_placements(rows, read, stored_placements(home.db, outcome.batch, sources), source_ids=True)
        frame.attrs["batch"] = outcome.batch
        return frame

    def search(
        self,
        query: str,
        kind: Kind = "sources",
        *,
        since: Time | None = None,
        until: Time | None = None,
        **filters: Any,
    ) -> pd.DataFrame:
        """Search sources, events, passages or pictures by keywords and meaning. The best hit comes first.

        `filters` are the other options of `eventalign search`: source_type, place, entity, collection, section,
        min_score, limit and offset.
        """
        from eventalign.search.search import search

        with as_a_library():
            hits = search(self._open(), Query(query, kind, self._time(since), self._time(until), **filters))
        return frame_of(map(asdict, hits), [field.name for field in fields(Hit)])

    def match(self, text: str, *, time: Time | None = None, source_type: str | None = None) -> pd.DataFrame:
        """The events that a text would join, with the role, score and reason that it would get. Nothing is stored.

        There is no row if it would found an event or stay unbound, and there are several if it would merge them.
        `time` is when it was published. Without one it counts as undated, and as having arrived today.
        """
        from eventalign.match import Match, match

        with as_a_library():
            found = match(self._open(), text, _spelled(time), source_type)
        return frame_of(map(asdict, found), [field.name for field in fields(Match)])

    def _open(self, *, create: bool = False) -> stores.Home:
        if not self._stores:
            if not (create or self._settings.database_url or (self.path / "eventalign.db").exists()):
                raise UserError(f"There is no home at {self.path}. The first ingest makes one.")
            self._stores = self._stack.enter_context(stores.open_home(self._settings))
        return self._stores

    def _time(self, value: Time | None) -> datetime | None:
        try:
            return read_time(text, self._settings.timezone) if (text := _spelled(value)) else None
        except UnreadableTime as problem:
            raise UserError(f"The time {value!r} {problem}.") from None


def _spelled(time: Time | None) -> str | None:
    return None if pd.isna(time) else str(time)


def write_batch(rows: Rows, parent: Path) -> Path:
    """Blank lines stand for the rows in other files, so that a source's `line` is its row's position."""
    digest, folder = blake2b(digest_size=8), parent / "batch"
    for file, records in sorted(rows.files.items()):
        (folder / file).parent.mkdir(parents=True)
        digest.update(file.encode())
        with (folder / file).open("wb") as output:
            for row in range(max(records) + 1):
                record = json.dumps(records[row], ensure_ascii=False) if row in records else ""
                output.write(line := f"{record}\n".encode(errors="backslashreplace"))
                digest.update(line)
    return folder.rename(parent / f"frame-{digest.hexdigest()}")
