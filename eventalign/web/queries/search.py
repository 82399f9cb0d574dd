"""Search hits and a collection's documents, a page at a time."""

from pydantic import Field

from eventalign.event_filters import Filters, Text
from eventalign.search import collections
from eventalign.search.collections import Document
from eventalign.search.query import MAX_HITS, Hit, Kind, Query
from eventalign.search.search import search
from eventalign.web.parameters import Paging
from eventalign.web.responses import Page, page_of
from resources.home import Home


class SearchParams(Filters, Paging):
    q: Text = Field("", description="What to look for, in either language.")
    kind: Kind = Field("sources", description="What the hits are.")
    collection: Text | None = Field(None, description="Only the documents of this collection.")
    section: Text | None = Field(None, description="Only the passages under this heading.")
    min_score: float = Field(0, ge=0, le=1, description="Hits that score less are left out.")


def find(home: Home, params: SearchParams) -> Page[Hit]:
    if not params.q:
        return page_of([], params, more=False)
    since, until = params.period(home.settings.timezone)
    limit = min(params.limit + 1, MAX_HITS - params.offset)  # the last page may be a short one
    options = params.model_dump(exclude={"q", "since", "until", "limit", "format"})
    hits = search(home, Query(params.q, since=since, until=until, limit=limit, **options))
    return page_of(hits[: params.limit], params, len(hits) > params.limit)


def list_documents(home: Home, collection: str, paging: Paging) -> Page[Document]:
    documents = collections.list_documents(home, collection, paging.limit + 1, paging.offset)
    return page_of(documents[: paging.limit], paging, len(documents) > paging.limit)
