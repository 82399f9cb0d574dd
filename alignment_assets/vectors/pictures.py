"""The stills of a batch's images and videos: their perceptual hashes and CLIP vectors."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.pictures import decode_hashes, decode_stills
from resources.archive import Archive
from resources.errors import UnavailableError, UserError
from resources.milvus.vectors import Vectors
from resources.models.image import ImageModel
from resources.mysql.database import Database, Row, chunks, insert
from resources.mysql.schema import T_Media, T_Picture, T_Source, T_Stale_Vector
from resources.progress import progress
from resources.settings import Settings
from resources.workers import in_order, run

if TYPE_CHECKING:
    from PIL.Image import Image

SPACE = "pictures"
BLOCK = 128  # files or stills that are committed together
MAX_ASPECT = 16  # a longer strip is cropped before CLIP sees it

log = logging.getLogger(__name__)


def represent_pictures(
    db: Database, archive: Archive, vectors: Vectors, image_model: ImageModel, settings: Settings, batch: str
) -> int:
    """Open the batch's unopened media, give a vector to each still that lacks one, and return how many still wait."""
    unopened = sa.select(T_Media).where(~T_Media.c.opened, T_Media.c.source_id.in_(batches.delivered(batch)))
    if media := db.all(unopened.order_by(T_Media.c.source_id, T_Media.c.position)):
        _store_hashes(db, archive, settings, media)
    waiting = sa.select(*T_Picture.c["id", "source_id", "path", "frame"]).order_by(T_Picture.c.id)
    waiting = waiting.where(T_Picture.c.vector.is_(None), T_Picture.c.source_id.in_(batches.delivered(batch)))
    if pictures := db.all(waiting):
        _embed(db, archive, vectors, image_model, settings, pictures)
    return len(pictures and db.all(waiting))


def is_opened(db: Database, batch: str) -> bool:
    """Whether the batch's pictures have their hashes. Alignment needs no more, so it does not wait for the model."""
    unopened = sa.select(T_Media).join(T_Source, T_Source.c.source_id == T_Media.c.source_id).where(~T_Media.c.opened)
    return not db.all(unopened.where(T_Source.c.batch == batch).limit(1))


def _store_hashes(db: Database, archive: Archive, settings: Settings, media: Sequence[Row]) -> None:
    decoded = progress(chunks(_decode(archive, settings, media, decode_hashes), BLOCK), "Opening pictures", len(media))
    for block in decoded:
        with db.write() as connection:
            for row, hashes in block:
                # Another batch may have opened or replaced the row meanwhile.
                same = T_Media.update().filter_by(**row._asdict())
                if not connection.execute(same.values(opened=True)).rowcount:
                    continue
                if isinstance(hashes, UserError):
                    _warn(connection, row, hashes)
                    continue
                still = {"source_id": row.source_id, "path": row.path}
                insert(connection, T_Picture, (still | {"frame": n, "phash": h} for n, h in enumerate(hashes) if h))


def _embed(
    db: Database,
    archive: Archive,
    vectors: Vectors,
    image_model: ImageModel,
    settings: Settings,
    pictures: Sequence[Row],
) -> None:
    try:
        encode = image_model.encoder()
    except UnavailableError as error:
        log.warning("%s Pictures wait for a backfill.", error)
        return
    for block in progress(chunks(_stills(archive, settings, pictures), BLOCK), "Embedding pictures", len(pictures)):
        rows = [row for row, _ in block]
        stills = {(row.path, row.frame): still for row, still in block}  # many sources may share one
        encoded = dict(zip(stills, encode(list(stills.values())), strict=True))
        halves = np.array([encoded[row.path, row.frame] for row in rows], np.float16)
        source_ids = [row.source_id for row in rows]
        # Write to Milvus first. After a crash in between, SQL still lists the pictures as waiting.
        vectors.upsert(SPACE, image_model.name, [row.id for row in rows], source_ids, halves.astype(np.float32))
        with db.write() as connection:
            for row, vector in zip(rows, halves, strict=True):
                same = T_Picture.update().filter_by(id=row.id)
                if not connection.execute(same.values(vector=vector.tobytes())).rowcount:  # replaced meanwhile
                    connection.execute(T_Stale_Vector.delete().filter_by(space=SPACE, id=row.id))
                    connection.execute(T_Stale_Vector.insert().values(space=SPACE, id=row.id))


def _stills(archive: Archive, settings: Settings, pictures: Sequence[Row]) -> Iterator[tuple[Row, Image]]:
    for row, stills in _decode(archive, settings, pictures, decode_stills):
        if isinstance(stills, UserError):
            log.warning("%s was opened before, but now %s. It waits for a backfill.", row.path, stills)
        else:
            yield row, _crop_strip(stills[row.frame])


def _crop_strip(still: Image) -> Image:
    """CLIP enlarges a whole picture before it keeps the middle square, which for a thin strip takes gigabytes."""
    left, top = (max(0, side - MAX_ASPECT * min(still.size)) // 2 for side in still.size)
    return still.crop((left, top, still.width - left, still.height - top))


def _decode[Decoded](
    archive: Archive, settings: Settings, rows: Sequence[Row], decoder: Callable[[Path], Decoded]
) -> Iterator[tuple[Row, Decoded | UserError]]:
    """Each row with what its file gives, or why it gives nothing. A file that many rows share is decoded once."""
    by_path = defaultdict(list)
    for row in rows:
        by_path[row.path].append(row)

    def decode(path: str) -> Decoded | UserError:
        folder, _, file = path.rpartition("/")
        if not archive.exists(path):
            raise UserError(f"The archive has lost {path}. Run `eventalign audit`.")
        with archive.checkout(folder, [file]) as root:
            try:
                return run(settings.parse_seconds, decoder, root / file)
            except UserError as error:
                return error

    for sharing, decoded in zip(by_path.values(), in_order(decode, by_path), strict=True):
        yield from ((row, decoded) for row in sharing)


def _warn(connection: sa.Connection, media: Row, cause: UserError) -> None:
    warning = storable(f"{PurePosixPath(media.path).name} cannot be used: {cause}")
    earlier = connection.scalar(sa.select(T_Source.c.warning).filter_by(source_id=media.source_id))
    if warning not in (earlier or ""):  # a source with no text got this warning when it was read
        source = T_Source.update().filter_by(source_id=media.source_id)
        connection.execute(source.values(warning=f"{earlier}; {warning}" if earlier else warning))
