"""Searching only the abstracts, or only the bodies, of papers' full texts."""

from dataclasses import replace

from eventalign.search.query import MAX_HITS, Hit, Query
from eventalign.search.search import search
from preprocessing_assets.sources.documents.latexml import ABSTRACT
from resources.home import Home


def search_part(home: Home, text: str, part: str, limit: int) -> list[Hit]:
    """Passages, best first. A paper is any document with a section named Abstract, and its body is its other ones."""
    query = Query(text, "passages", limit=min(limit, MAX_HITS))
    return search(
        home, replace(query, section=ABSTRACT) if part == "abstract" else replace(query, besides_section=ABSTRACT)
    )
