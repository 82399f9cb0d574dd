"""A BM25 index of every source, whole and in parts. It follows SQL, and can be deleted at any time."""

import math
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa
import tantivy
from tantivy import Filter, Occur, Query

from alignment_assets.fingerprint.words import HAN, simplified, words
from alignment_assets.vectors.rarity import frequencies_by_language
from eventalign.search.passages import TEXTS, has_parts, parts_of
from eventalign.search.syntax import AllOf, AnyOf, Node, Words, parse
from resources.errors import UserError
from resources.files import file_lock
from resources.home import Home
from resources.mysql.database import Row, chunks, rows_in
from resources.mysql.schema import T_Delivery, T_Revision, T_Source
from resources.progress import progress
from resources.stamps import stamp

VERSION = 3
STATE = 0  # the number of the document that says what is indexed
MAX_TERMS = 64  # a longer query keeps only its rarest words
BROAD = 20  # a filter is broad if it passes this many times as many sources as are asked for
STOP_WORD = 6.2  # the Zipf frequency that "their" and 我们 reach
Revision = T_Revision.c
_WORD = re.compile(r"[^\W_]+")
_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}

type Hits = Sequence[tuple[Any, tantivy.DocAddress]]  # each with its score
type Versions = set[tuple[int, int]]  # sources' numbers, each with the hash of its content

ANALYZER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(Filter.remove_long(200))
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)


def schema(*integers: str, phrases: bool = False) -> tantivy.Schema:
    """The fields that this index and that of papers share, plus any integer fields."""
    builder = (
        tantivy.SchemaBuilder()
        .add_text_field("words", tokenizer_name="words", index_option="position" if phrases else "freq")
        .add_text_field("tags", tokenizer_name="raw", index_option="basic")
        .add_integer_field("number", indexed=True, fast=True)
    )
    for name in ("content", *integers):
        builder.add_integer_field(name, fast=True)
    return builder.build()


SCHEMA = schema("start", "end", phrases=True)


class Match(NamedTuple):
    number: int  # the source's
    start: int
    end: int
    strength: float  # BM25 as a share of the query's weight, plus 1 if the text has all of its words


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def has_phrase(text: str, phrase: str) -> bool:
    return f" {' '.join(terms(phrase))} " in f" {' '.join(terms(text))} "


class Keywords:
    """One query's words and operators, against the index as it stood when this was made."""

    def __init__(self, home: Home, text: str, section: str | None = None, besides: str | None = None) -> None:
        self._searcher = _searcher_for_query(home)
        self._sections = [_tagged(f"section {section}")] if section else []
        if besides:
            others = [(Occur.Must, _tagged("in a section")), (Occur.MustNot, _tagged(f"section {besides}"))]
            self._sections.append(Query.boolean_query(others))
        self.expression = expression = parse(text)
        scored, self._total = self._weighed(expression.wanted)
        every = _matching(expression.wanted)
        # Add a bonus for having every word: BM25 alone rates even a rare word low in a long text.
        self._query = _any([scored, Query.const_score_query(every, self._total)])
        self._enough = _any([every, *map(_matching, expression.required or _telling_words(expression.plain))])

    def knows(self, word: str) -> bool:
        """Whether some source has this word."""
        return bool(self._searcher.search(_matching(Words(word, phrase=True)), 1, count=False).hits)

    def sources_with(self, node: Node) -> set[int]:
        return self._numbers(_matching(node).and_must_match(_tagged("whole")))

    def sources_with_section(self, section: str) -> set[int]:
        return self._numbers(_tagged(f"section {section}"))

    def best(self, limit: int, among: set[int] | None, *, parts: bool = False, strict: bool = False) -> list[Match]:
        """The strongest matches among whole sources, or among their parts. Only parts have sections.

        With `strict`, each has all that the query requires. Otherwise one such thing, or one telling word, is enough.
        """
        filters = [self._enough, *(self._sections or [_tagged("part" if parts else "whole")])]
        if strict:
            filters += map(_matching, self.expression.required)
        if among is None:
            return self._strongest(filters, limit)
        if len(among) > BROAD * limit:  # listing them takes long, and enough of the strongest of all usually pass
            strongest = self._strongest(filters, BROAD * limit)
            passing = [match for match in strongest if match.number in among]
            if len(passing) >= limit or len(strongest) < BROAD * limit:
                return passing[:limit]
        return self._strongest([*filters, _numbered(among)], limit)

    def _strongest(self, filters: list[Query], limit: int) -> list[Match]:
        query = self._query.and_must_match(*(Query.const_score_query(only, 0) for only in filters))
        hits = self._searcher.search(query, limit, count=False).hits
        fields = (field_values(self._searcher, name, hits) for name in ("number", "start", "end"))
        return list(map(Match, *fields, (score / self._total for score, _ in hits), strict=True))

    def _numbers(self, query: Query) -> set[int]:
        return set(field_values(self._searcher, "number", _all(self._searcher, query)))

    def _weighed(self, node: Node) -> tuple[Query, float]:
        """A query that scores by BM25, and its weight: about what a text that has all of it once scores."""
        if isinstance(node, Words):
            counts = {term: self._searcher.doc_freq("words", term) for term in terms(node.text)}
            rarest = sorted(counts, key=lambda term: (not counts[term], counts[term]))[:MAX_TERMS]
            size = max([self._searcher.num_docs, *counts.values()])  # a word's count includes deleted texts
            weight = sum(math.log(1 + (size - counts[term] + 0.5) / (counts[term] + 0.5)) for term in rarest)
            return _any(map(_word, rarest)), weight
        parts = [(query, weight) for query, weight in map(self._weighed, node.parts) if weight]
        total = sum(weight for _, weight in parts)
        if isinstance(node, AllOf) or not parts:
            return _any(query for query, _ in parts), total
        mean = total / len(parts)  # each side of an OR counts the same, however long or rare it is
        return Query.disjunction_max_query([Query.boost_query(query, mean / weight) for query, weight in parts]), mean


