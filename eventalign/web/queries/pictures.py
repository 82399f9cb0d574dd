"""Finding pictures, and making their thumbnails. Users' own bytes never reach a browser."""

import sqlalchemy as sa

from eventalign.web.responses import Model
from preprocessing_assets.sources.pictures import decode_stills
from resources.errors import UserError
from resources.home import Home
from resources.mysql.schema import T_Event_Bind, T_Picture
from resources.workers import run

Still = T_Picture.c
SHOWN = 12


class Picture(Model):
    picture_id: int
    source_id: str


def pictures_of(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> list[Picture]:
    """The most shared pictures of a source or an event, each once."""
    query = sa.select(sa.func.min(Still.id)).outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == Still.source_id)
    query = query.where(wanted).group_by(Still.phash).order_by(sa.func.count().desc(), sa.func.min(Still.id))
    ids = list(connection.scalars(query.limit(SHOWN)))
    rows = connection.execute(sa.select(Still.id.label("picture_id"), Still.source_id).where(Still.id.in_(ids)))
    return sorted(map(Picture.model_validate, rows), key=lambda picture: ids.index(picture.picture_id))


def thumbnail(home: Home, picture_id: int) -> bytes:
    """A JPEG of a quarter of a megapixel at most, decoded in a worker as during ingest."""
    from preprocessing_assets.sources.pictures.stills import as_jpeg

    for path, frame in home.db.all(sa.select(Still.path, Still.frame).where(Still.id == picture_id)):
        folder, _, file = path.rpartition("/")
        with home.archive.checkout(folder, [file]) as root:
            return as_jpeg(run(home.settings.parse_seconds, decode_stills, root / file)[frame])
    raise UserError(f"There is no picture {picture_id}.")
