"""Send each JSON value to its platform's mapper."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import unwrap
from preprocessing_assets.sources.drafts.non_records import why_not_a_record
from preprocessing_assets.sources.drafts.plain import apply_fields, values_at
from preprocessing_assets.sources.fields.columns import why_not_one_record
from preprocessing_assets.sources.fields.flat import unflatten
from preprocessing_assets.sources.fields.ids import true_id
from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.platforms import facebook, news, telegram, twitter, wechat, weibo, wiki, xiaohongshu
from preprocessing_assets.sources.platforms.normalise import Origin, identify
from resources.source_types import SourceType


class Platform(NamedTuple):
    map_record: Callable[[Record], Draft]
    records_in: Callable[[Record], list[Record]] | None = None  # finds them in the platform's own envelopes


PLATFORMS: dict[SourceType, Platform] = {
    "twitter": Platform(twitter.map_tweet, twitter.tweets_in),
    "facebook": Platform(facebook.map_post, facebook.posts_in),
    "weibo": Platform(weibo.map_weibo, weibo.posts_in),
    "telegram": Platform(telegram.map_message, telegram.messages_in),
    "xiaohongshu": Platform(xiaohongshu.map_note, xiaohongshu.notes_in),
    "wechat": Platform(wechat.map_wechat, wechat.articles_in),
    "news": Platform(news.map_article),
    "website": Platform(news.map_article),
    "wiki": Platform(wiki.map_wiki),
}


def map_value(value: Any, origin: Origin) -> Iterator[tuple[Draft, str | None]]:
    """A draft for each record in the value, with the source id of the record that it is nested in, if any."""
    for record in unwrap(value, partial(_is_mapped, origin), PLATFORMS[origin.source_type].records_in):
        if not isinstance(record, dict):
            yield Draft({}, problem="an empty array" if record == [] else "not a JSON object"), None
            continue
        draft = _map_record(record, origin)
        yield draft, None
        if draft.comments:
            yield from _comments(draft, origin)


def _is_mapped(origin: Origin, record: Record) -> bool:
    """Whether the record has a text or a title where the settings say."""
    if not origin.fields:
        return False
    paths = [*origin.fields.get("text", ()), *origin.fields.get("title", ())]
    return any(True for path in paths for _ in values_at(record, path))


def _map_record(record: Record, origin: Origin) -> Draft:
    draft = PLATFORMS[origin.source_type].map_record(unflatten(record))
    if origin.fields:
        apply_fields(draft, origin.fields)
    if draft.url and draft.former_id is None and (number := true_id(draft.id, draft.url)):
        draft.former_id, draft.id = draft.id, number
    if (draft.id is None or not draft.text) and not _is_mapped(origin, record) and (reason := why_not_a_record(record)):
        draft.problem = reason
    elif not isinstance(draft.id, (str, int)):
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
