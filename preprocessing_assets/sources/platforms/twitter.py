"""Tweets from the v1.1 and v2 APIs, twarc, snscrape and exporters of tables."""

import re
from typing import Any

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.plain import add_shared, map_plain
from preprocessing_assets.sources.fields.ids import id_text, is_row_number
from preprocessing_assets.sources.fields.names import Record, dig, name_of, paths_in, records_in, text_of
from preprocessing_assets.sources.platforms.twitter_web import as_v1, is_placeholder, is_web_tweet, web_tweets_in
from preprocessing_assets.sources.records import Relation

_EMBEDDED: dict[str, Relation] = {
    **dict.fromkeys(("retweeted_status", "retweetedTweet", "retweeted_tweet", "retweet"), "retweet"),
    **dict.fromkeys(("quoted_status", "quotedTweet", "quoted_tweet", "quote", "quote_url"), "quote"),
}
_REFERENCED: dict[str, Relation] = {
    "retweeted": "retweet",
    "replied_to": "reply",
    "quoted": "quote",
    "reposted": "retweet",
}
_SHARING: tuple[Relation, ...] = ("retweet", "quote")
_EDIT_HISTORIES = (
    ["edit_history_tweet_ids"],
    ["edit_history_post_ids"],
    ["edit_history", "initial_tweet_id"],
    ["edit_history", "edit_tweet_ids"],
    ["edit_info", "edit", "initialTweetId"],
    ["edit_info", "initial", "editTweetIds"],
)
_EDIT_KEYS = frozenset(path[0] for path in _EDIT_HISTORIES)
_STRUCTURE = {*_EMBEDDED, "referenced_tweets", "entities", "extended_entities", "extended_tweet", "note_tweet", "user"}
_STRUCTURE |= {"author", "tcooutlinks", "links", "referenced_posts", "note_post", "article", *_EDIT_KEYS}
_STATUS_URL = re.compile(r"(?:twitter|x)\.com/[\w/]+?/status(?:es)?/(\d+)")
_HANDLE = re.compile(r"@?(\w{1,15})", re.A)


def tweets_in(value: Record) -> list[Record]:
    _flatten_page(value)
    return web_tweets_in(value)


def _flatten_page(page: Record) -> None:
    """Put what a v2 page keeps under `includes` into its tweets, as twarc's flattened form has it."""
    if not isinstance(includes := page.get("includes"), dict):
        return
    users, tweets, posts, media = (
        {id_text(item.get(key)): item for item in records_in(includes.get(kind))}
        for kind, key in (("users", "id"), ("tweets", "id"), ("posts", "id"), ("media", "media_key"))
    )
    tweets |= posts
    data = page.get("data")
    for tweet in (*records_in(data if isinstance(data, list) else [data]), *tweets.values()):
        tweet.setdefault("author", users.get(id_text(tweet.get("author_id"))))
        if isinstance(keys := dig(tweet, "attachments", "media_keys"), list):
            tweet["media"] = [media.get(id_text(key)) for key in keys]
        for reference in records_in(tweet.get("referenced_tweets") or tweet.get("referenced_posts")):
            reference["included"] = tweets.get(id_text(reference.get("id")))


