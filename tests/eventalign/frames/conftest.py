import json
import os
from unittest.mock import patch

import pytest

import eventalign
from tests.driving import SAMPLE

LONE = "A collector in Oslo paid a record price at auction for a Viking chess piece."
FLOOD = "The River Eden burst its banks in Carlisle on Tuesday, and 300 homes were flooded."


def sample_records():
    """The demo's records as dicts, each with its source folder."""
    lines = ((file.parent.name, line) for file in SAMPLE.glob("*/*.bcp") for line in file.read_bytes().splitlines())
    records = [json.loads(line) | {"folder": folder} for folder, line in sorted(lines) if line.endswith(b"}")]
    assert len(records) > 200
    return records


@pytest.fixture(scope="package")
def records():
    """Threads, chatter and both languages, with a row that comes twice, an undated one and two bad ones."""
    sample = sample_records()
    odd = [{"text": LONE}, {"text": " "}, {"text": f"Update: {FLOOD}", "date": "soon"}]
    return [*sample, sample[0], *(record | {"folder": "news"} for record in odd)]


@pytest.fixture(scope="package")
def ingested(records, tmp_path_factory):
    """A home that has taken the records in, and what that returned. Tests only read it."""
    with patch.dict(os.environ, EVENTALIGN_TIMEZONE="UTC"), eventalign.open(tmp_path_factory.mktemp("home")) as home:
        with pytest.warns(eventalign.RowWarning):
            stored = home.ingest(records, source_type="folder")
        yield home, stored
