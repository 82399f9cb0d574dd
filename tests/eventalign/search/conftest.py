import io

import pytest

from alignment_assets.events.revisions import align_batch
from eventalign.search.collections import get_document, upload
from eventalign.search.indexing import catch_up
from eventalign.search.search import Query, search
from preprocessing_assets import batches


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
        align_batch(home, document.batch)
        batches.end_attempt(home, document.batch, "ingested")
        return get_document(home, document.document_id)

    return add


@pytest.fixture(scope="session")
def titles():
    return lambda home, text, **options: [hit.title for hit in search(home, Query(text, **options))]