def map_tweet(tweet: Record, depth: int = 0) -> Draft:
    if "legacy" in tweet and is_web_tweet(tweet):
        tweet = as_v1(tweet)
    if is_placeholder(tweet):
        return Draft(tweet, problem="a timeline's cursor or the notice of a deleted post, not a record")
    draft = map_plain(tweet)
    draft.comments, draft.lead = [], ""  # a description is that of the author
    if draft.url and not id_text(draft.id) and (status := _STATUS_URL.search(draft.url)):
        draft.former_id, draft.id = draft.id, status[1]
    if isinstance(draft.parent, str):
        draft.parent = _status_id(draft.parent) or draft.parent
    if "author.username" in tweet and "conversation_id" in tweet and "\n" not in draft.text:
        draft.text = draft.text.replace("\\n", "\n")  # twarc-csv escapes line breaks
    if shared := tweet.get("retweet_text") or tweet.get("quoted_text"):  # rtweet's columns
        add_shared(draft, Draft({}, text=text_of(shared)), draft.relation)
    if sharing := tweet.get("retweet_or_quote_id"):  # Social Feed Manager's columns
        draft.parent, draft.relation = sharing, "quote" if tweet.get("tweet_type") == "quote" else "retweet"
    if not draft.author and "handle" in tweet:
        draft.author = name_of(tweet["handle"])
    if draft.author and not draft.url:
        draft.url = _status_url(draft, tweet)
    if _STRUCTURE.isdisjoint(tweet):
        return draft
    note = tweet.get("note_tweet") or tweet.get("note_post")
    draft.text = text_of(dig(note, "text") or dig(tweet, "extended_tweet", "full_text")) or draft.text
    if isinstance(article := tweet.get("article"), dict):
        draft.text = text_of([draft.text, article.get("title"), article.get("plain_text")])
    draft.author = draft.author or id_text(tweet.get("author_id"))
    _add_entities(draft, tweet, note)
    if not _EDIT_KEYS.isdisjoint(tweet):
        _join_edits(draft, tweet)
    if depth < 2:  # far enough for a retweet of a quote
        _add_references(draft, tweet, depth)
    return draft


def _add_entities(draft: Draft, tweet: Record, note: Any) -> None:
    whole = tweet.get("extended_tweet") or tweet
    media = records_in(dig(whole, "extended_entities", "media") or dig(whole, "entities", "media"))
    draft.media += paths_in(media)
    # Drop links to the tweet's own picture or full text: they add nothing.
    targets = {text_of(item.get("url")): "" for item in media}
    if isinstance(listed := dig(whole, "entities", "urls"), list):  # twarc-csv keeps only what the links stand for
        draft.links += (url for url in listed if isinstance(url, str) and "://" in url)
    urls = records_in(listed) + records_in(dig(note, "entities", "urls"))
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
    others = {relation: tweet[key] for key, relation in _EMBEDDED.items() if tweet.get(key)}
    references = tweet.get("referenced_tweets") or tweet.get("referenced_posts")
    if isinstance(references, dict):  # twarc-csv has a column for each type
        references = [{"type": kind, "id": dig(reference, "id")} for kind, reference in references.items()]
    for reference in records_in(references):
        if kind := _REFERENCED.get(text_of(reference.get("type"))):
            others[kind] = included if isinstance(included := reference.get("included"), dict) else reference
    if "reply" in others:
        draft.parent, draft.relation = others["reply"].get("id"), "reply"
    for relation in filter(others.__contains__, _SHARING):
        if not isinstance(other := others[relation], dict):  # exporters may give just its id, its URL or a count
            other = {"id": number} if _is_status_id(number := _status_id(other)) else {}
        if other:
            shared = map_tweet(other, depth + 1)
            add_shared(draft, shared, relation)
            if (
                relation == "retweet"
                and any(draft.shared)
                and (draft.text.startswith("RT @") or draft.text == shared.text)
            ):
                draft.text = ""  # a retweet's own text is a truncated copy
            return


def _status_url(draft: Draft, tweet: Record) -> str:
    """Outside an API's own shape, a short id is a row's number. A URL made of it would join unrelated records."""
    number, handle = id_text(draft.id), _HANDLE.fullmatch(draft.author)
    is_from_api = isinstance(tweet.get("user") or tweet.get("author"), dict)
    is_own = _is_status_id(number) or (is_from_api and number.isdecimal())
    return f"https://twitter.com/{handle[1]}/status/{number}" if handle and is_own else ""


def _is_status_id(name: str) -> bool:
    return name.isdecimal() and not is_row_number(name)


def _status_id(value: Any) -> str:
    return status[1] if (status := _STATUS_URL.search(name := id_text(value))) else name


def _join_edits(draft: Draft, tweet: Record) -> None:
    """Each edit has an id of its own. The first names the source, and the edit's time makes it the later version."""
    for path in _EDIT_HISTORIES:
        if history := dig(tweet, *path):
            ids = map(id_text, history if isinstance(history, list) else [history])
            first = min(ids, key=lambda name: (not name.isdecimal(), len(name), name))
            if first.isdecimal() and first != (own := id_text(draft.id)):
                draft.former_id, draft.id, draft.edited = own or None, first, draft.edited or draft.times
            return
