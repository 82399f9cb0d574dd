"""Sites on loopback, and one home whose feeds are forgotten between tests."""

import os
import ssl
from functools import cache
from zoneinfo import ZoneInfo

import pytest

from resources.home import open_home
from resources.mysql.feed_schema import T_Feed, T_Feed_State, T_Polled_Item
from resources.mysql.schema import T_Batch
from resources.settings import Settings
from tests.eventalign.mock_site import mock_site

_default_context = cache(ssl.create_default_context)  # loading the authorities takes longer than a poll


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(ssl, "create_default_context", _default_context)
    monkeypatch.setenv("no_proxy", "*")
    with mock_site() as site:
        yield site


@pytest.fixture(scope="package")
def shared_home(tmp_path_factory):
    with open_home(Settings(home=tmp_path_factory.mktemp("feeds"), timezone=ZoneInfo("UTC"))) as home:
        yield home


@pytest.fixture
def reader(shared_home):
    os.environ["EVENTALIGN_HOME"] = str(shared_home.settings.home)
    with shared_home.db.write() as connection:
        for table in (T_Feed, T_Feed_State, T_Polled_Item, T_Batch):
            connection.execute(table.delete())
    return shared_home
