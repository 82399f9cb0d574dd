"""Images and videos as sources, and the text that a source gets from its pictures."""

from hashlib import file_digest
from pathlib import Path
from typing import TYPE_CHECKING

from preprocessing_assets.sources.cleaning import clean, clean_plain
from preprocessing_assets.sources.pictures.caption import caption
from preprocessing_assets.sources.records import Media, Reject, Source, make_source_id
from resources.errors import UnavailableError, UserError
from resources.settings import Settings
from resources.source_types import SourceType
from resources.workers import run

if TYPE_CHECKING:
    from PIL.Image import Image

MEDIA_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jfif", ".png", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif"}
    | {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".mpg", ".mpeg", ".wmv"}
)
MAX_DESCRIBED = 9  # pictures of one source; the most that a Weibo post shows at once
_CLIP_SIDE = 512


def read_media(root: Path, file: str, settings: Settings) -> Source | Reject:
    """An image or video that no record refers to."""
    try:
        seen = run(settings.parse_seconds, _ocr_stills, root.absolute() / file)
    except UserError as error:
        return Reject(file, None, f"the file cannot be used: {error}")
    source = file_source("media", root, file)
    source.media = [Media(file)]
    _set_text(source, seen, settings)
    return source


def add_picture_text(root: Path, source: Source, settings: Settings) -> None:
    """Give a source with no text the text of its pictures. What fails becomes a warning."""
    if source.tweet_topic:
        return
    seen: list[tuple[str, bytes]] = []
    for media in source.media[:MAX_DESCRIBED]:
        try:
            seen += run(settings.parse_seconds, _ocr_stills, media.data or root.absolute() / media.file)
        except UserError as error:
            source.warnings.append(f"{media.file} cannot be used: {error}")
    _set_text(source, seen, settings)


def file_source(source_type: SourceType, root: Path, file: str) -> Source:
    """Identify a whole file by its content: unrelated files share names, and one file may have many."""
    with (root / file).open("rb") as stream:
        source_id = make_source_id(source_type, file_digest(stream, "sha256").hexdigest())
    return Source(source_id, source_type, file, file, None, "")


def decode_stills(path: Path) -> list[Image]:
    """A file's stills, at a size that is enough for CLIP. For a worker."""
    from preprocessing_assets.sources.pictures.stills import read_stills

    return read_stills(path, _CLIP_SIDE)


def decode_hashes(path: Path) -> list[str | None]:
    """The perceptual hash of each of those stills. For a worker."""
    from preprocessing_assets.sources.pictures.hashing import perceptual_hash

    return [perceptual_hash(still) for still in decode_stills(path)]


def _ocr_stills(media: Path | bytes) -> list[tuple[str, bytes]]:
    """The text in each still, and the still as a JPEG."""
    from preprocessing_assets.sources.pictures import ocr, stills

    return [(ocr.read_text(still), stills.as_jpeg(still)) for still in stills.read_stills(media, ocr.SIDE)]


def _set_text(source: Source, seen: list[tuple[str, bytes]], settings: Settings) -> None:
    texts = [clean_plain(text) for text, _ in seen]
    if settings.caption_url:
        try:
            for _, jpeg in seen[:MAX_DESCRIBED]:
                texts.append(clean(caption(jpeg, settings.caption_url, settings)))
        except UnavailableError as error:
            source.warnings.append(f"a picture has no caption: {error}")
    # A channel's name or a headline stays on screen through many frames.
    lines = dict.fromkeys(line for text in texts for line in text.split("\n") if line)
    source.tweet_topic = "\n".join(lines)
    source.own_length = None
