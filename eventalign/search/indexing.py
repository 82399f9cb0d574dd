"""Cutting sources into passages and embedding them, a slice at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from eventalign.search.passages import TEXTS, Span, cut
from preprocessing_assets.batches import READY
from preprocessing_assets.sources.versions import delete_rows
from resources.milvus.vectors import Vectors
from resources.mysql.database import Condition, Database, Query, Row, chunks, execute_in, insert, rows_in
from resources.mysql.schema import T_Batch, T_Source, T_Stale_Vector, T_Store
from resources.mysql.search_schema import T_Passage, T_Split
from resources.stamps import stamp

if TYPE_CHECKING:  # `status` counts what waits, and should not have to import the model's libraries
    from resources.models.text import TextModel

SPACE = "passages"
LOCK = "passages"
SLICE = 256  # passages that are stored together
STEP = 16  # passages that are embedded before asking whether to stop: about a tenth of a second on two cores
SPLIT_SOURCES = 2000
SPLIT_CHARACTERS = 500_000

Passage, Split = T_Passage.c, T_Split.c
_UNSPLIT = ~sa.exists().where(Split.source_id == T_Source.c.source_id)
_DONE = sa.select(sa.func.count(Split.embedded))
WAITS = ~sa.exists().where(Split.source_id == T_Source.c.source_id, Split.embedded.is_not(None))
# The same, for a pass over all sources. It reads indexes, and only the rows of those that wait.
AMONG_WAITING = T_Source.c.source_id.in_(
    sa.union_all(
        sa.select(T_Source.c.source_id).where(_UNSPLIT).correlate(None),
        sa.select(Split.source_id).where(Split.embedded.is_(None)),
    )
)


def count_waiting(db: Database) -> int:
    """How many sources lack their passages' vectors."""
    sources = sa.select(sa.func.count()).select_from(T_Source)
    return db.scalar(sa.select(sources.scalar_subquery() - _DONE.scalar_subquery()))


def waiting(db: Database) -> dict[str, int]:
    """How many sources wait, in each batch that has any."""

    def by_batch(*conditions: Condition) -> Counter[str]:
        query = sa.select(T_Source.c.batch, sa.func.count()).where(*conditions).group_by(T_Source.c.batch)
        return Counter({batch: count for batch, count in db.all(query)})

    # To tell a source's batch takes its row, so read those that wait or those that are done, whichever are fewer.
    if count_waiting(db) > db.scalar(_DONE):
        done = sa.select(Split.source_id).where(Split.embedded.is_not(None))
        return by_batch() - by_batch(T_Source.c.source_id.in_(done))
    return by_batch(AMONG_WAITING)


def is_ingesting(db: Database) -> bool:
    """Whether a batch is in a run or waits for one. Embedding gives way to those."""
    return bool(db.all(sa.select(T_Batch.c.batch).where(T_Batch.c.state.in_(READY)).limit(1)))


def forget_vectors(db: Database, vectors: Vectors, text_model: TextModel) -> None:
    """Make every passage wait again. Those that another model's tokenizer sized will be cut anew."""
    with db.lock(LOCK), db.write() as connection:
        outdated = list(connection.scalars(sa.select(Split.source_id).where(Split.model != stamp(text_model.name))))
        for table in (T_Passage, T_Split):
            delete_rows(connection, table, outdated)
        connection.execute(T_Passage.update().values(vector=None))
        connection.execute(T_Split.update().where(Split.passages > 0).values(embedded=None))
    vectors.sweep()


def index_slice(
    db: Database,
    vectors: Vectors,
    text_model: TextModel,
    among: Query | None = None,
    stop: Callable[[], bool] | None = None,
) -> bool:
    """Embed one slice of the passages of these source ids, or of any. False if none waited.

    Once `stop` says so, the slice ends with what is done.
    """
    with db.lock(LOCK):
        if not (passages := _unembedded(db, among)):
            if not _split(db, text_model, among, stop):
                return False
            passages = _unembedded(db, among)
        if passages:
            _embed(db, vectors, text_model, passages, stop)
    return True


def _unembedded(db: Database, among: Query | None) -> Sequence[Row]:
    unfinished = sa.select(Split.source_id).where(Split.embedded.is_(None))
    if among is not None:
        unfinished = unfinished.where(Split.source_id.in_(among))
    query = sa.select(*Passage["id", "source_id", "text"]).where(Passage.source_id.in_(unfinished))
    return db.all(query.where(Passage.vector.is_(None)).limit(SLICE))


def _split(db: Database, text_model: TextModel, among: Query | None, stop: Callable[[], bool] | None) -> bool:
    """Cut the newest sources that have no passages yet. False if there are none."""
    query = sa.select(T_Source.c.number).where(_UNSPLIT).order_by(T_Source.c.number.desc()).limit(SPLIT_SOURCES)
    if among is not None:
        query = query.where(T_Source.c.source_id.in_(among))
    spans: dict[tuple[str, str], list[Span]] = {}  # by a source's id and version
    characters = 0
    for place, (number,) in enumerate(newest := db.all(query), 1):
        for source in db.all(TEXTS.where(T_Source.c.number == number)):
            splitter = text_model.transformer.splitter
            spans[source.source_id, source.content] = list(cut(source.tweet_topic, source.outline, splitter))
            characters += len(source.tweet_topic)
        if characters > SPLIT_CHARACTERS or (stop and place % STEP == 0 and stop()):
            break
    if spans:
        _store_passages(db, stamp(text_model.name), spans)
    return bool(newest)


def _store_passages(db: Database, model: str, spans: dict[tuple[str, str], list[Span]]) -> None:
    with db.write() as connection:  # a source may have changed or gone since it was cut
        versions = sa.select(*T_Source.c["source_id", "content"])
        current = {tuple(row) for row in rows_in(connection, versions, T_Source.c.source_id, [i for i, _ in spans])}
        kept = {version[0]: found for version, found in spans.items() if version in current}
        insert(connection, T_Passage, (span._asdict() | {"source_id": i} for i in kept for span in kept[i]))
        insert(connection, T_Split, ({"source_id": i, "model": model, "passages": len(kept[i])} for i in kept))
        _mark_finished(connection, [source_id for source_id in kept if not kept[source_id]])


def _embed(
    db: Database, vectors: Vectors, text_model: TextModel, passages: Sequence[Row], stop: Callable[[], bool] | None
) -> None:
    model = text_model.transformer
    passages = sorted(passages, key=lambda passage: len(passage.text))  # so that a step needs little padding
    encoded: list[np.ndarray] = []
    for step in chunks(passages, STEP if stop else SLICE):
        encoded.extend(model.encode([passage.text for passage in step]))
        if stop and stop():
            break
    ids, source_ids, _ = zip(*passages[: len(encoded)], strict=True)
    # Milvus comes first: if we die in between, the passages still wait, and are written again.
    vectors.upsert(SPACE, text_model.name, ids, source_ids, np.array(encoded))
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
