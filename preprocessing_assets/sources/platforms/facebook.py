"""Posts and comments from Facebook's Graph API, CrowdTangle and the Meta Content Library."""

import re
from urllib.parse import parse_qs, unquote

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.drafts.plain import map_plain
from preprocessing_assets.sources.fields.ids import id_text
from preprocessing_assets.sources.fields.names import Record, dig, name_of, records_in, text_of
from preprocessing_assets.sources.fields.times import as_utc
from preprocessing_assets.sources.platforms.facebook_download import is_download_entry, map_download_entry

_COMPOUND_ID = re.compile(r"(?:\d+_)+(\d{9,})")
_POST_URL = re.compile(r"/([^/]+)/(?:posts|permalink|videos)/(\d+)|story_fbid=(\d+)")
_REDIRECT = re.compile(r"https?://lm?\.facebook\.com/l\.php\?u=([^&]+)")
_COMMENT_KEYS = {"can_remove", "can_hide", "can_like", "user_likes"}


def object_id(graph_id: str) -> str:
    """Graph writes one object as OBJECT, POST_OBJECT or PAGE_POST_OBJECT. A short last part is not an object's id."""
    compound = _COMPOUND_ID.fullmatch(graph_id)
    return compound[1] if compound else graph_id


def posts_in(value: Record) -> list[Record]:
    return find_records(value, is_download_entry)


def map_post(post: Record) -> Draft:
    if is_download_entry(post):
        return map_download_entry(post)
    draft = map_plain(post)
    if "platformId" in post or "Post Created" in post or "Facebook Id" in post:
        return _from_crowdtangle(draft, post)
    if "created_time" in post and draft.url == post.get("link"):
        draft.url = ""  # in Graph, `link` is what the post shares
    if "full_picture" in post:
        draft.media = [path for path in draft.media if path != post.get("picture")]
    if post.get("shared_post_id") or ("status_type" in post and draft.relation == "reply"):
        draft.relation = "quote" if draft.text else "retweet"  # a post's parent is the post that it shares
    _add_attachments(draft, post)
    _find_thread(draft, post)
    return draft


def _from_crowdtangle(draft: Draft, post: Record) -> Draft:
    """Its API and its tables. `id` is CrowdTangle's own, and the title and description are those of a shared link."""
    place = _POST_URL.search(draft.url)
    if number := post.get("platformId") or (place and (place[2] or place[3])):
        draft.former_id, draft.id = draft.id or draft.url or None, number
    draft.text = text_of(post.get("message") or post.get("Message"))
    shared = (draft.title, post.get("Link Text"), draft.lead, post.get("imageText"), post.get("Image Text"))
    draft.shared, draft.title, draft.lead = list(map(text_of, shared)), "", ""
    draft.links += filter(None, [text_of(post.get("Final Link"))])
    names = (post.get(key) for key in ("account", "Page Name", "Group Name"))
    draft.author = next(filter(None, map(name_of, names)), draft.author)
    draft.times = [as_utc(post["date"])] if "date" in post else draft.times or [*filter(None, [post.get("Created")])]
    draft.edited = []  # `updated` is when the counts were taken
    return draft


def _add_attachments(draft: Draft, post: Record) -> None:
    attachments = records_in(dig(post, "attachments", "data")) + records_in([post.get("attachment")])
    if isinstance(link := post.get("link_attachment"), dict):
        attachments.append({"title": link.get("name"), "description": link.get("description"), "url": link.get("link")})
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
