"""Posts and comments from Facebook's Graph API."""

import re
from urllib.parse import parse_qs, unquote

from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, records_in, text_of
from preprocessing_assets.sources.platforms.draft import Draft
from preprocessing_assets.sources.platforms.plain import map_plain

_COMPOUND_ID = re.compile(r"(?:\d+_)+(\d{9,})")
_POST_URL = re.compile(r"/([^/]+)/(?:posts|permalink|videos)/(\d+)|story_fbid=(\d+)")
_REDIRECT = re.compile(r"https?://lm?\.facebook\.com/l\.php\?u=([^&]+)")
_COMMENT_KEYS = {"can_remove", "can_hide", "can_like", "user_likes"}


def object_id(graph_id: str) -> str:
    """Graph writes one object as OBJECT, POST_OBJECT or PAGE_POST_OBJECT. A short last part is not an object's id."""
    compound = _COMPOUND_ID.fullmatch(graph_id)
    return compound[1] if compound else graph_id


def map_post(post: Record) -> Draft:
    draft = map_plain(post)
    if "created_time" in post and draft.url == post.get("link"):
        draft.url = ""  # in Graph, `link` is what the post shares
    if "full_picture" in post:
        draft.media = [path for path in draft.media if path != post.get("picture")]
    if "status_type" in post and draft.relation == "reply":
        draft.relation = "quote" if draft.text else "retweet"  # a post's parent is the post that it shares
    _add_attachments(draft, post)
    _find_thread(draft, post)
    return draft


def _add_attachments(draft: Draft, post: Record) -> None:
    attachments = records_in(dig(post, "attachments", "data")) + records_in([post.get("attachment")])
    if "link" in post:
        draft.shared, draft.lead = [text_of(post.get("name")), draft.lead], ""
    for attachment in attachments:
        draft.shared += (text_of(attachment.get("title")), text_of(attachment.get("description")))
        url = text_of(attachment.get("unshimmed_url") or attachment.get("url"))
        if url and attachment.get("type") not in ("photo", "album"):
            draft.links.append(unquote(redirect[1]) if (redirect := _REDIRECT.match(url)) else url)
        draft.media = [path for path in draft.media if path != attachment.get("url")]


def _find_thread(draft: Draft, post: Record) -> None:
    """A comment names its post in its permalink, in its id or in a field."""
    own = id_text(draft.id)
    parts = own.split("_")
    query = parse_qs(draft.url.partition("?")[2]) if "comment_id=" in draft.url else {}
    if "comment_id" in query and (place := _POST_URL.search(draft.url)):
        number = place[2] or place[3]
        comment, reply = query["comment_id"][0], query.get("reply_comment_id", [None])[0]
        draft.thread = f"{place[1]}_{number}" if place[1] and place[1].isdigit() else number
        draft.id = own or f"{number}_{reply or comment}"
        if reply and not draft.parent:
            draft.parent = f"{number}_{comment}"
    elif len(parts) == 3 and own.replace("_", "").isdigit():
        draft.thread = "_".join(parts[:2])
    elif len(parts) == 2 and not _COMMENT_KEYS.isdisjoint(post):
        draft.thread = parts[0]
    elif id_text(post.get("post_id")) not in (own, parts[-1], ""):
        draft.thread = post["post_id"]
