"""Tweets as X's web site sends them, and as Zeeschuimer captures them, rewritten in the shape of the v1.1 API."""

from typing import Any

from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, records_in, text_of


def web_tweets_in(value: Record) -> list[Record]:
    """The tweets of a timeline, a search or a thread, however its instructions and entries nest them."""
    tweets, users = (dig(value, "globalObjects", kind) for kind in ("tweets", "users"))
    if isinstance(tweets, dict):  # the form before GraphQL
        listed = records_in(list(tweets.values()))
        return [{"user": dig(users, id_text(tweet.get("user_id_str")))} | tweet for tweet in listed]
    return find_records(value, is_web_tweet) or find_records(value, is_placeholder)[:1]


def is_placeholder(record: Record) -> bool:
    """A timeline's cursor, or the notice that stands in place of a deleted post. Both have what looks like text."""
    return "cursorType" in record or "tombstone" in record or "tombstoneInfo" in record


def is_web_tweet(record: Record) -> bool:
    """A user has `legacy` too, but no text in it."""
    return isinstance(legacy := record.get("legacy"), dict) and "full_text" in legacy


def as_v1(tweet: Record) -> Record:
    legacy: Record = tweet["legacy"]
    user = dig(tweet, "core", "user_results", "result")
    handle = dig(user, "core", "screen_name") or dig(user, "legacy", "screen_name")
    note = dig(tweet, "note_tweet", "note_tweet_results", "result")
    article = dig(tweet, "article", "article_results", "result")
    body = text_of(dig(article, "content_state", "blocks") or dig(article, "preview_text"))
    control = tweet.get("edit_control")
    return legacy | {
        "id_str": tweet.get("rest_id") or legacy.get("id_str"),
        "user": handle or tweet.get("user"),
        "author_id": legacy.get("user_id_str"),
        "note_tweet": {"text": dig(note, "text"), "entities": dig(note, "entity_set")},
        "article": {"title": dig(article, "title"), "plain_text": body},
        "edit_history": dig(control, "edit_control_initial") or control,
        "retweeted_status": _result(legacy.get("retweeted_status_result") or tweet.get("retweeted_status_result")),
        "quoted_status": _result(tweet.get("quoted_status_result")),
    }


def _result(holder: Any) -> Record | None:
    """A tweet of limited visibility lies one level deeper. One that was deleted is a notice with no `legacy`."""
    tweet = dig(holder, "result", "tweet") or dig(holder, "result")
    return tweet if isinstance(tweet, dict) and is_web_tweet(tweet) else None
