"""Read the posts in the archive that X gives its users: JSON behind one line of JavaScript."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, text_of
from preprocessing_assets.sources.fields.times import UnreadableTime, read_time
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import first_bytes, open_text
from preprocessing_assets.sources.readers.files import leads_out, other_parts_of_exports
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.json_stream import Value, json_values
from resources.errors import UserError

COMPANIONS = ("account.js", "note-tweet.js")  # the author, and the whole text of long posts
_POSTS = re.compile(rb"\s*+(?:window\.YTD\.(?:tweets?|community_tweet)\.part|Grailbird\.data\.tweets_)")
_MEDIA_FOLDERS = ("tweets_media", "tweet_media", "community_tweet_media")
_NOT_WORDS = re.compile(r"https?://\S+|^(?:@\w+ )+|\W")
_PRIVATE_MEDIA = re.compile(r"(?<![^/])(?:direct_message|deleted_tweet|twitter_circle)\w*_media/")


def private_parts(root: Path, files: list[str]) -> set[str]:
    """The parts of an archive that are never read, such as messages, contacts and deleted posts."""

    def is_private(file: str) -> bool:
        path = root / file
        if path.suffix != ".js":
            return bool(_PRIVATE_MEDIA.search(file))
        return path.name not in COMPANIONS and (leads_out(root, file) or not path.is_file() or not has_posts(path))

    return set(filter(is_private, other_parts_of_exports(files)))


def has_posts(path: Path) -> bool:
    """Messages, likes and the other parts of an archive have the same form, under other names."""
    return bool(_POSTS.match(first_bytes(path)))


def read_x_archive(path: Path, origin: Origin) -> Entries:
    folder = path.parent
    accounts, notes = (list(_companion(folder, name)) for name in COMPANIONS)
    author = dig(accounts, "account", "username")
    long_texts = defaultdict(list)
    for note in notes:
        long_texts[_second(dig(note, "noteTweet", "createdAt"))].append(text_of(dig(note, "noteTweet", "core", "text")))
    media = defaultdict(list)
    for file in sorted(file for name in _MEDIA_FOLDERS for file in (folder / name).glob("*-*")):
        media[file.name.partition("-")[0]].append(f"{file.parent.name}/{file.name}")
    line = None
    for line, value in _values(path):
        if isinstance(value, dict) and isinstance(tweet := value.get("tweet", value), dict):
            value = ({"user": {"screen_name": author}} if author else {}) | tweet
            if files := media.get(id_text(tweet.get("id_str"))):
                value["media_files"] = files
            if notes and (text := _whole_text(tweet, long_texts.get(_second(tweet.get("created_at")), []))):
                value["note_tweet"] = {"text": text}
        yield Entry(line, value)
    if line is None:
        raise UserError("the archive has no posts")


def _values(path: Path) -> Iterator[tuple[int, Value]]:
    with open_text(path) as stream:
        skipped = 0
        while (character := stream.read(1)) not in ("=", ""):
            skipped += character == "\n"
        for line, value in json_values(stream):
            if value != []:
                yield skipped + line, value


def _companion(folder: Path, name: str) -> Iterator[Record]:
    if (folder / name).is_file() and not leads_out(folder, name):
        yield from (value for _, value in _values(folder / name) if isinstance(value, dict))


def _second(time: object) -> datetime | None:
    try:
        return read_time(time, UTC).replace(microsecond=0)
    except UnreadableTime:  # the post's mapper reports it
        return None


def _whole_text(tweet: Record, notes: list[str]) -> str | None:
    """A note does not name its post. It was written in the same second, and starts with the same words."""
    start = _NOT_WORDS.sub("", html.unescape(text_of(tweet.get("full_text"))))[:30]
    return next((note for note in notes if start and _NOT_WORDS.sub("", note).startswith(start)), None)
