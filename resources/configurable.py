"""The resources that assets ask Dagster for. Each hands back a plain object, which connects or loads at first use."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
from pydantic import Field

from resources.archive import Archive
from resources.home import choose_image_model, open_database
from resources.milvus.vectors import Vectors
from resources.models.image import ImageModel
from resources.models.text import TextModel
from resources.mysql.database import Database
from resources.settings import Settings, load_settings

SENT_SETTINGS: dict[str, Any] = {}  # on a worker, those that the home's side sent with the step


class SettingsResource(dg.ConfigurableResource[Settings]):
    """The home's config.yaml and the EVENTALIGN_* variables. They hold passwords, so Dagster is given only the home."""

    home: str | None = Field(default=None, description="The home's folder. By default it is EVENTALIGN_HOME.")

    def create_resource(self, context: dg.InitResourceContext) -> Settings:
        own = load_settings(Path(self.home) if self.home else None)
        return Settings(**dict(own) | SENT_SETTINGS) if SENT_SETTINGS else own


class MySQLResource(dg.ConfigurableResource[Database]):
    """The database of the setting database_url, else SQLite in the home."""

    settings: dg.ResourceDependency[Settings]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[Database]:
        with closing(open_database(self.settings)) as db:
            yield db


class MilvusResource(dg.ConfigurableResource[Vectors]):
    """The server of the setting milvus_uri, else Milvus Lite in the home. SQL knows the names of its collections."""

    settings: dg.ResourceDependency[Settings]
    mysql: dg.ResourceDependency[Database]

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Generator[Vectors]:
        with closing(Vectors(self.settings, self.mysql)) as vectors:
            yield vectors


class ArchiveResource(dg.ConfigurableResource[Archive]):
    """The folder or bucket of the setting archive_url."""

    settings: dg.ResourceDependency[Settings]

    def create_resource(self, context: dg.InitResourceContext) -> Archive:
        return Archive(self.settings.archive_url)


class TextModelResource(dg.ConfigurableResource[TextModel]):
    """The model of the setting text_model."""

    settings: dg.ResourceDependency[Settings]

    def create_resource(self, context: dg.InitResourceContext) -> TextModel:
        return TextModel(self.settings.text_model)


class ImageModelResource(dg.ConfigurableResource[ImageModel]):
    """The model of the setting image_model, else the one that made the home's picture vectors, else the default."""

    settings: dg.ResourceDependency[Settings]
    mysql: dg.ResourceDependency[Database]

    def create_resource(self, context: dg.InitResourceContext) -> ImageModel:
        return choose_image_model(self.mysql, self.settings)


def build_resources() -> dict[str, dg.ConfigurableResource]:
    settings = SettingsResource()
    mysql = MySQLResource(settings=settings)
    return {
        "settings": settings,
        "mysql": mysql,
        "milvus": MilvusResource(settings=settings, mysql=mysql),
        "archive": ArchiveResource(settings=settings),
        "text_model": TextModelResource(settings=settings),
        "image_model": ImageModelResource(settings=settings, mysql=mysql),
    }
