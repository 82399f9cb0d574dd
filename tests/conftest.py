"""Fixtures that every test may use: homes on SQLite and MySQL, and the command line."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from resources.home import open_home
from resources.settings import load_settings
from tests.servers import mysql_server, new_database, postgres_server, s3_server

SITE = str(Path(__file__).with_name("site"))
sys.path.append(SITE)  # which workers inherit
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), SITE]))


@pytest.fixture(autouse=True)
def _own_environment(tmp_path):
    """No test sees a real home, and none leaves variables behind."""
    before = dict(os.environ)
    for name in before:
        if name.startswith(("EVENTALIGN_", "DAGSTER_")):
            del os.environ[name]
    os.environ.update(EVENTALIGN_HOME=str(tmp_path / "home"), EVENTALIGN_TIMEZONE="UTC")
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def mysql(tmp_path_factory):
    with mysql_server(tmp_path_factory.mktemp("mysql")) as url:
        yield url


@pytest.fixture(scope="session")
def postgresql():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def s3():
    with s3_server() as variables:
        yield variables


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The folder of a tiny image model."""
    from tests.tiny_clip import train_tiny_clip

    return train_tiny_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture
def make_home(tmp_path):
    """Opens a home with the given settings. The default name is that of EVENTALIGN_HOME."""
    with ExitStack() as stack:

        def make(name="home", **settings):
            loaded = load_settings(tmp_path / name)
            return stack.enter_context(open_home(type(loaded)(**dict(loaded) | settings)))

        yield make


@pytest.fixture
def home(make_home):
    return make_home()


@pytest.fixture(params=["sqlite", "mysql"])
def any_home(request, make_home):
    """A home on each database in turn."""
    if request.param == "mysql":
        os.environ["EVENTALIGN_DATABASE_URL"] = new_database(request.getfixturevalue("mysql"))
    return make_home()
