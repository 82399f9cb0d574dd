"""Posts and comments from Weibo's APIs, weibo-crawler, weibo-search, weiboSpider and MediaCrawler."""

import re
from string import ascii_lowercase, ascii_uppercase, digits

from preprocessing_assets.sources.cleaning import clean_post
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.drafts.plain import add_shared, map_plain
from preprocessing_assets.sources.fields.ids import id_text, true_id
from preprocessing_assets.sources.fields.names import Record, dig, first_text, name_of, records_in, text_of

_BASE_62 = digits + ascii_lowercase + ascii_uppercase
_SHORT_ID = re.compile(r"(?!\d+$)[0-9a-zA-Z]{9}")
_POST_URL = re.compile(r"weibo\.c(?:om|n)/(?:\d+|detail|status|comment)/(\w+)")
_NO_REMARK = re.compile(r"(?:转发微博|轉發微博|转发|轉發|快转微博|Repost(?: Weibo)?)?[。.]?")
_WITHDRAWN = re.compile(r"抱歉，.{0,20}微博|该账号因|由于作者设置")  # the notice in place of a deleted or hidden post
_READ_MORE = re.compile(
    r"(?<=[.…]) ?<(?:a|span) [^<>]*>(?:全文|展开)</\w+>\s*$|(?:收起全文d|收起d|展开全文c|展开c)\s*$"
)
_EMOTICON = re.compile(r"""<img [^<>]*?alt=["']?(\[[^\[\]<>]+\])[^<>]*>""")
# weiboSpider writes a repost as one text, with these labels.
_SPELLED_REPOST = re.compile(r"转发理由[:：](.*?)\n原始用户: ?[^\n]*+\n转发内容: ?(.*)", re.S)
# weibo-crawler's table has a reposted post in these columns.
_REPOSTED_COLUMNS = {"源微博id": "id", "源微博bid": "bid", "源微博正文": "text", "源微博原始图片url": "pics"}


def posts_in(value: Record) -> list[Record]:
    """The posts of a page of cards, or of the file that weibo-crawler writes for each user."""
    if posts := records_in(value.get("weibo")):
        return [post if post.get("screen_name") else {"user": value.get("user")} | post for post in posts]
    return [card["mblog"] for card in find_records(value, lambda card: isinstance(card.get("mblog"), dict))]


def map_weibo(post: Record, depth: int = 0) -> Draft:
    # `article_url` is an article that the post links to, and an object under `title` is a label such as "pinned".
    article = text_of(post.get("article_url") or post.get("头条文章url"))
    draft = map_plain(post | {"article_url": None} | ({"title": None} if isinstance(post.get("title"), dict) else {}))
    draft.links += [article] * bool(article)
    whole = [dig(post, "longText", "longTextContent"), dig(post, "longText", "content"), post.get("longTextContent")]
    draft.text = _READ_MORE.sub("", _EMOTICON.sub(r"\1", first_text(whole) or draft.text))
    if len(raw := text_of(post.get("text_raw"))) >= len(clean_post(draft.text).rstrip(".… ")):
        draft.text = raw or draft.text
    if repost := _SPELLED_REPOST.fullmatch(draft.text):
        draft.text, draft.shared, draft.relation = repost[1], [repost[2]], "retweet"
    draft.author = draft.author or name_of(post.get("user_id") or post.get("comment_user_id"))
    draft.media = [path for path in draft.media if path != "无"]
    _find_ids(draft, post)
    other = post.get("retweeted_status") or post.get("retweet")
    other = other or {name: post[column] for column, name in _REPOSTED_COLUMNS.items() if post.get(column)}
    if isinstance(other, dict) and other and not depth:
        original = map_weibo(other, 1)
        if not original.author and _WITHDRAWN.match(original.text):
            original.text = ""
        add_shared(draft, original, "retweet")
    if draft.relation == "retweet":
        _split_remark(draft)
    return draft


def _find_ids(draft: Draft, post: Record) -> None:
    """Collectors name one post by its number or by its short id, and spreadsheets round the number."""
    if thread := id_text(post.get("weibo_id")):  # a comment from weibo-crawler, unless it is the post's own id
        draft.id, draft.thread = draft.id or thread, draft.thread or (thread if draft.id else None)
    if address := text_of(post.get("weibo_url")):  # the post's, also in a comment on it
        if "comment_user_id" in post or "comment_user" in post or "comment_id" in post:
            draft.thread = draft.thread or _number_in(address) or None
        else:
            draft.url, draft.id = draft.url or address, _number_in(address) or draft.id
    if isinstance(draft.parent, str):
        draft.parent = _number_in(draft.parent) or draft.parent
    if root := post.get("reply_comment") or post.get("rootidstr") or post.get("rootid") or post.get("root_id"):
        draft.parent = draft.parent or root
    if draft.thread is not None or root:
        return
    stated = _number(first_text([post.get("mid"), post.get("mblogid"), post.get("bid")])) or _number_in(draft.url)
    draft.id = true_id(draft.id, stated) or _number(id_text(draft.id)) or stated or draft.id
    if not draft.url and (number := id_text(draft.id)).isdecimal() and len(number) >= 16:
        draft.url = f"https://m.weibo.cn/detail/{number}"


def _number_in(url: str) -> str:
    return _number(place[1]) if (place := _POST_URL.search(url)) else ""


def _number(name: str) -> str:
    """A short id spells the number in base 62, with four characters for each seven digits."""
    if not _SHORT_ID.fullmatch(name):
        return name
    groups = (name[:1], name[1:5], name[5:])
    numbers = (sum(_BASE_62.index(char) * 62**place for place, char in enumerate(group[::-1])) for group in groups)
    return "".join(f"{number:07}" for number in numbers).lstrip("0")


def _split_remark(draft: Draft) -> None:
    """A repost's text is the user's remark, if any, and then those of earlier reposters after //@."""
    remark, mark, earlier = clean_post(draft.text).partition("//@")
    if not _NO_REMARK.fullmatch(remark.strip()):
        draft.relation = "quote"
    elif mark or any(draft.shared):
        draft.text, draft.shared = "", [f"@{earlier}" if mark else "", *draft.shared]
