import json
import tempfile
from pathlib import Path

import pytest

from preprocessing_assets.sources.readers import read_batch
from resources.settings import Settings


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Write a batch, given as file -> bytes, text or a list of records, and read it."""
    base = tmp_path_factory.mktemp("batches")

    def read(files, only=None, **settings):
        root = Path(tempfile.mkdtemp(dir=base))
        for name, content in files.items():
            if isinstance(content, list):
                content = "".join(json.dumps(record) + "\n" for record in content)
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_batch(root, Settings(home=base, **{"timezone": "UTC"} | settings), only))

    return read
