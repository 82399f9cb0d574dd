"""Read each document of a batch as one source."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.documents.content import Content
from preprocessing_assets.sources.documents.pdf import read_pdf
from preprocessing_assets.sources.documents.text import MAX_TEXT_BYTES, read_html, read_markdown, read_plain
from preprocessing_assets.sources.documents.word import read_word
from preprocessing_assets.sources.fields.times import UnreadableTime, read_time
from preprocessing_assets.sources.pictures import add_picture_text, file_source
from preprocessing_assets.sources.records import Media, Reject, Source
from resources.errors import UserError
from resources.settings import Settings
from resources.workers import in_order, run

MAX_BYTES = 500 << 20
_TEXT_READERS = {
    ".txt": read_plain,
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".html": read_html,
    ".htm": read_html,
}


def read_documents(root: Path, files: list[str], settings: Settings) -> Iterator[Source | Reject]:
    """One source or reject for each file, in the order given."""
    return in_order(lambda file: _read_document(root, file, settings), files)


def _read_document(root: Path, file: str, settings: Settings) -> Source | Reject:
    try:
        content = _parse((root / file).absolute(), settings.parse_seconds)
        source = file_source("document", root, file)
    except UserError as error:
        return Reject(file, None, storable(f"the document cannot be used: {error}"))
    except (FileNotFoundError, PermissionError) as error:
        return Reject(file, None, f"the document cannot be opened: {error.strerror}")
    if not content.text and not content.pictures:
        cause = "; ".join(content.warnings) or "it is empty"
        return Reject(file, None, storable(f"the document gave no text or pictures: {cause}"))
    source.tweet_topic = content.text
    source.title = storable(content.title or "").strip() or Path(file).stem
    source.author = storable(content.author or "").strip() or None
    source.url = storable(content.url or "") or None
    try:
        source.published_at = read_time(content.time, settings.zone("document")) if content.time else None
    except UnreadableTime as problem:
        content.warnings.append(f"the time {content.time!r:.50} {problem}")
    source.media = [Media(file, picture) for picture in content.pictures]
    source.details = {
        "parser": content.parser,
        "parser_reason": storable(content.reason),
        "markdown": storable(content.markdown or content.text),
        "outline": [list(entry) for entry in content.outline] or [[0, None, None]],
    }
    if day := _saved_on(content.saved or ""):
        source.details["saved_on"] = day
    if content.paper:
        source.details["paper"] = content.paper
    source.warnings = [storable(warning) for warning in content.warnings]
    add_picture_text(root, source, settings)
    return source


def _saved_on(time: str) -> str | None:
    """The day in ISO form. Programs with no clock write 1970 or 1980, or no real day at all."""
    try:
        day = date.fromisoformat(time.removeprefix("D:").replace("-", "")[:8])
    except ValueError:
        return None
    return day.isoformat() if day.year > 1990 else None


def _parse(path: Path, seconds: float) -> Content:
    suffix, size = path.suffix.lower(), path.stat().st_size
    limit = MAX_TEXT_BYTES if suffix in _TEXT_READERS else MAX_BYTES
    if not size:
        raise UserError("it is empty")
    if size > limit:
        raise UserError(f"it is larger than {limit >> 20} MB, the limit for a {suffix} file")
    if suffix == ".pdf":
        return read_pdf(path, seconds)
    return run(seconds, _TEXT_READERS.get(suffix, read_word), path)
