"""A keyword index of the paper records, with search's words and ranking. It follows SQL, and can be deleted."""

from collections.abc import Collection, Iterator
from itertools import count

import orjson
import sqlalchemy as sa
import tantivy
from tantivy import FieldType, Occur, Query

from alignment_assets.fingerprint.words import words
from eventalign.search.keywords import MAX_TERMS
from eventalign.search.keywords.fields import field_values, schema, spaced, terms
from eventalign.search.keywords.index import (
    VERSION,
    as_integer,
    empty_index,
    indexed_versions,
    open_index,
    stored_versions,
)
from resources.files import file_lock
from resources.mysql.database import Database, Row, chunks, rows_in
from resources.mysql.paper_schema import T_Paper_Change, T_Paper_File, T_Paper_Record
from resources.progress import progress
from resources.settings import Settings
from resources.stamps import stamp

FOLDER = f"papers-{VERSION}"
BLOCK = 20_000  # record numbers that are compared at a time
COMMIT = 200_000  # records between commits, which limits what a kill loses
SCHEMA = schema()
Record = T_Paper_Record.c
# These cheap queries change whenever a record is added or removed, so they show whether the index is current.
_STATE = (
    sa.select(sa.func.count(), *map(sa.func.sum, T_Paper_File.c["file_id", "new", "updated"])),
    sa.select(sa.func.max(T_Paper_Change.c.id)),
    sa.select(Record.record, Record.content).order_by(Record.record.desc()).limit(1),
)
_TEXTS = sa.select(*Record["record", "content", "title", "abstract", "authors", "categories", "year"])


def matching_records(
    db: Database, settings: Settings, text: str, category: str | None, year: int | None, among: Collection[int] | None
) -> Iterator[list[int]]:
    """Pages of the records that have all of the text's words, best first. With no text, the latest come first."""
    searcher = refresh_index(db, settings)
    asked = list(dict.fromkeys(terms(" ".join(words(text)))))[:MAX_TERMS]  # Chinese words may stand apart in a title
    wanted = [Query.term_query(SCHEMA, "words", term, "freq") for term in asked]
    if text and not wanted:
        return
    tags = [f"{name} {value}".lower() for name, value in (("category", category), ("year", year)) if value]
    filters = [Query.term_query(SCHEMA, "tags", tag, "basic") for tag in tags]
    if among is not None:
        filters.append(Query.term_set_query(SCHEMA, "number", list(among)))
    parts = [*wanted, *(Query.const_score_query(only, 0) for only in filters)]
    query = Query.boolean_query([(Occur.Must, part) for part in parts])
    offset, order = 0, None if wanted else "number"
    for size in (200 * 4**step for step in count()):
        hits = searcher.search(query, size, count=False, order_by_field=order, offset=offset).hits
        yield field_values(searcher, "number", hits)
        if len(hits) < size:
            return
        offset += size


def refresh_index(db: Database, settings: Settings) -> tantivy.Searcher:
    """Make the index agree with SQL, unless another process is doing so, and return a view of it."""
    folder = settings.home / "keywords" / FOLDER
    with file_lock(settings.home / ".paper-keywords.lock", wait=False) as free:
        index = open_index(folder, SCHEMA)
        with db.read() as connection:
            state = stamp([list(map(str, connection.execute(query))) for query in _STATE])
        state_file = folder / "state"
        if free and not (state_file.exists() and state_file.read_text() == state):
            state_file.unlink(missing_ok=True)
            _update(db, index)
            state_file.write_text(state)
        return index.searcher()


def erase_index(db: Database, settings: Settings) -> None:
    """Empty the index if it holds the words of papers that have gone. The next query builds it anew."""
    folder = settings.home / "keywords" / FOLDER
    with file_lock(settings.home / ".paper-keywords.lock"):
        _update(db, index := open_index(folder, SCHEMA))
        if any(segment["deletes"] for segment in orjson.loads((folder / "meta.json").read_bytes())["segments"]):
            (folder / "state").unlink(missing_ok=True)
            empty_index(index)


def _update(db: Database, index: tantivy.Index) -> None:
    searcher = index.searcher()
    newest = indexed_versions(
        searcher, searcher.search(Query.all_query(), 1, count=False, order_by_field="number").hits
    )
    reached = max(newest, default=(0, 0))[0]
    with db.read() as connection:
        last = connection.scalar(sa.select(sa.func.max(Record.record))) or 0
        total = connection.scalar(sa.select(sa.func.count()).select_from(T_Paper_Record)) or 0
        added = connection.scalar(sa.select(sa.func.count()).where(Record.record > reached)) or 0
        # Records never change and their numbers only rise. So if none was removed, only the new ones need comparing.
        only_added = total - added == searcher.num_docs and newest == _stored(connection, reached, reached)
    with index.writer(num_threads=1) as writer:
        records = _reconcile(db, searcher, writer, reached + 1 if only_added else 1, max(last, reached))
        for done, chunk in enumerate(progress(chunks(records, 1000), "Indexing papers", added), 1):
            for record in chunk:
                writer.add_document(_document(record))
            if done * 1000 % COMMIT == 0:
                writer.commit()
    index.reload()


def _reconcile(
    db: Database, searcher: tantivy.Searcher, writer: tantivy.IndexWriter, first: int, last: int
) -> Iterator[Row]:
    """Delete what SQL no longer has, and yield what the index lacks."""
    for low in range(first, last + 1, BLOCK):
        block = Query.range_query(SCHEMA, "number", FieldType.Integer, low, low + BLOCK - 1)
        held = indexed_versions(searcher, searcher.search(block, BLOCK, count=False).hits)
        with db.read() as connection:
            stored = _stored(connection, low, low + BLOCK - 1)
            if gone := [number for number, _ in held - stored]:
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "number", gone))
            for numbers in chunks(sorted(number for number, _ in stored - held), 2000):
                yield from rows_in(connection, _TEXTS.order_by(Record.record), Record.record, numbers)


def _stored(connection: sa.Connection, low: int, high: int) -> set[tuple[int, int]]:
    query = sa.select(Record.record, Record.content).where(Record.record.between(low, high))
    return stored_versions(connection, query)


def _document(record: Row) -> tantivy.Document:
    number, content, title, abstract, authors, categories, year = record
    text = " ".join([title, title, *authors, abstract or ""])  # a word of the title counts twice
    fields = {name.lower() for category in categories for name in (category, category.partition(".")[0])}
    tags = [f"year {year}", *(f"category {name}" for name in fields)]
    values = {"words": spaced(text), "tags": tags, "number": number, "content": as_integer(content)}
    return tantivy.Document.from_dict(values, SCHEMA)
