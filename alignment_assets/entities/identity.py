"""The entity that a name's key stands for: by a person's word, else by the home's evidence, else by Wikidata."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.fingerprint.aliases.items import clear_leader
from alignment_assets.fingerprint.entities.gazetteer import entry_of
from alignment_assets.fingerprint.model import Kind
from resources.mysql.database import Query, Row, rows_in
from resources.mysql.entity_schema import WITHDRAWN, T_Entity_Correction, T_Name_Link, T_Wikidata_Name

Link, Imported, Correction = T_Name_Link.c, T_Wikidata_Name.c, T_Entity_Correction.c
MIN_EVENTS = 3  # in which two names must keep each other company, if nothing else shows them to be one
CORRECTIONS = sa.select(T_Entity_Correction).where(~Correction.undone).order_by(Correction.id)


class Identity(NamedTuple):
    key: str
    name: str
    kind: Kind
    qid: str | None


def identities(connection: sa.Connection, keys: Iterable[str]) -> dict[str, Identity]:
    """For each key that is joined to another entity, the one in which its joins end."""
    keys = set(keys)
    corrections = {row.entity_key: row for row in connection.execute(CORRECTIONS)}
    steps: dict[str, Identity] = {}
    asked, wanted = set(keys), keys
    while wanted:
        free = sorted(wanted - corrections.keys())
        found = _imported(connection, free) | _linked(connection, free)
        rows = (corrections[key] for key in wanted & corrections.keys())
        found |= {row.entity_key: Identity(row.same_as, row.name, row.kind, row.qid) for row in rows if row.same_as}
        steps |= found
        wanted = {identity.key for identity in found.values()} - asked
        asked |= wanted
    return {key: end for key in keys & steps.keys() if (end := _end(key, steps)).key != key}


def _end(key: str, steps: dict[str, Identity]) -> Identity:
    path: list[Identity] = []
    while key in steps:
        if steps[key] in path:  # evidence has come to join two names that a person had joined the other way round
            return min(path[path.index(steps[key]) :], key=lambda identity: identity.key)
        path.append(steps[key])
        key = steps[key].key
    return path[-1]


def _linked(connection: sa.Connection, keys: Collection[str]) -> dict[str, Identity]:
    """Where sources disagree on a Chinese name's English, one reading needs a clear lead."""
    if not has_rows(connection, T_Name_Link):
        return {}
    plain = sa.func.sum(sa.case((Link.evidence == "company", 1), else_=MIN_EVENTS)) >= MIN_EVENTS
    named = sa.func.min(Link.name).label("name"), sa.func.max(Link.kind).label("kind")
    query = sa.select(Link.entity_key, Link.same_as, *named, sa.func.count().label("sources")).having(plain)
    query = query.where(Link.evidence != WITHDRAWN).group_by(Link.entity_key, Link.same_as)
    found = {}
    for key, rows in _by_key(connection, query, Link.entity_key, keys).items():
        if row := clear_leader(rows, lambda row: row.sources):
            entry = entry_of(row.same_as)
            found[key] = Identity(row.same_as, row.name, row.kind, entry.qid if entry else None)
    return found


def _imported(connection: sa.Connection, keys: Collection[str]) -> dict[str, Identity]:
    if not has_rows(connection, T_Wikidata_Name):
        return {}
    return {
        key: Identity(row.qid, row.name, row.kind, row.qid)
        for key, rows in _by_key(connection, sa.select(T_Wikidata_Name), Imported.entity_key, keys).items()
        if (row := clear_leader(rows, lambda row: row.articles))
    }


def has_rows(connection: sa.Connection, table: sa.Table) -> bool:
    return connection.scalar(sa.select(table.c.entity_key).limit(1)) is not None


def _by_key(
    connection: sa.Connection, query: Query, column: sa.ColumnElement[str], keys: Collection[str]
) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in rows_in(connection, query, column, keys):
        rows[row.entity_key].append(row)
    return rows
