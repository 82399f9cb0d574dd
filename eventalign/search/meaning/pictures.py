"""The pictures that are nearest to a query's words."""

import numpy as np
import sqlalchemy as sa

from alignment_assets.vectors.pictures import SPACE
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.models.image import query_encoder
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Media, T_Picture, T_Source

Picture = T_Picture.c
_LISTED = sa.select(Picture.id, T_Source.c.number).join(T_Source, T_Source.c.source_id == Picture.source_id)


def count_waiting_pictures(db: Database) -> int:
    """The stills that have no vector, and the files that are not yet opened."""
    count = sa.select(sa.func.count())
    return db.scalar(count.where(Picture.vector.is_(None))) + db.scalar(count.where(~T_Media.c.opened))


def nearest_pictures(home: Home, texts: list[str], among: set[int] | None, limit: int) -> list[tuple[float, int, int]]:
    """The pictures of the sources `among` that are nearest to any of the texts: cosine, source's number and own id."""
    model, query_model = home.image_model.name, home.settings.image_query_model
    stored = home.db.scalar(sa.select(Picture.vector).where(Picture.vector.is_not(None)).limit(1))
    if not stored and count_waiting_pictures(home.db):
        raise UnavailableError(f"The pictures still wait for the image model {model}. A backfill completes them.")
    if not stored or not texts:
        return []
    vectors = query_encoder(model, query_model)(texts)
    if query_model and vectors.shape[1] != len(np.frombuffer(stored, np.float16)):
        raise UserError(f"The image_query_model {query_model} was not made for the model of the stored pictures.")
    with home.db.read() as connection:
        ids = None if among is None else [row.id for row in rows_in(connection, _LISTED, T_Source.c.number, among)]
    cosines: dict[int, float] = {}
    for vector in vectors:
        for picture, cosine in home.vectors.search(SPACE, model, vector, limit, ids):
            cosines[picture] = max(cosines.get(picture, 0), min(cosine, 1))
    with home.db.read() as connection:
        rows = rows_in(connection, _LISTED, Picture.id, cosines)
    return sorted(((cosines[row.id], row.number, row.id) for row in rows), key=lambda hit: (-hit[0], hit[2]))[:limit]
