"""Fixtures that every test may use: homes on SQLite and MySQL, and the command line."""

import os
import shutil
import sqlite3
import sys
from contextlib import ExitStack, closing
from contextvars import copy_context
from functools import partial
from pathlib import Path

import dagster as dg
import pytest
import sqlalchemy as sa

from resources.files import file_lock
from resources.home import open_home
from resources.mysql import database
from resources.process import collect_garbage_rarely
from resources.settings import load_settings
from tests.servers import mysql_server, new_database, postgres_server, s3_server

SITE = str(Path(__file__).with_name("site"))
sys.path.append(SITE)  # which workers inherit
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), SITE]))
collect_garbage_rarely()

LONGEST = ("eventalign/orchestration/test_workers.py", "eventalign/test_serve.py", "maintenance/test_crashes.py")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest tests go first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.path.as_posix().endswith(LONGEST))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Each test gets context variables of its own.

    Dagster keeps its current instance in one. A test's context for a sensor or schedule restores that when it is
    collected, which could hand a later test an instance that is gone.
    """
    context = copy_context()
    item.setup, item.runtest = partial(context.run, item.setup), partial(context.run, item.runtest)


@pytest.fixture(scope="session", autouse=True)
def _migrated_once(tmp_path_factory):
    """A new SQLite database in this process starts as a copy of one that the migrations have built."""
    upgrade, template = database.upgrade, tmp_path_factory.mktemp("template") / "eventalign.db"
    with closing(database.Database(sa.URL.create("sqlite", database=str(template)))) as db:
        db.engine.connect().close()

    def copy_and_upgrade(engine, lock):
        if engine.name == "sqlite" and not sa.inspect(engine).get_table_names():
            with lock(), engine.connect() as new, closing(sqlite3.connect(template)) as built:
                if not sa.inspect(engine).get_table_names():  # else another thread came first
                    built.backup(new.connection.driver_connection)
        upgrade(engine, lock)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "upgrade", copy_and_upgrade)
        yield


@pytest.fixture(scope="session", autouse=True)
def _dagster_created_once(tmp_path_factory):
    """Likewise, Dagster's SQLite files start as copies of those that it has made once."""
    local_temp, template = dg.DagsterInstance.local_temp, tmp_path_factory.mktemp("dagster")

    def copy_and_open(folder=None, overrides=None):
        config = folder and Path(folder, "dagster.yaml")
        if config and config.exists() and "mysql" not in config.read_text() and not Path(folder, "history").exists():
            if not any(template.iterdir()):
                local_temp(str(template)).dispose()
            shutil.copytree(template, folder, dirs_exist_ok=True)
        return local_temp(folder, overrides)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dg.DagsterInstance, "local_temp", copy_and_open)
        yield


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
    from tests.tiny_clip import WEIGHTS, train_tiny_clip

    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "clip"  # the first worker trains it
    with file_lock(folder.with_suffix(".lock")):
        return folder if (folder / WEIGHTS).exists() else train_tiny_clip(folder)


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
