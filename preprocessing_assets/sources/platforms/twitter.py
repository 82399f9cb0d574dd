"""Tweets from the v1.1 and v2 APIs, twarc and snscrape."""

import re
from typing import Any

from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, paths_in, records_in, text_of
from preprocessing_assets.sources.platforms.draft import Draft
from preprocessing_assets.sources.platforms.plain import map_plain
from preprocessing_assets.sources.records import Relation

_EMBEDDED: dict[str, Relation] = {
    **dict.fromkeys(("retweeted_status", "retweetedTweet", "retweeted_tweet"), "retweet"),
    **dict.fromkeys(("quoted_status", "quotedTweet", "quoted_tweet"), "quote"),
}
_REFERENCED: dict[str, Relation] = {"retweeted": "retweet", "replied_to": "reply", "quoted": "quote"}
_STRUCTURE = {*_EMBEDDED, "referenced_tweets", "entities", "extended_entities", "extended_tweet", "note_tweet", "user"}
_STRUCTURE |= {"author", "tcooutlinks", "links"}
_STATUS_URL = re.compile(r"(?:twitter|x)\.com/[\w/]+?/status(?:es)?/(\d+)")
_HANDLE = re.compile(r"\w{1,15}", re.A)


def flatten_page(page: Any) -> None:
    """Put what a v2 page keeps under `includes` into its tweets, as twarc's flattened form has it."""
    if not isinstance(page, dict) or not isinstance(includes := page.get("includes"), dict):
        return
    users, tweets, media = (
        {id_text(item.get(key)): item for item in records_in(includes.get(kind))}
        for kind, key in (("users", "id"), ("tweets", "id"), ("media", "media_key"))
    )
    data = page.get("data")
    for tweet in (*records_in(data if isinstance(data, list) else [data]), *tweets.values()):
        tweet.setdefault("author", users.get(id_text(tweet.get("author_id"))))
        if isinstance(keys := dig(tweet, "attachments", "media_keys"), list):
            tweet["media"] = [media.get(id_text(key)) for key in keys]
        for reference in records_in(tweet.get("referenced_tweets")):
            reference["included"] = tweets.get(id_text(reference.get("id")))


def map_tweet(tweet: Record, depth: int = 0) -> Draft:
    draft = map_plain(tweet)
    draft.comments, draft.lead = [], ""  # a description is that of the author
    if draft.id is None and (status := _STATUS_URL.search(draft.url)):
        draft.id = status[1]
    if _STRUCTURE.isdisjoint(tweet):
        return draft
    draft.text = text_of(dig(tweet, "extended_tweet", "full_text") or dig(tweet, "note_tweet", "text")) or draft.text
    if not draft.url and _HANDLE.fullmatch(draft.author) and (number := id_text(draft.id)).isdigit():
        draft.url = f"https://twitter.com/{draft.author}/status/{number}"
    draft.author = draft.author or id_text(tweet.get("author_id"))
    _add_entities(draft, tweet)
    if depth < 2:  # far enough for a retweet of a quote
        _add_references(draft, tweet, depth)
    return draft


def _add_entities(draft: Draft, tweet: Record) -> None:
    whole = tweet.get("extended_tweet") or tweet
    media = records_in(dig(whole, "extended_entities", "media") or dig(whole, "entities", "media"))
    draft.media += paths_in(media)
    # Drop links to the tweet's own picture or full text: they add nothing.
    targets = {text_of(item.get("url")): "" for item in media}
    urls = records_in(dig(whole, "entities", "urls")) + records_in(dig(tweet, "note_tweet", "entities", "urls"))
    for url in urls:
        target = text_of(url.get("unwound_url") or dig(url, "unwound", "url") or url.get("expanded_url"))
        if target:
            is_own = (status := _STATUS_URL.search(target)) and status[1] == id_text(draft.id)
            targets[text_of(url.get("url"))] = "" if is_own else target
    targets |= zip(paths_in(tweet.get("tcooutlinks")), paths_in(tweet.get("outlinks")), strict=False)
    targets |= {text_of(link.get("tcourl")): text_of(link.get("url")) for link in records_in(tweet.get("links"))}
    draft.short_links = targets
    draft.links += filter(None, targets.values())


def _add_references(draft: Draft, tweet: Record, depth: int) -> None:
    others = {relation: tweet[key] for key, relation in _EMBEDDED.items() if isinstance(tweet.get(key), dict)}
    for reference in records_in(tweet.get("referenced_tweets")):
        if relation := _REFERENCED.get(text_of(reference.get("type"))):
            others[relation] = included if isinstance(included := reference.get("included"), dict) else reference
    if "reply" in others:
        draft.parent, draft.relation = others["reply"].get("id"), "reply"
    relation = "retweet" if "retweet" in others else "quote"
    if relation not in others:
        return
    other = map_tweet(others[relation], depth + 1)
    # A reply that also quotes belongs to its thread.
    if other.id is not None and (relation == "retweet" or draft.parent is None or draft.relation == "quote"):
        draft.parent, draft.relation = other.id, relation
    draft.shared = [other.text, *other.shared]
    if relation == "retweet" and any(draft.shared) and (draft.text.startswith("RT @") or draft.text == other.text):
        draft.text = ""  # a retweet's own text is a truncated copy
    draft.links += other.links
    draft.short_links = {**draft.short_links, **other.short_links}
    if relation == "retweet":
        draft.media += other.media
