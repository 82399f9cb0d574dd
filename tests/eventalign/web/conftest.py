"""One small home that the explorer's tests share. A test that changes it changes it back."""

from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from eventalign.web.app import create_app
from resources.home import open_home
from resources.mysql.schema import T_Event, T_Source
from resources.settings import Settings
from tests.drawn_media import encode
from tests.driving import export, take_in, write_batch
from tests.eventalign.newsroom import FIRE, FLOOD, MARKUP, STRIKE


def fill(home, folder):
    titled = FIRE[0] | {"title": "Warehouse fire"}
    linked = FIRE[1] | {"url": "https://example.org/fire"}
    write_batch(
        folder, news=[FLOOD[0] | {"image": "river.png"}, *FLOOD[1:], titled, linked, FIRE[2], "{cut"], website=STRIKE
    )
    picture = Image.effect_mandelbrot((300, 200), (-2, -1, 1, 1), 50)
    (folder / "news-a" / "river.png").write_bytes(encode(picture) + b"<script>trailing bytes</script>")
    take_in(home, folder)
    with home.db.write() as connection:  # readers strip markup, but the pages must not count on that
        hostile = {"title": MARKUP, "author": MARKUP, "url": "javascript:alert(1)", "links": ["data:text/html,x"]}
        connection.execute(T_Source.update().filter_by(original_id="fire0").values(hostile))
        connection.execute(T_Event.update().values(title=MARKUP))


def settings_in(folder, **more):
    """The image model is an empty folder, so that none is downloaded."""
    (folder / "clip").mkdir()
    return Settings(home=folder / "home", image_model=str(folder / "clip"), timezone=ZoneInfo("Asia/Shanghai"), **more)


@pytest.fixture(scope="package")
def newsroom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    with open_home(settings_in(folder)) as home:
        fill(home, folder / "wire <b>#1?")
        yield home


@pytest.fixture
def connect():
    return lambda *served, **options: TestClient(create_app(*served), base_url="http://localhost", **options)


@pytest.fixture(scope="package")
def client(newsroom):
    return TestClient(create_app(newsroom), base_url="http://localhost")


@pytest.fixture
def ids(newsroom):
    """Each source's id and its event's, by its original id."""
    return {row["original_id"]: (row["source_id"], row["event_id"]) for row in export(newsroom, "bindings")}


def double_click(client, form, fields=None):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda _: client.post(form, data=fields), range(2))
    assert (first.status_code, second.status_code, first.url) == (200, 200, second.url)
    return second