def _matching(node: Node) -> Query:
    """The texts that have all of the words, the phrase, or one side of the OR."""
    if isinstance(node, AnyOf):
        return _any(map(_matching, node.parts))
    if isinstance(node, AllOf):
        needed = list(map(_matching, node.parts))
    elif node.phrase and len(sequence := terms(node.text)) > 1:
        return Query.phrase_query(SCHEMA, "words", [*sequence])
    else:
        needed = list(map(_word, set(terms(" ".join(words(node.text))))))
    return Query.boolean_query([(Occur.Must, query) for query in needed])


def _telling_words(text: str) -> list[Words]:
    """Leave out words like "the", and lone letters or characters: most texts share some of those with any query."""
    english, chinese = (frequencies_by_language()[language] for language in ("en", "zh"))
    return [Words(w) for w in set(words(text)) if len(w) > 1 and english.get(w, chinese.get(w, 0)) < STOP_WORD]


def refresh_keywords(home: Home) -> tantivy.Searcher:
    """Make the index agree with SQL, whatever has happened to either, and return a view of it."""
    with file_lock(home.settings.home / ".keywords.lock"), home.db.read() as connection:
        index = _open_for_writing(home)
        if not _has(index.searcher(), f"all {revisions_stamp(connection)}"):
            _update(index, connection)
        return index.searcher()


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


def _searcher_for_query(home: Home) -> tantivy.Searcher:
    """A view with every finished ingest in it. A search does not wait for the sources of one that is under way."""
    with home.db.read() as connection:
        last = last_aligned(connection)
        needed = f"{'first' if _revisions_after(connection, last) else 'all'} {revisions_stamp(connection, last)}"
    folder = _folder(home)
    if (folder / "meta.json").exists() and _has(searcher := open_index(folder, SCHEMA).searcher(), needed):
        return searcher
    return refresh_keywords(home)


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
        writer.delete_documents_by_query(_numbered([STATE, *(number for number, _ in held ^ current)]))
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
    whole, stored = _tagged("whole"), sa.select(*T_Source.c["number", "content"])
    for indexed in field_values(searcher, "end", searcher.search(_numbered([STATE]), 1).hits):
        if indexed and _has(searcher, f"first {revisions_stamp(connection, indexed)}"):
            delivered = sa.select(T_Delivery.c.source_id).where(T_Delivery.c.revision > indexed)
            current = stored_versions(connection, stored.where(T_Source.c.source_id.in_(delivered)))
            held = indexed_versions(searcher, _all(searcher, whole.and_must_match(_numbered(n for n, _ in current))))
            total = connection.scalar(sa.select(sa.func.count()).select_from(T_Source))
            if _count(searcher, whole) - len(held) + len(current) == total:  # so no other source has come or gone
                return held, current
    return indexed_versions(searcher, _all(searcher, whole)), stored_versions(connection, stored)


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


def spaced(text: str) -> str:
    """Chinese goes in as characters and their pairs, which match wherever a segmenter would put the word breaks."""
    if text.isascii():  # a table is quicker than a pattern
        return text.lower().translate(_SEPARATORS)
    text = HAN.sub(_characters_and_pairs, simplified(unicodedata.normalize("NFKC", text)))
    return " ".join(_WORD.findall(text.lower()))


def _characters_and_pairs(run: re.Match[str]) -> str:
    """Each pair stands between its two characters, so a phrase's terms follow one another in any longer run too."""
    return f" {''.join(f'{one} {one}{other} ' for one, other in pairwise(run[0]))}{run[0][-1]} "


def _word(term: str) -> Query:
    return Query.term_query(SCHEMA, "words", term, "freq")


def _any(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def _has(searcher: tantivy.Searcher, tag: str) -> bool:
    return bool(searcher.search(_tagged(tag), 1).hits)


def _all(searcher: tantivy.Searcher, query: Query) -> Hits:
    return searcher.search(query, _count(searcher, query) + 1, count=False).hits


def _count(searcher: tantivy.Searcher, query: Query) -> int:
    return searcher.search(query, 1).count  # type: ignore[attr-defined]


def _numbered(numbers: Iterable[int]) -> Query:
    return Query.term_set_query(SCHEMA, "number", list(numbers))


def _tagged(tag: str) -> Query:
    return Query.term_query(SCHEMA, "tags", tag, "basic")


def field_values(searcher: tantivy.Searcher, field: str, hits: Hits) -> list[Any]:
    return searcher.fast_field_values(field, [address for _, address in hits])


def indexed_versions(searcher: tantivy.Searcher, hits: Hits) -> Versions:
    """The number and content hash of each hit, to compare with `stored_versions`."""
    return set(zip(field_values(searcher, "number", hits), field_values(searcher, "content", hits), strict=True))


def stored_versions(connection: sa.Connection, query: sa.Select[int, str]) -> Versions:
    return {(number, as_integer(content)) for number, content in connection.execute(query)}


def as_integer(content: str) -> int:
    """The start of a content hash, as a number that fits an index's field."""
    return int(content[:15], 16)
