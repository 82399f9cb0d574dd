"""Turn a mapper's draft into a source: its id, clean text, times in UTC, links and media."""

import posixpath
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from hashlib import blake2b
from typing import Any, Literal

from preprocessing_assets.sources.cleaning import clean, clean_post, find_urls, storable
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.fields.ids import host_of, id_text, is_rounded, parent_text
from preprocessing_assets.sources.fields.times import AmbiguousDate, UnreadableTime, in_order, read_time
from preprocessing_assets.sources.platforms.facebook import object_id
from preprocessing_assets.sources.platforms.wechat import article_name
from preprocessing_assets.sources.records import ID_LENGTH, Media, Reject, Source, make_source_id
from resources.settings import FieldName
from resources.source_types import SourceType

_IDS_PER_SITE = ("wechat", "news", "website", "wiki")
type TimeField = Literal["times", "edited"]
_MAX_WARNINGS = 20
_shortened = reprlib.Repr()
_shortened.maxstring = 120


@dataclass(slots=True, frozen=True)
class Origin:
    """The file that records come from, and what they may refer to."""

    file: str
    source_type: SourceType
    folder: str
    zone: tzinfo
    fields: Mapping[FieldName, list[str]]
    parse_seconds: float
    find_media: Callable[[str], str | None]  # path in the batch -> the file there
    find_parent: Callable[[str, str], str | None]  # id or URL, and the host of the record that names it -> source id
    day_is_first: Callable[[TimeField], bool | None]  # what the file's other dates in that field say


