"""A home: its settings and the stores that they name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from resources.archive import Archive
from resources.files import write_atomically
from resources.milvus.vectors import Vectors
from resources.mysql.database import Database, parse_url
from resources.settings import Settings, load_settings


@dataclass(frozen=True)
class Home:
    settings: Settings
    db: Database
    vectors: Vectors

    @cached_property
    def archive(self) -> Archive:
        return Archive(self.settings.archive_url)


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
        yield Home(settings, db, vectors)
