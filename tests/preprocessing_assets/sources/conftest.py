import json
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from preprocessing_assets.sources.readers import read_batch
from resources.home import open_home
from resources.mysql.columns import metadata
from resources.settings import Settings
from tests.servers import new_database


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


@pytest.fixture(scope="session")
def empty_home(request, tmp_path_factory):
    """Gives one home for each database, emptied. A new one's migrations would cost more than most tests here."""
    homes = {}

    def empty(database="sqlite"):
        if database not in homes:
            url = new_database(request.getfixturevalue("mysql")) if database == "mysql" else None
            settings = Settings(home=tmp_path_factory.mktemp("home"), database_url=url, timezone="Asia/Shanghai")
            homes[database] = stack.enter_context(open_home(settings))
        home = homes[database]
        with home.db.write() as connection:
            for table in metadata.tables.values():
                connection.execute(table.delete())
        if Path(home.settings.archive_url).exists():
            shutil.rmtree(home.settings.archive_url)
        return home

    with ExitStack() as stack:
        yield empty


@pytest.fixture
def home(empty_home):
    return empty_home()


@pytest.fixture(params=["sqlite", "mysql"])
def any_home(request, empty_home):
    return empty_home(request.param)
