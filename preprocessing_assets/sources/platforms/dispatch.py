"""Send each JSON value to its platform's mapper."""

from collections.abc import Callable, Iterator
from typing import Any

from preprocessing_assets.sources.fields.columns import why_not_one_record
from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.platforms.draft import Draft
from preprocessing_assets.sources.platforms.envelopes import is_api_status, unwrap
from preprocessing_assets.sources.platforms.facebook import map_post
from preprocessing_assets.sources.platforms.news import map_article
from preprocessing_assets.sources.platforms.normalise import Origin, identify
from preprocessing_assets.sources.platforms.plain import apply_fields, map_plain, values_at
from preprocessing_assets.sources.platforms.twitter import flatten_page, map_tweet
from preprocessing_assets.sources.platforms.wiki import map_wiki
from resources.settings import SourceType

MAPPERS: dict[SourceType, Callable[[Record], Draft]] = {
    "twitter": map_tweet,
    "facebook": map_post,
    "weibo": map_plain,
    "telegram": map_plain,
    "xiaohongshu": map_plain,
    "wechat": map_article,
    "news": map_article,
    "website": map_article,
    "wiki": map_wiki,
}


def map_value(value: Any, origin: Origin) -> Iterator[tuple[Draft, str | None]]:
    """A draft for each record in the value, with the source id of the record that it is nested in, if any."""
    paths = [*origin.fields.get("text", ()), *origin.fields.get("title", ())]

    def is_mapped(record: Record) -> bool:
        return bool(paths) and any(True for path in paths for _ in values_at(record, path))

    if origin.source_type == "twitter":
        flatten_page(value)
    for record in unwrap(value, is_mapped):
        if not isinstance(record, dict):
            yield Draft({}, problem="an empty array" if record == [] else "not a JSON object"), None
            continue
        draft = _map_record(record, origin)
        yield draft, None
        if draft.comments:
            yield from _comments(draft, origin)


def _map_record(record: Record, origin: Origin) -> Draft:
    draft = MAPPERS[origin.source_type](record)
    if origin.fields:
        apply_fields(draft, origin.fields)
    if draft.id is None and is_api_status(record):
        draft.problem = "an API's status or error message, not a record"
    elif not isinstance(draft.id, str | int):
        draft.problem = why_not_one_record(record) or draft.problem
    return draft


def _comments(post: Draft, origin: Origin) -> Iterator[tuple[Draft, str]]:
    """The comments nested in a post, to any depth, each before its replies."""
    source_id, thread = identify(post, origin)
    waiting = [(record, source_id) for record in reversed(post.comments)]
    while waiting:
        record, nested_in = waiting.pop()
        comment = _map_record(record, origin)
        comment.thread, comment.site = thread if post.thread is None else post.thread, post.url
        yield comment, nested_in
        waiting += [(reply, identify(comment, origin)[0]) for reply in reversed(comment.comments)]
