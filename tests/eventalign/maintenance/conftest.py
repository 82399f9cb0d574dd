"""A small home that has seen a bit of everything, built once and copied for each test."""

import shutil

import numpy as np
import pytest
import sqlalchemy as sa

from alignment_assets.events import corrections
from eventalign.maintenance.withdrawal import remove_batch
from preprocessing_assets.wash import iterator
from resources.home import open_home
from resources.models.image import DEFAULT_MODEL
from resources.mysql.schema import T_Picture, T_Source
from resources.settings import load_settings
from tests.driving import events_by_id, take_in, write_batch
from tests.eventalign.maintenance.records import FLOOD, OTHERS, POSTS


@pytest.fixture(scope="session")
def lived_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lived_in")
    with open_home(load_settings(folder / "home")) as home:
        take_in(home, write_batch(folder / "first", news=[*FLOOD, "{broken"], twitter=POSTS))
        iterator.take_next(home.db, home.settings)
        iterator.finish(home.db, home.settings, "done")
        iterator.take_next(home.db, home.settings)
        take_in(home, write_batch(folder / "second 批", news=[FLOOD[0], *OTHERS]))
        take_in(home, write_batch(folder / "first", news=[FLOOD[1] | {"title": "Dunmore flooded"}, "{broken"]))
        take_in(home, write_batch(folder / "gone", news=[{"id": "x", "title": "Mayor opens the Tarn bridge"}]))
        remove_batch(home, "gone")
        events = events_by_id(home)
        corrections.merge(home.db, home.text_model, [events["choir"], events["comet"]], "an analyst")
        source_id = home.db.scalar(sa.select(T_Source.c.source_id).where(T_Source.c.original_id == "1"))
        vectors = np.eye(4, dtype=np.float16)[:1]
        with home.db.write() as connection:  # as the image model would leave it
            still = {"source_id": source_id, "path": "a.png", "frame": 0, "phash": "0" * 16}
            connection.execute(T_Picture.insert().values(id=1, vector=vectors.tobytes(), **still))
        home.vectors.upsert("pictures", DEFAULT_MODEL, [1], [source_id], vectors.astype(np.float32))
    return folder / "home"


@pytest.fixture(scope="session")
def milvus_uri(tmp_path_factory):
    """A Milvus Lite that speaks as a server does, for homes to share."""
    from milvus_lite import server_manager_instance

    yield server_manager_instance.start_and_get_uri(folder := str(tmp_path_factory.mktemp("milvus") / "milvus"))
    server_manager_instance.release_server(folder)


@pytest.fixture
def home(lived_in, make_home, tmp_path):
    shutil.copytree(lived_in, tmp_path / "home")
    return make_home()
