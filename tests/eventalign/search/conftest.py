import io

import pytest

from eventalign.search.background import catch_up
from eventalign.search.collections import get_document, upload
from eventalign.search.search import Query, search
from tests.driving import materialise


@pytest.fixture(scope="session")
def index():
    def to_the_end(home):
        while catch_up(home):
            pass

    return to_the_end


@pytest.fixture(scope="session")
def add_document():
    """Uploads a text, and takes it as far as its events."""

    def add(home, collection, filename, text):
        document = upload(home, collection, filename, io.BytesIO(text if isinstance(text, bytes) else text.encode()))
        materialise(home, document.batch)
        return get_document(home, document.document_id)

    return add


@pytest.fixture(scope="session")
def titles():
    return lambda home, text, **options: [hit.title for hit in search(home, Query(text, **options))]
