"""Cutting sources into passages and embedding them, a slice at a time."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from eventalign.search.passages import TEXTS, cut
from preprocessing_assets.batches import delivered
from preprocessing_assets.sources.versions import delete_rows
from resources.errors import UserError
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import Database, Query, Row, execute_in, insert, rows_in
from resources.mysql.schema import T_Source, T_Stale_Vector, T_Store
from resources.mysql.search_schema import T_Document, T_Passage, T_Split
from resources.stamps import stamp

SPACE = "passages"
LOCK = "passages"
SLICE = 256  # passages; a few seconds on two cores
SPLIT_SOURCES = 2000
SPLIT_CHARACTERS = 500_000

Passage, Split = T_Passage.c, T_Split.c
_UNSPLIT = ~sa.exists().where(Split.source_id == T_Source.c.source_id)
_WAITS = ~sa.exists().where(Split.source_id == T_Source.c.source_id, Split.embedded.is_not(None))


def count_waiting(db: Database, batch: str | None = None) -> int:
    """How many sources lack their passages' vectors."""
    sources = sa.select(sa.func.count()).select_from(T_Source)
    if batch:
        return db.scalar(sources.where(_WAITS, T_Source.c.source_id.in_(delivered(batch))))
    done = sa.select(sa.func.count(Split.embedded))
    return db.scalar(sa.select(sources.scalar_subquery() - done.scalar_subquery()))


def waiting(db: Database) -> dict[str, int]:
    """How many sources wait, in each batch that has any."""
    query = sa.select(T_Source.c.batch, sa.func.count()).where(_WAITS).group_by(T_Source.c.batch)
    return {batch: count for batch, count in db.all(query)}


def embedded_ids(connection: sa.Connection) -> set[int]:
    """The passages that Milvus should have."""
    return set(connection.scalars(sa.select(Passage.id).where(Passage.vector.is_not(None))))


def forget_vectors(db: Database, vectors: Vectors, text_model: TextModel) -> None:
    """Make every passage wait again. Those that another model's tokenizer sized will be cut anew."""
    with db.lock(LOCK), db.write() as connection:
        outdated = list(connection.scalars(sa.select(Split.source_id).where(Split.model != stamp(text_model.name))))
        for table in (T_Passage, T_Split):
            delete_rows(connection, table, outdated)
        connection.execute(T_Passage.update().values(vector=None))
        connection.execute(T_Split.update().where(Split.passages > 0).values(embedded=None))
    vectors.sweep()


def index_slice(db: Database, vectors: Vectors, text_model: TextModel, among: Query | None = None) -> int:
    """Embed one slice of passages, of these source ids or of any. Returns how many sources and passages it took."""
    with db.lock(LOCK):
        split = 0
        if not (passages := _unembedded(db, among)):
            split = _split(db, text_model, among)
            passages = _unembedded(db, among)
        if passages:
            _embed(db, vectors, text_model, passages)
    return split + len(passages)


def index_uploads(db: Database, vectors: Vectors, text_model: TextModel) -> int:
    try:
        return index_slice(db, vectors, text_model, sa.select(T_Document.c.source_id))
    except UserError as error:  # trying again will not help, so whoever watches an upload must be told
        with db.write() as connection:
            unfinished = T_Document.c.source_id.in_(sa.select(T_Source.c.source_id).where(_WAITS))
            connection.execute(T_Document.update().where(unfinished).values(failure=str(error)))
        raise


def _unembedded(db: Database, among: Query | None) -> Sequence[Row]:
    unfinished = sa.select(Split.source_id).where(Split.embedded.is_(None))
    if among is not None:
        unfinished = unfinished.where(Split.source_id.in_(among))
    query = sa.select(*Passage["id", "source_id", "text"]).where(Passage.source_id.in_(unfinished))
    return db.all(query.where(Passage.vector.is_(None)).limit(SLICE))


def _split(db: Database, text_model: TextModel, among: Query | None) -> int:
    """Cut the newest sources that have no passages yet, and return how many."""
    from resources.models.transformer import transformer

    query = sa.select(T_Source.c.number).where(_UNSPLIT).order_by(T_Source.c.number.desc()).limit(SPLIT_SOURCES)
    if among is not None:
        query = query.where(T_Source.c.source_id.in_(among))
    sources, characters = [], 0
    with db.read() as connection:
        for number in connection.scalars(query).all():
            sources.append(connection.execute(TEXTS.where(T_Source.c.number == number)).one())
            if (characters := characters + len(sources[-1].tweet_topic)) > SPLIT_CHARACTERS:
                break
    if not sources:
        return 0
    splitter, model = transformer(text_model.name).splitter, stamp(text_model.name)
    spans = {(row.source_id, row.content): list(cut(row.tweet_topic, row.outline, splitter)) for row in sources}
    with db.write() as connection:  # a source may have changed or gone meanwhile
        versions = sa.select(*T_Source.c["source_id", "content"])
        current = {tuple(row) for row in rows_in(connection, versions, T_Source.c.source_id, [i for i, _ in spans])}
        kept = {version[0]: found for version, found in spans.items() if version in current}
        insert(connection, T_Passage, (span._asdict() | {"source_id": i} for i in kept for span in kept[i]))
        splits = ({"source_id": i, "model": model, "passages": len(kept[i])} for i in kept)
        insert(connection, T_Split, splits)
        _mark_finished(connection, [source_id for source_id in kept if not kept[source_id]])
    return len(sources)


def _embed(db: Database, vectors: Vectors, text_model: TextModel, passages: Sequence[Row]) -> None:
    from resources.models.transformer import transformer

    model = text_model.name
    ids, source_ids, texts = zip(*passages, strict=True)
    encoded = transformer(model).encode(texts)
    # Milvus comes first: if we die in between, the passages still wait, and are written again.
    vectors.upsert(SPACE, model, ids, source_ids, encoded)
    with db.write() as connection:
        stored = [{"passage": i, "vector": v.astype("float16").tobytes()} for i, v in zip(ids, encoded, strict=True)]
        connection.execute(T_Passage.update().where(Passage.id == sa.bindparam("passage")), stored)
        _mark_finished(connection, set(source_ids))
        gone = set(ids) - {row.id for row in rows_in(connection, sa.select(Passage.id), Passage.id, ids)}
        execute_in(connection, T_Stale_Vector.delete().filter_by(space=SPACE), T_Stale_Vector.c.id, gone)
        insert(connection, T_Stale_Vector, ({"space": SPACE, "id": number} for number in gone))
    if gone:
        vectors.sweep()


def _mark_finished(connection: sa.Connection, source_ids: Iterable[str]) -> None:
    lacking = sa.exists().where(Passage.source_id == Split.source_id, Passage.vector.is_(None))
    finished = T_Split.update().where(~lacking).values(embedded=connection.scalar(sa.select(T_Store.c.writes)))
    execute_in(connection, finished, Split.source_id, source_ids)
