"""Articles of WeChat's official accounts, as saved pages or as their lists and exporters give them."""

import re
from urllib.parse import unquote

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.fields.flat import parse_cell
from preprocessing_assets.sources.fields.names import Record, dig, first_text, records_in
from preprocessing_assets.sources.platforms.news import map_article

_ACCOUNT_KEYS = ("nickname", "nick_name", "account_name", "account", "mp_name", "公众号", "公众号名称", "公眾號")
_MESSAGE_KEYS = frozenset(("app_msg_ext_info", "appmsgex", "news_item"))
_NAMING_PARAMETERS = [re.compile(rf"[?&;]{name}=([^&#]+)") for name in ("__biz", "mid", "idx")]


def articles_in(value: Record) -> list[Record]:
    """The articles of an account's history or lists. One message holds several, and has their time."""
    # These responses have JSON within a string, and one has that twice.
    published = records_in(dig(parse_cell(value.get("publish_page")), "publish_list"))
    parts = [value, parse_cell(value.get("general_msg_list")), *(parse_cell(p.get("publish_info")) for p in published)]
    articles = []
    for message in find_records(parts, lambda message: not _MESSAGE_KEYS.isdisjoint(message)):
        time = dig(message, "comm_msg_info", "datetime") or message.get("create_time")
        first = message.get("app_msg_ext_info")
        others = dig(first, "multi_app_msg_item_list") or message.get("appmsgex") or message.get("news_item")
        articles += [{"datetime": time} | article for article in records_in([first]) + records_in(others)]
    return articles


def map_wechat(article: Record) -> Draft:
    draft = map_article(article)
    draft.author = first_text([article.get(key) for key in _ACCOUNT_KEYS]) or draft.author
    draft.url = draft.url.replace("&amp;", "&")
    draft.times = draft.times or draft.edited  # an account's list may have only `update_time`
    return draft


def article_name(url: str) -> str:
    """Account, message and position name an article. The rest of its URL differs each time that it is shared."""
    parts = [part[1] for parameter in _NAMING_PARAMETERS if (part := parameter.search(url))]
    return unquote("_".join(parts)) if len(parts) == len(_NAMING_PARAMETERS) else ""
