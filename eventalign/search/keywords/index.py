"""A BM25 index of every source, whole and in parts. It follows SQL, and can be deleted at any time."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import sqlalchemy as sa
import tantivy

from eventalign.search.keywords.fields import (
    ANALYZER,
    SCHEMA,
    Hits,
    all_hits,
    count_hits,
    field_values,
    numbered,
    spaced,
    tagged,
)
from eventalign.search.passages import TEXTS, has_parts, parts_of
from resources.errors import UserError
from resources.files import file_lock
from resources.home import Home
from resources.mysql.database import Row, chunks, rows_in
from resources.mysql.schema import T_Delivery, T_Revision, T_Source
from resources.progress import progress
from resources.stamps import stamp

VERSION = 3
STATE = 0  # the number of the document that says what is indexed
Revision = T_Revision.c
type Versions = set[tuple[int, int]]  # sources' numbers, each with the hash of its content


def refresh_keywords(home: Home) -> tantivy.Searcher:
    """Make the index agree with SQL, whatever has happened to either, and return a view of it."""
    with file_lock(home.settings.home / ".keywords.lock"), home.db.read() as connection:
        index = _open_for_writing(home)
        if not _has(index.searcher(), f"all {revisions_stamp(connection)}"):
            _update(index, connection)
        return index.searcher()


def searcher_for_query(home: Home) -> tantivy.Searcher:
    """A view with every finished ingest in it. A search does not wait for the sources of one that is under way."""
    with home.db.read() as connection:
        last = last_aligned(connection)
        needed = f"{'first' if _revisions_after(connection, last) else 'all'} {revisions_stamp(connection, last)}"
    folder = _folder(home)
    if (folder / "meta.json").exists() and _has(searcher := open_index(folder, SCHEMA).searcher(), needed):
        return searcher
    return refresh_keywords(home)


def erase_keywords(home: Home) -> None:
    """Empty the index, which the next search or `serve` builds anew."""
    with file_lock(home.settings.home / ".keywords.lock"):
        empty_index(_open_for_writing(home))


def empty_index(index: tantivy.Index) -> None:
    """Delete every text. Deleting only some would leave their words in the index's files."""
    with index.writer(num_threads=1) as writer:
        writer.delete_all_documents()
        writer.commit()
        index.reload()
        writer.garbage_collect_files()


def revisions_stamp(connection: sa.Connection, last: int | None = None) -> str:
    """A cheap checksum of the sources, up to a revision: they change only when a revision is mapped or removed."""
    query = sa.select(Revision.mapped, sa.func.count(), sa.func.sum(Revision.revision), sa.func.max(Revision.copied_at))
    query = query.where(sa.true() if last is None else Revision.revision <= last).group_by(Revision.mapped)
    return stamp(sorted(map(str, connection.execute(query))))


def last_aligned(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(Revision.revision)).where(Revision.aligned)) or 0


def _revisions_after(connection: sa.Connection, revision: int) -> Sequence[int]:
    return connection.scalars(sa.select(Revision.revision).where(Revision.revision > revision)).all()


def _folder(home: Home) -> Path:
    return home.settings.home / "keywords" / f"sources-{VERSION}"


def _open_for_writing(home: Home) -> tantivy.Index:
    """Earlier releases' indexes are deleted, or they would keep the words of sources that are purged later."""
    for earlier in _folder(home).parent.glob("v[0-9]*"):
        shutil.rmtree(earlier)
    return open_index(_folder(home), SCHEMA)


def open_index(folder: Path, fields: tantivy.Schema) -> tantivy.Index:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        index = tantivy.Index(fields, str(folder))
        index.config_reader("manual")
    except ValueError as error:
        raise UserError(f"The keyword index cannot be opened: {error}. Delete {folder}; it is built anew.") from None
    index.register_tokenizer("words", ANALYZER)
    return index


