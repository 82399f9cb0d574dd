"""Search and document collections, in pages of answers."""

from eventalign.search import collections
from eventalign.search.collections import Document
from eventalign.search.query import MAX_HITS, Hit, Query
from eventalign.search.search import search
from eventalign.web.answers import Page, page_of
from eventalign.web.questions import Paging, SearchQuestion
from resources.home import Home


def find(home: Home, question: SearchQuestion) -> Page[Hit]:
    if not question.q:
        return page_of([], question, more=False)
    since, until = question.period(home.settings.timezone)
    limit = min(question.limit + 1, MAX_HITS - question.offset)  # the last page may be a short one
    options = question.model_dump(exclude={"q", "since", "until", "limit", "format"})
    hits = search(home, Query(question.q, since=since, until=until, limit=limit, **options))
    return page_of(hits[: question.limit], question, len(hits) > question.limit)


def list_documents(home: Home, collection: str, paging: Paging) -> Page[Document]:
    documents = collections.list_documents(home, collection, paging.limit + 1, paging.offset)
    return page_of(documents[: paging.limit], paging, len(documents) > paging.limit)
