"""The keyword index's fields: how a text becomes their terms, and how they are looked up."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import tantivy
from tantivy import Filter, Query

from alignment_assets.fingerprint.words import HAN, simplified

_WORD = re.compile(r"[^\W_]+")
_SEPARATORS = {code: " " for code in range(128) if not chr(code).isalnum()}

type Hits = Sequence[tuple[Any, tantivy.DocAddress]]  # each with its score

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


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(spaced(text))


def has_phrase(text: str, phrase: str) -> bool:
    return f" {' '.join(terms(phrase))} " in f" {' '.join(terms(text))} "


def spaced(text: str) -> str:
    """Chinese goes in as characters and their pairs, which match wherever a segmenter would put the word breaks."""
    if text.isascii():  # a table is quicker than a pattern
        return text.lower().translate(_SEPARATORS)
    text = simplified(unicodedata.normalize("NFKC", text)).lower()
    return HAN.sub(_characters_and_pairs, " ".join(_WORD.findall(text)))


def _characters_and_pairs(run: re.Match[str]) -> str:
    """Each pair stands between its two characters, so a phrase's terms follow one another in any longer run too."""
    return f" {''.join(f'{one} {one}{other} ' for one, other in pairwise(run[0]))}{run[0][-1]} "


def numbered(numbers: Iterable[int]) -> Query:
    return Query.term_set_query(SCHEMA, "number", list(numbers))


def tagged(tag: str) -> Query:
    return Query.term_query(SCHEMA, "tags", tag, "basic")


def all_hits(searcher: tantivy.Searcher, query: Query) -> Hits:
    return searcher.search(query, count_hits(searcher, query) + 1, count=False).hits


def count_hits(searcher: tantivy.Searcher, query: Query) -> int:
    return searcher.search(query, 1).count  # type: ignore[attr-defined]


def field_values(searcher: tantivy.Searcher, field: str, hits: Hits) -> list[Any]:
    return searcher.fast_field_values(field, [address for _, address in hits])
