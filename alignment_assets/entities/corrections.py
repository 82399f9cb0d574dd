"""A person merges two entities, parts a name from the entity that it was joined to, or takes either back."""

from typing import TypedDict

import sqlalchemy as sa

from alignment_assets.entities.identity import CORRECTIONS, Correction, Identity, Imported, Link, identities
from alignment_assets.entities.lookup import Named, find_keys, names_in
from alignment_assets.entities.mentions import rename
from alignment_assets.events.corrections import undoable
from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.fingerprint.derive import has_name
from alignment_assets.fingerprint.entities.gazetteer import entry_of
from alignment_assets.fingerprint.entities.spelling import key_of
from alignment_assets.fingerprint.model import Entity, Kind
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, chunks, execute_in, rows_in
from resources.mysql.entity_schema import T_Entity_Correction
from resources.mysql.schema import T_Derived, T_Entity_Bind, T_Mention

ERASED = "(erased)"


class Description(TypedDict):
    key: str
    kind: Kind
    qid: str | None
    sources: int  # how many mention it
    name_en: str
    name_zh: str
    joined: list[str]  # the names that can be parted from it


def merge_entities(db: Database, name: str, into: str, author: str) -> int:
    """Make one entity part of another, now and in later batches. Each is a name, QID or key. Returns the correction."""
    with db.lock(EVENTS_LOCK):
        one, other = find_entity(db, name), find_entity(db, into)
        if one.key == other.key:
            raise UserError(f"'{name}' and '{into}' are one entity already.")
        with db.write() as connection:
            return _correct(connection, one.key, one.name, other.key, other, author)


def part_name(db: Database, name: str, author: str) -> int:
    """Make a name an entity of its own again, and keep it so. Returns the correction."""
    with db.lock(EVENTS_LOCK):
        entity = find_entity(db, name)
        with db.write() as connection:
            joined = joined_names(connection, entity.key)
            keys = [key for key, own in joined.items() if name == key or key_of(name) in (key, key_of(own))]
            if not keys and joined:
                raise UserError(f"Say which name to part from {entity.name}: {', '.join(joined.values())}.")
            if not keys:
                raise UserError(f"No name was joined to {entity.name}. `eventalign aliases` overrules the gazetteer.")
            return _correct(connection, keys[0], joined[keys[0]], None, entity, author)


def undo_correction(db: Database, number: int | None = None) -> int:
    """Take back a merge or a parting, by default the last. Returns its number."""
    with db.lock(EVENTS_LOCK), db.write() as connection:
        row = undoable(connection, CORRECTIONS, number, lambda row: {row.entity_key})
        _change(connection, row.entity_key, T_Entity_Correction.update().filter_by(id=row.id).values(undone=True))
        return int(row.id)


def list_corrections(db: Database) -> list[Row]:
    """The rows of T_Entity_Correction that are in force, oldest first."""
    return list(db.all(CORRECTIONS))


def forget_corrections(db: Database) -> None:
    """After a purge, erase from the corrections each name that only the purged sources had."""
    with db.lock(EVENTS_LOCK), db.write() as connection:
        rows = connection.execute(sa.select(T_Entity_Correction)).all()
        keys = {key for row in rows for key in (row.entity_key, row.same_as or key_of(row.name))}
        ends = {key: key for key in keys} | {key: end.key for key, end in identities(connection, keys).items()}
        gone = {key for key in keys if not _is_still_known(connection, key, ends[key])}
        void = [row for row in rows if not gone.isdisjoint((row.entity_key, row.same_as))]
        execute_in(connection, T_Entity_Correction.delete(), Correction.id, [row.id for row in void])
        # A name stays parted even if the entity that it left is gone, since later evidence could join it again.
        parted = [row.id for row in rows if not row.same_as and not row.qid and key_of(row.name) in gone]
        execute_in(connection, T_Entity_Correction.update().values(name=ERASED), Correction.id, parted)
        rename(connection, {ends[row.entity_key] for row in void})


def _is_still_known(connection: sa.Connection, key: str, end: str) -> bool:
    """Whether the gazetteer, an import or a source has a name. Its mentions are stored under the key `end`."""
    if entry_of(key) or connection.scalar(sa.select(Imported.qid).filter_by(qid=key).limit(1)):
        return True
    sources = connection.scalars(sa.select(T_Mention.c.source_id).filter_by(entity_key=end)).all()
    return any(
        has_name(map(Entity.from_json, entities), words, key)
        for ids in chunks(sources, 500)
        for entities, words in rows_in(
            connection, sa.select(*T_Derived.c["entities", "words"]), T_Derived.c.source_id, ids
        )
    )


def find_entity(db: Database, text: str) -> Identity:
    """The one entity of the home that a name, QID or key stands for."""
    keys = find_keys(db, text)
    with db.read() as connection:
        query = sa.select(*T_Entity_Bind.c["entity_key", "name", "kind", "qid"])
        found = sorted((Identity(*row) for row in rows_in(connection, query, Named.entity_key, keys)), key=str)
    if exact := [entity for entity in found if entity.key == text]:
        return exact[0]
    if not found:
        raise UserError(f"No source mentions '{text}'.")
    if len(found) > 1:
        raise UserError(f"'{text}' is several entities. Give one key: {', '.join(e.key for e in found[:20])}.")
    return found[0]


def describe_entities(db: Database, text: str) -> list[Description]:
    """The home's entities that a name stands for, each with its names and how many sources mention it."""
    keys = find_keys(db, text)
    sources = sa.select(sa.func.count()).where(T_Mention.c.entity_key == Named.entity_key).scalar_subquery()
    query = sa.select(Named.entity_key.label("key"), Named.kind, Named.qid, sources.label("sources"))
    with db.read() as connection:
        rows = rows_in(connection, query.order_by(Named.entity_key), Named.entity_key, keys)
        english, chinese = names_in(connection, keys, "en"), names_in(connection, keys, "zh")
        return [
            Description(
                key=key,
                kind=kind,
                qid=qid,
                sources=count,
                name_en=english[key],
                name_zh=chinese[key],
                joined=list(joined_names(connection, key).values()),
            )
            for key, kind, qid, count in rows
        ]


def joined_names(connection: sa.Connection, key: str) -> dict[str, str]:
    """The keys that are joined to an entity, each with its name. These are what can be parted from it."""
    queries = (
        (sa.select(Correction.entity_key, Correction.own_name), Correction.same_as),
        (sa.select(Link.entity_key, Link.name_zh), Link.same_as),
        (sa.select(Imported.entity_key, Imported.entity_key), Imported.qid),
    )
    names: dict[str, str] = {}
    wanted = {key}
    while wanted:
        found = {row[0]: row[1] for query, column in queries for row in rows_in(connection, query, column, wanted)}
        wanted = found.keys() - names.keys()
        names |= found
    return {own: names[own] for own, end in sorted(identities(connection, names).items()) if end.key == key}


def _correct(connection: sa.Connection, key: str, name: str, same_as: str | None, other: Identity, author: str) -> int:
    row = {"entity_key": key, "own_name": name, "same_as": same_as, "author": author[:255], "at": now()}
    _change(
        connection, key, T_Entity_Correction.insert().values(**row, name=other.name, kind=other.kind, qid=other.qid)
    )
    return int(connection.scalar(sa.select(sa.func.max(Correction.id))))


def _change(connection: sa.Connection, key: str, change: sa.Executable) -> None:
    """Change what a key stands for, and follow with the mentions that it had."""
    before = identities(connection, [key])
    connection.execute(change)
    rename(connection, {key, *(identity.key for identity in before.values())})
