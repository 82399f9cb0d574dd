"""A home: its settings and the stores that they name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sqlalchemy as sa

from resources.archive import Archive
from resources.files import write_atomically
from resources.milvus.vectors import Vectors
from resources.mysql.database import Database, parse_url
from resources.mysql.schema import T_Vector_Space
from resources.settings import Settings, load_settings

if TYPE_CHECKING:  # they import SciPy, which would slow every command by a fifth of a second
    from resources.models.image import ImageModel
    from resources.models.text import TextModel


@dataclass(frozen=True)
class Home:
    settings: Settings
    db: Database
    vectors: Vectors
    archive: Archive

    @property
    def text_model(self) -> TextModel:
        from resources.models.text import TextModel

        return TextModel(self.settings.text_model)

    @property
    def image_model(self) -> ImageModel:
        return choose_image_model(self.db, self.settings)


def choose_image_model(db: Database, settings: Settings) -> ImageModel:
    """The model in the settings, else the one that made the home's vectors: a new default must not outdate them."""
    from resources.models.image import DEFAULT_MODEL, ImageModel

    made_by = db.scalar(sa.select(T_Vector_Space.c.model).filter_by(space="pictures"))
    return ImageModel(settings.image_model or made_by or DEFAULT_MODEL)


def open_database(settings: Settings) -> Database:
    """The home's database. The home is created on first use."""
    config = settings.home / "config.yaml"
    if not config.exists():
        write_atomically(config, [f"timezone: {settings.timezone}\n".encode()])
        settings.receive_dir.mkdir(parents=True, exist_ok=True)
    if settings.database_url:
        return Database(parse_url(settings.database_url.get_secret_value()))
    return Database(sa.URL.create("sqlite", database=str(settings.home / "eventalign.db")))


@contextmanager
def open_home(settings: Settings | None = None) -> Iterator[Home]:
    settings = settings or load_settings()
    with closing(open_database(settings)) as db, closing(Vectors(settings, db)) as vectors:
        yield Home(settings, db, vectors, Archive(settings.archive_url))
