"""The types of source. Workers import these without the settings, whose libraries take a quarter of a second."""

from typing import Literal

SourceType = Literal[
    "twitter", "facebook", "weibo", "telegram", "xiaohongshu", "wechat", "news", "website", "wiki", "document", "media"
]
SOCIAL = frozenset({"twitter", "facebook", "weibo", "telegram", "xiaohongshu"})  # posts, as against articles
