"""Scoring labelled sources where they stand in a home, among all its history."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.training.labelled import b_cubed, name_among, read_labels, read_sources, tables_for
from resources.errors import UserError
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Event, T_Event_Bind, T_Source
from resources.settings import Settings

ALIGNED = sa.select(*T_Source.c["source_id", "original_id"], T_Event_Bind.c.event_id).join(
    T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id
)


class HomeScore(NamedTuple):
    found: int  # labels
    not_found: int
    precision: float
    recall: float
    f1: float
    unlabelled: int  # sources that share an event with labelled ones
    strict_precision: float  # if all of those belong elsewhere
    strict_f1: float


def evaluate_home(
    db: Database, folders: Sequence[Path], tables: Sequence[Path], settings: Settings
) -> dict[str, HomeScore]:
    """A score for each batch or, with no folders, for each table. A folder says which sources its ids mean."""
    if not folders:
        paths = [table.resolve() for table in tables]
        return {name_among(table, paths): _score(db, table, None) for table in paths}
    folders = [folder.resolve() for folder in folders]
    return {
        name_among(folder, folders): _score(db, table, read_sources(folder, settings))
        for folder, table in zip(folders, tables_for(folders, tables), strict=True)
    }


def _score(db: Database, table: Path, among: Collection[str] | None) -> HomeScore:
    labels = read_labels(table)
    with db.read() as connection:
        by_id = {row.source_id: [row] for row in rows_in(connection, ALIGNED, T_Source.c.source_id, labels)}
        by_original = defaultdict(list)
        for row in rows_in(connection, ALIGNED, T_Source.c.original_id, labels.keys() - by_id.keys()):
            if among is None or row.source_id in among:
                by_original[row.original_id].append(row)
        named = by_original | by_id
        if shared := sorted(name for name, rows in named.items() if len(rows) > 1):
            raise UserError(
                f"{table}: several sources have the id {shared[0]}. A source_id can stand for an original id."
            )
        if not named:
            raise UserError(f"{table} labels no source that this home has aligned. Ingest its batch first.")
        sources = {row.source_id: (labels[name], row.event_id) for name, (row,) in named.items()}
        labelled = Counter(event_id for _, event_id in sources.values() if event_id)
        sizes = rows_in(connection, sa.select(*T_Event.c["event_id", "size"]), T_Event.c.event_id, labelled)
    pairs: list[tuple[Hashable, Hashable]] = [(label, event_id or id_) for id_, (label, event_id) in sources.items()]
    company = [(None, event_id) for event_id, size in sizes for _ in range(size - labelled[event_id])]
    strict = b_cubed([*pairs, *company], only=set(labels.values()))
    return HomeScore(len(named), len(labels) - len(named), *b_cubed(pairs), len(company), strict.precision, strict.f1)