def identify(draft: Draft, origin: Origin) -> tuple[str, str]:
    """The source id and the original id: the record's own, else its URL, else a digest of its content."""
    # A comment's URL is often that of its article.
    is_comment = origin.source_type in _IDS_PER_SITE and (draft.parent is not None or draft.thread is not None)
    name = id_text(draft.id) or ("" if is_comment else storable(draft.url))
    if not name:
        times = [time for time in draft.times[:1] if isinstance(time, (str, int))]
        content = (draft.title, draft.lead, draft.text, draft.shared, draft.author, times, draft.media, draft.links)
        parent = id_text(draft.parent) or id_text(draft.thread)
        name = blake2b(ascii((content, parent)).encode(), digest_size=ID_LENGTH // 2).hexdigest()
    if origin.source_type not in _IDS_PER_SITE:
        return _platform_id(origin.source_type, draft.scope, name), name
    if origin.source_type == "wechat" and not is_comment and (article := article_name(draft.url)):
        return make_source_id(origin.source_type, article), id_text(draft.id) or article
    # Comments are numbered apart from articles, and often from 1 under each.
    thread = [id_text(draft.thread)] if draft.thread is not None else []
    return make_source_id(origin.source_type, _scope(draft, origin), *thread, name), name


def make_source(draft: Draft, origin: Origin, line: int | None, nested_in: str | None = None) -> Source | Reject:
    """`nested_in` is the source id of the record that this comment is nested in."""
    if draft.problem:
        return Reject(origin.file, line, draft.problem)
    cleaner = clean if origin.source_type in _IDS_PER_SITE else clean_post
    title = " ".join(cleaner(draft.title).split()) if draft.title else ""
    topic, own_length = _topic(title, draft, cleaner)
    source_id, original_id = identify(draft, origin)
    source = Source(source_id, origin.source_type, original_id, origin.file, line, topic, own_length, title or None)
    source.url, source.details = storable(draft.url) or None, draft.details
    if draft.former_id is not None:
        source.former_id = identify(replace(draft, id=draft.former_id), origin)[0]
    elif draft.scope and not draft.url and origin.source_type in _IDS_PER_SITE:  # it once counted within its folder
        source.former_id = identify(replace(draft, scope=""), origin)[0]
    if draft.author:
        # Bylines come with markup and profile links, but the underscores of a handle are not Markdown.
        source.author = " ".join((clean if "/" in draft.author else storable)(draft.author).split()).rstrip(",") or None
    if draft.times:
        source.published_at = _time(draft.times, "times", origin, source)
    if draft.edited:
        source.edited_at = _time(draft.edited, "edited", origin, source)
    if draft.parent is not None or draft.thread is not None:
        parent = _parent_id(draft, origin, nested_in)
        if parent and parent != source.source_id:
            source.parent_source_id, source.relation = parent, draft.relation
    _add_links_and_media(source, draft, origin)
    for value in (draft.id, draft.parent):
        if value is not None and is_rounded(value):
            _warn(source, f"the id {value} has lost digits to rounding and is not used")
    if "\ufffd" in topic:
        if (bad := topic.count("\ufffd")) > 8 and bad * 2 > len(topic):
            return Reject(origin.file, line, "the text is garbled: its encoding differs from that of the file")
        _warn(source, "some bytes of the text are not valid in the file's encoding")
    if not (topic or source.media or source.links or source.parent_source_id):
        return Reject(origin.file, line, _why_empty(draft, source))
    return source


def _platform_id(source_type: SourceType, scope: str, name: str) -> str:
    name = object_id(name) if source_type == "facebook" else name
    return make_source_id(source_type, scope, name) if scope else make_source_id(source_type, name)


def _scope(draft: Draft, origin: Origin) -> str:
    url = draft.site or draft.url
    return (url and host_of(url)) or draft.scope or origin.folder.lower()


def _parent_id(draft: Draft, origin: Origin, nested_in: str | None) -> str | None:
    parent, thread = parent_text(draft.parent), id_text(draft.thread)
    if thread and parent == id_text(draft.id):  # Weibo makes a first-level comment its own root
        parent = ""
    if nested_in and parent in ("", thread):
        return nested_in
    if not (name := parent or thread):
        return None
    if origin.source_type not in _IDS_PER_SITE:
        return _platform_id(origin.source_type, draft.parent_scope or draft.scope, name)
    if thread and name != thread:
        return make_source_id(origin.source_type, _scope(draft, origin), thread, name)
    found = origin.find_parent(name, host_of(draft.url))
    return found or make_source_id(origin.source_type, host_of(name) or _scope(draft, origin), name)


def _topic(title: str, draft: Draft, cleaner: Callable[[str], str]) -> tuple[str, int | None]:
    """Title, lead, body and shared text, with nothing said twice, and where the shared text starts."""
    own = (draft.cleaner or cleaner)(draft.text)
    if draft.lead and (lead := cleaner(draft.lead)) and lead != title:
        body = own.removeprefix(f"{title}\n").lstrip()
        if len(lead) > len(body) and lead.startswith(body.rstrip(".… ")):
            own = lead
        elif lead[:80].rstrip(".… ") not in own or len(lead) > len(own):
            own = f"{lead}\n\n{body}"
    if title and not (own == title or own.startswith(f"{title}\n")):
        own = f"{title}\n\n{own}".rstrip()
    if not draft.shared:
        return own, None
    shared = "\n\n".join(text for text in dict.fromkeys(map(cleaner, draft.shared)) if text and text != own)
    if not shared:
        return own, None
    return (f"{own}\n\n{shared}", len(own) + 2) if own else (shared, 0)


def _time(values: list[Any], field: TimeField, origin: Origin, source: Source) -> datetime | None:
    """The first of the values that can be read."""
    problems = []
    for value in values:
        try:
            return _read_in_order(value, field, origin)
        except UnreadableTime as problem:
            problems.append(f"the time {_shortened.repr(value)} {problem}")
    _warn(source, problems[0])
    return None


def _read_in_order(value: Any, field: TimeField, origin: Origin) -> datetime:
    try:
        return read_time(value, origin.zone)
    except AmbiguousDate:
        if (day_first := origin.day_is_first(field)) is None:
            raise
        return read_time(in_order(str(value), day_first=day_first), origin.zone)


def _add_links_and_media(source: Source, draft: Draft, origin: Origin) -> None:
    links = [url for text in (draft.text, *draft.shared) for url in find_urls(text) if url not in draft.short_links]
    links += draft.links
    files = {}
    for path in draft.media:
        if path.startswith(("http://", "https://", "//")):
            links.append(path)
        elif file := _media_file(path.replace("\\", "/"), origin):
            files[file] = Media(file)
        elif "." in path[-6:] or "/" in path:  # `media` can also be the name of an outlet
            _warn(source, f"{_shortened.repr(path)} is not an image or video in the batch")
    if files:
        source.media = list(files.values())
    if links:
        source.links = [link for link in dict.fromkeys(map(storable, links)) if link != source.url]


def _media_file(path: str, origin: Origin) -> str | None:
    """Look beside the record's file, then in each folder above it. Only files listed in the batch can be found."""
    folder = origin.file
    while folder:
        folder = posixpath.dirname(folder)
        if file := origin.find_media(posixpath.normpath(posixpath.join(folder, path))):
            return file
    return None


def _why_empty(draft: Draft, source: Source) -> str:
    fields = f" (its fields: {_shortened.repr(', '.join(draft.record))})" if draft.record else ""
    return "; ".join([f"no text, media, link or parent{fields}", *source.warnings])


def _warn(source: Source, warning: str) -> None:
    if len(source.warnings) < _MAX_WARNINGS and warning not in source.warnings:
        source.warnings.append(warning)
