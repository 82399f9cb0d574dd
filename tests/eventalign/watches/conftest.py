"""One home with a history, then watches, then news. Its target is a webhook on loopback."""

from zoneinfo import ZoneInfo

import pytest

from eventalign.watches.saved import NewWatch, create_watch
from resources.home import open_home
from resources.settings import Settings
from tests.driving import take_in, write_batch
from tests.eventalign.mock_site import mock_site
from tests.eventalign.newsroom import FIRE, FLOOD, STRIKE

SECRET = "s3cr3t-of-the-hook"
WATCHES = [
    NewWatch(name="floods", query="洪水"),
    NewWatch(name="fires <b>", query="火灾 -drill", place="Germany", targets=["hook", "typo"]),
    NewWatch(name="strikes", query="bus strike in Chengdu"),
    NewWatch(name="large", query="fire", min_size=4),
    NewWatch(name="in Chinese", place="Hamburg", language="zh"),
    NewWatch(name="elsewhere", query="fire", place="France"),
    NewWatch(name="nobody yet", entity="Zorvath Holdings"),
]


@pytest.fixture(scope="package")
def hook():
    with mock_site() as site:
        yield site


@pytest.fixture(scope="package")
def watched(tmp_path_factory, hook):
    folder = tmp_path_factory.mktemp("watches")
    targets = {"hook": f"{hook.url.replace('http', 'json')}/{SECRET}", "typo": f"nosuch://{SECRET}"}
    with open_home(Settings(home=folder / "home", timezone=ZoneInfo("UTC"), alert_targets=targets)) as home:
        take_in(home, write_batch(folder / "history", news=FLOOD[:3]))
        for watch in WATCHES:
            create_watch(home, watch)
        take_in(home, write_batch(folder / "today", news=[FLOOD[3], *FIRE], website=STRIKE))
        yield home
