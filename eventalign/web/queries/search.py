"""Search hits and a collection's documents, a page at a time."""

from pydantic import Field

from eventalign.event_filters import Filters, Text
from eventalign.search import collections
from eventalign.search.collections import Document
from eventalign.search.query import MAX_CHARACTERS, MAX_HITS, Hit, Kind, Query
from eventalign.search.search import count_waiting, search_page
from eventalign.web.parameters import Paging
from eventalign.web.responses import Page, page_of
from resources.home import Home


class SearchParams(Filters, Paging):
    q: str = Field(
        "",
        max_length=MAX_CHARACTERS,
        description='What to look for, in either language. It may hold `"a phrase"`, `one OR another` and `-excluded`.',
    )
    kind: Kind = Field("sources", description="What the hits are.")
    collection: Text | None = Field(None, description="Only the documents of this collection.")
    section: Text | None = Field(None, description="Only the passages under this heading.")
    min_score: float = Field(0, ge=0, le=1, description="Hits that score less are left out.")


class Hits(Page[Hit]):
    waiting: int = Field(
        description="How many sources are known only roughly by their meaning, until they are indexed. "
        "For pictures, how many cannot be found until the image model has seen them."
    )


def find(home: Home, params: SearchParams) -> Hits:
    since, until = params.period(home.settings.timezone)
    limit = min(params.limit, MAX_HITS - params.offset)  # the last page may be a short one
    options = params.model_dump(exclude={"q", "since", "until", "limit", "format"})
    hits, more = search_page(home, Query(params.q, since=since, until=until, limit=limit, **options))
    page = page_of(hits, params, more)
    return Hits(items=page.items, next_offset=page.next_offset, waiting=count_waiting(home, params.kind))


def list_documents(home: Home, collection: str, paging: Paging) -> Page[Document]:
    documents = collections.list_documents(home, collection, paging.limit + 1, paging.offset)
    return page_of(documents[: paging.limit], paging, len(documents) > paging.limit)