def _update(index: tantivy.Index, connection: sa.Connection) -> None:
    held, current = _versions_to_compare(index.searcher(), connection)
    with index.writer(num_threads=1) as writer:
        # New sources are deleted first too, because an interrupted update may have left some of their parts.
        writer.delete_documents_by_query(numbered([STATE, *(number for number, _ in held ^ current)]))
        new = sorted(number for number, _ in current - held)
        for chunk in progress(chunks(new, 500), "Indexing keywords", len(new)):
            for source in rows_in(connection, TEXTS, T_Source.c.number, chunk):
                for document in _documents(source):
                    writer.add_document(document)
        writer.add_document(_state(connection))
    index.reload()


def _state(connection: sa.Connection) -> tantivy.Document:
    """What is indexed: its tags are stamps of the revisions, and its `end` is the last revision that is mapped."""
    last = last_aligned(connection)
    stamps = [f"first {revisions_stamp(connection, number)}" for number in (last, *_revisions_after(connection, last))]
    mapped = connection.scalar(sa.select(sa.func.max(Revision.revision)).where(Revision.mapped.is_not(None)))
    return _document(STATE, "", [f"all {revisions_stamp(connection)}", *stamps], end=mapped or 0)


def _versions_to_compare(searcher: tantivy.Searcher, connection: sa.Connection) -> tuple[Versions, Versions]:
    """The index's and SQL's. If revisions were only added since the last update, just those of their sources."""
    whole, stored = tagged("whole"), sa.select(*T_Source.c["number", "content"])
    for indexed in field_values(searcher, "end", searcher.search(numbered([STATE]), 1).hits):
        if indexed and _has(searcher, f"first {revisions_stamp(connection, indexed)}"):
            delivered = sa.select(T_Delivery.c.source_id).where(T_Delivery.c.revision > indexed)
            current = stored_versions(connection, stored.where(T_Source.c.source_id.in_(delivered)))
            held = indexed_versions(searcher, all_hits(searcher, whole.and_must_match(numbered(n for n, _ in current))))
            total = connection.scalar(sa.select(sa.func.count()).select_from(T_Source))
            if count_hits(searcher, whole) - len(held) + len(current) == total:  # so no other source has come or gone
                return held, current
    return indexed_versions(searcher, all_hits(searcher, whole)), stored_versions(connection, stored)


def _documents(source: Row) -> Iterator[tantivy.Document]:
    text = source.tweet_topic
    whole = {"content": as_integer(source.content), "start": 0, "end": len(text)}
    if not has_parts(text, source.outline):
        yield _document(source.number, spaced(text), ["whole", "part"], **whole)
        return
    for part in parts_of(text, source.outline):
        tags = ["part", "in a section", f"section {part.section}"] if part.section else ["part"]
        yield _document(source.number, spaced(part.text), tags, start=part.start, end=part.start + len(part.text))
    yield _document(source.number, spaced(text), ["whole"], **whole)


def _document(number: int, spaced: str, tags: list[str], **integers: int) -> tantivy.Document:
    document = tantivy.Document()
    document.add_text("words", spaced)
    for tag in tags:
        document.add_text("tags", tag)
    for name, value in {"number": number, **integers}.items():
        document.add_integer(name, value)
    return document


def _has(searcher: tantivy.Searcher, tag: str) -> bool:
    return bool(searcher.search(tagged(tag), 1).hits)


def indexed_versions(searcher: tantivy.Searcher, hits: Hits) -> Versions:
    """The number and content hash of each hit, to compare with `stored_versions`."""
    return set(zip(field_values(searcher, "number", hits), field_values(searcher, "content", hits), strict=True))


def stored_versions(connection: sa.Connection, query: sa.Select[int, str]) -> Versions:
    return {(number, as_integer(content)) for number, content in connection.execute(query)}


def as_integer(content: str) -> int:
    """The start of a content hash, as a number that fits an index's field."""
    return int(content[:15], 16)
