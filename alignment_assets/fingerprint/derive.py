"""Keeping T_Derived and the entities in step with the sources."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.analysis import FINGERPRINT_VERSION, NAME_CHARACTERS, Analysis, Text, analyse
from alignment_assets.fingerprint.model import Entity
from preprocessing_assets.sources.versions import delete_rows
from preprocessing_assets.wash.rounds import is_washed, washed
from resources import workers
from resources.mysql.database import Database, chunks, execute_in, insert, replace, rows_in
from resources.mysql.entity_schema import WITHDRAWN, T_Name_Link
from resources.mysql.schema import T_Derived, T_Entity_Bind, T_Mention, T_Source
from resources.progress import progress
from resources.settings import Settings
from resources.stamps import stamp

DERIVED_VERSION = str(FINGERPRINT_VERSION)
CHUNK = 2000
MIN_SOURCES_FOR_WORKERS = 6000  # for fewer, starting the processes costs more than it saves


class Derived(NamedTuple):
    source_id: str
    stamp: str
    analysis: Analysis


def derive_batch(db: Database, settings: Settings, batch: str) -> int:
    """Derive the batch's sources that are new or out of date, and return how many."""
    current = _stamp(db, settings)
    query = sa.select(T_Source.c.number).outerjoin(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    query = query.where(T_Source.c.source_id.in_(washed(batch)), T_Derived.c.stamp.is_distinct_from(current))
    numbers = sorted(number for (number,) in db.all(query))
    if not numbers:
        return 0
    learned.learn_from_wiki(db, batch)
    in_process = len(numbers) < MIN_SOURCES_FOR_WORKERS or bool(settings.wikidata_contact)
    unasked: set[str] = set()

    def derive(chunk: list[int]) -> list[Derived]:
        rows = _analyse(db, settings, chunk, current, in_process=in_process)
        # Once Wikidata has failed, waiting for it again with every chunk would hold up the batch.
        answered, found = (False, False) if unasked else learned.ask_wikidata(db, settings, _entities(rows))
        if not answered:
            unasked.update(row.source_id for row in rows)
        return _analyse(db, settings, chunk, current, in_process=in_process) if found else rows

    derived = (map if in_process else workers.in_order)(derive, chunks(numbers, CHUNK))
    # A commit rewrites pages all over the indexes, so the number of commits must not grow with the batch.
    commit_size = min(max(len(numbers) // 10, CHUNK), 30_000)
    for rows in chunks(chain.from_iterable(progress(derived, "Fingerprinting", len(numbers))), commit_size):
        with db.write() as connection:
            _store(connection, rows)
            learned.mark_outdated(connection, unasked.intersection(row.source_id for row in rows), "wikidata")
    workers.stop_idle_workers()  # alignment needs their memory
    return len(numbers)


def is_derived(db: Database, batch: str) -> bool:
    """Whether each source whose present version came from the batch has a fingerprint of that version."""
    derived = T_Derived.c
    current = sa.exists().where(derived.source_id == T_Source.c.source_id, derived.stamp.startswith(T_Source.c.content))
    lacking = sa.select(T_Source.c.number).where(T_Source.c.batch == batch, ~current)
    return is_washed(db, batch) and not db.all(lacking.limit(1))


def derive_again(db: Database, settings: Settings, numbers: list[int]) -> None:
    """Derive sources with today's aliases, and name their entities anew."""
    rows = _analyse(db, settings, numbers, _stamp(db, settings), in_process=True)
    with db.write() as connection:
        _store(connection, rows)
        replace(connection, T_Entity_Bind.c.entity_key, list(_entity_rows(_entities(reversed(rows))).values()))


def _stamp(db: Database, settings: Settings) -> sa.ColumnElement[str]:
    """The stamp of an up-to-date row of T_Derived."""
    return T_Source.c.content + stamp(FINGERPRINT_VERSION, learned.settings_stamp(db, settings))[:8]


def _analyse(
    db: Database, settings: Settings, numbers: list[int], current: sa.ColumnElement[str], *, in_process: bool
) -> list[Derived]:
    text = sa.func.substr(T_Source.c.tweet_topic, 1, NAME_CHARACTERS).label("tweet_topic")
    columns = *T_Source.c["source_id", "source_type", "own_length", "published_at", "relation"], text
    with db.read() as connection:
        sources = rows_in(connection, sa.select(*columns, current.label("stamp")), T_Source.c.number, numbers)
    texts, aliases = [Text.of(source, settings) for source in sources], learned.load(db)
    analyses = analyse(texts, aliases) if in_process else workers.run(3600, analyse, texts, aliases)
    return [Derived(source.source_id, source.stamp, found) for source, found in zip(sources, analyses, strict=True)]


def _store(connection: sa.Connection, rows: Sequence[Derived]) -> None:
    query = sa.select(T_Derived.c.source_id)
    outdated = rows_in(connection, query, T_Derived.c.source_id, [row.source_id for row in rows])
    for table in (T_Derived, T_Mention):
        delete_rows(connection, table, [row.source_id for row in outdated])
    if again := {row.source_id for row in outdated}:
        _withdraw_links(connection, {row.source_id: row.analysis for row in rows if row.source_id in again})
    insert(connection, T_Derived, map(_columns, rows))
    add_mentions(connection, {row.source_id: row.analysis.entities for row in rows})


def _withdraw_links(connection: sa.Connection, analyses: Mapping[str, Analysis]) -> None:
    """Mark the links between names that these sources no longer bear out. The next alignment undoes their joins."""
    link = T_Name_Link.c
    as_source, as_witness = (
        rows_in(connection, sa.select(T_Name_Link), column, analyses) for column in (link.source_id, link.witness_id)
    )
    lost = [row for row in as_witness if row.same_as not in _keys(analyses[row.witness_id].entities)]
    for row in as_source:
        found = analyses[row.source_id]
        if row.evidence == "brackets":
            holds = any(entity.key == row.entity_key and row.same_as in entity.written for entity in found.entities)
        else:
            holds = has_name(found.entities, found.words, row.entity_key)
        lost += [] if holds else [row]
    for row in lost:
        mark = T_Name_Link.update().values(evidence=WITHDRAWN)
        connection.execute(mark.filter_by(source_id=row.source_id, entity_key=row.entity_key))


def has_name(entities: Iterable[Entity], words: str, key: str) -> bool:
    """Whether a fingerprint has a name. A Chinese one may be only among its words, since jieba misses new names."""
    return any(entity.key == key for entity in entities) or (not key.isascii() and key in words.replace(" ", ""))


def add_mentions(connection: sa.Connection, entities: Mapping[str, Sequence[Entity]]) -> None:
    """Store these sources' mentions, and each entity that is new or has gained a QID."""
    mentions = [{"source_id": id, "entity_key": key} for id in sorted(entities) for key in _keys(entities[id])]
    insert(connection, T_Mention, mentions)
    new = _entity_rows(chain.from_iterable(reversed([*entities.values()])))
    key = T_Entity_Bind.c.entity_key
    stale = []
    for row in rows_in(connection, sa.select(key, T_Entity_Bind.c.qid), key, list(new)):
        if new[row.entity_key]["qid"] in (None, row.qid):
            del new[row.entity_key]
        else:
            stale.append(row.entity_key)
    execute_in(connection, T_Entity_Bind.delete(), key, stale)
    insert(connection, T_Entity_Bind, new.values())


def _keys(entities: Sequence[Entity]) -> list[str]:
    return sorted({entity.key for entity in entities})


def _columns(row: Derived) -> dict[str, object]:
    entities = [entity.to_json() for entity in row.analysis.entities]
    return row.analysis._asdict() | {"source_id": row.source_id, "stamp": row.stamp, "entities": entities}


def _entities(rows: Iterable[Derived]) -> list[Entity]:
    return [entity for row in rows for entity in row.analysis.entities]


def _entity_rows(mentions: Iterable[Entity]) -> dict[str, dict[str, str | None]]:
    """A row of T_Entity_Bind for each key, named as the last of its mentions names it."""
    last = {entity.key: entity for entity in mentions}
    return {key: {"entity_key": key, "name": e.name[:255], "kind": e.kind, "qid": e.qid} for key, e in last.items()}
