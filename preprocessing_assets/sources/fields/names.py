"""Find a record's fields under their usual English and Chinese names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from typing import Any

from preprocessing_assets.sources.cleaning import mend_encoding

type Record = dict[str, Any]  # a JSON object as a collector wrote it

# Best first. Letter case, spaces, dots, hyphens and underscores within a name do not count.
_NAMES = {
    "id": "id_str tweet_id status_id note_id id post_id article_id news_id page_id doc_id item_id msg_id message_id"
    " original_id guid uuid rest_id 编号 編號 文章id 推文id 帖子id 新闻id 文章编号"
    " 微博id 笔记id 作品id _id",
    "comment_id": "comment_id 评论id 評論id 留言id",
    "thread": "post_id article_id news_id thread_id topic_id story_id note_id 帖子id 文章id 新闻id 微博id 笔记id"
    " conversation_id",
    "title": "title headline article_title news_title post_title page_title subject heading 标题 標題 题目 題目"
    " 文章标题 文章標題 新闻标题 新聞標題 主题 主旨 词条 詞條 笔记标题 作品标题 web_title display_title",
    "lead": "description summary abstract subtitle standfirst lead excerpt snippet desc digest 摘要 简介 簡介 导语"
    " 導語 描述 副标题 副標題 作品描述 post_excerpt opening_text",
    "body": "full_text text content body raw_content message article_content article_text article_body main_text"
    " body_text content_text text_content plain_text post_text post_content tweet_text tweet_content news_content"
    " news_text comment_text self_text full_content 正文 内容 內容 内文 內文 文本 全文 正文内容 文章内容 文章內容"
    " 新闻内容 新聞內容 帖子内容 推文内容 评论内容 留言內容"
    " content_encoded content_no_encode comment_content 微博正文 微博内容 笔记内容 笔记正文"
    " long_text content_full text_full full_body full_article full_description raw_text",
    "rich_body": "content_html body_html article_html html markdown",
    "sections": "sections blocks content_blocks 章节 章節",
    "other_body": "context tweet_topic contents tweet article post comment paragraphs extract wikitext markdown html"
    " content_html body_html article_html raw_html page_content story caption encoded detail"
    " 推文 帖子 貼文 评论 評論 留言 详情 詳情",
    "time": "create_date_time"  # MediaCrawler's `create_time` beside it may be eight hours late
    " published_at publish_time published_time publish_date published_date date_published date_publish"
    " publication_date publish_at published_on published pub_date pub_time created_at created_time create_time"
    " create_at creation_time created_date create_date created_on created_utc date_created created posted_at"
    " post_time post_date posted release_time release_date tweet_time comment_time 发布时间 發布時間 發佈時間"
    " 发表时间 發表時間 发布日期 發布日期 發佈日期 发表日期 發表日期 发帖时间 发文时间 發文時間 创建时间 建立時間"
    " 评论时间 full_created_at 完整日期 datetime timestamp timestamp_ms date 日期 time 时间 時間 ctime ts"
    " tweet_date post_created comment_date dc_date iso_date upload_time 上传时间 unix_timestamp"
    " web_publication_date publish_timestamp published_timestamp published_ts created_timestamp created_at_ts"
    " unix_time epoch 时间戳",
    "utc_time": "date_gmt post_date_gmt comment_date_gmt date_unixtime published_utc published_at_utc created_at_utc"
    " date_utc datetime_utc time_utc timestamp_utc seen_date",
    "utc_edited": "modified_gmt post_modified_gmt edited_unixtime updated_utc",
    "edited": "edited_at edit_time edited_time updated_at updated_time update_time modified_at modified_time"
    " date_modified date_modify last_modified last_updated updated modified 更新时间 更新時間 修改时间 修改時間"
    " 编辑时间 edit_date last_update_time post_modified",
    "url": "permalink_url permalink post_url tweet_url article_url news_url page_url url canonical_url canonical_link"
    " full_url web_url link href 链接 鏈接 連結 网址 網址 原文链接 原文連結 文章链接"
    " note_url status_url content_url mcl_url 微博链接 笔记链接 笔记url 作品链接 tweet_permalink post_link",
    "author": "author authors screen_name user_screen_name author_username username user from author_name byline"
    " creator writer poster nickname 作者 用户名 用戶名 用户 用戶 发布者 發布者 發佈者 发布人 昵称 暱稱 记者 記者"
    " author_handle dc_creator post_owner owner user_info user_nickname from_user from_user_name sender_name"
    " comment_author 用户昵称 作者昵称 博主 博主昵称 评论者 评论者昵称 评论用户"
    " profile_name comment_user",
    "reply": "in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id in_reply_to_id in_reply_to"
    " reply_to_id reply_to parent_id parent_comment_id parent_post_id parent_tweet_id parent parent_url 父id 父级id"
    " 上级id 回复id 回覆id in_reply_to_post_id reply_to_status_id reply_to_tweet_id reply_to_message_id"
    " reply_to_msg_id comment_parent 父评论id to_tweet_id",
    "retweet": "retweeted_status_id_str retweeted_status_id retweeted_tweet_id retweeted_id retweet_id retweet_of"
    " repost_of shared_post_id 转发id 轉發id retweet_status_id retweet_tweet_id origin_weibo",
    "quote": "quoted_status_id_str quoted_status_id quoted_tweet_id quoted_id quote_id 引用id"
    " quote_tweet_id quoted_tweet_tweet_id",
    "relation": "relation 关系 關係",
    "media": "media image images image_path image_paths image_url image_urls image_file img imgs img_path img_url"
    " photo photos picture pictures pic pics video videos video_path video_url media_path media_url media_urls"
    " media_files attachment attachments url_to_image top_image full_picture cover 图片 圖片 图像 配图 配圖 照片"
    " 图片路径 圖片路徑 图片链接 视频 視頻 影片 附件"
    " image_list pic_url pic_urls original_pictures social_image 原始图片url 微博图片url 视频url 微博视频url",
    "links": "links urls outlinks link 外链",
    "comments": "comments comments_full replies sub_comments 评论 評論 留言 回复 回覆 评论列表",
}
# The names under which a response holds its records.
_WRAPPER_NAMES = """data articles statuses tweets posts items records results result list rows docs documents entries
hits _source response payload value feed news tweet post article legacy query pages parse messages
数据 數據 资料 資料 列表"""
WRAPPERS = frozenset(_WRAPPER_NAMES.split())
_TEXT_PARTS = ("rendered", "text", "content", "body", "value", "html", "*", "#text", "main", "encoded")
_HEADINGS = ("heading", "title", "name")
_SUBSECTIONS = ("paragraphs", "blocks", "items", "list", "children", "has_parts", "sections", "subsections")
_HANDLES = ("screen_name", "screenName", "username", "userName")
_NAME_PARTS = (*_HANDLES, "name", "displayname", "display_name", "nickname", "昵称", "nick_name", "nickName")
_PATH_PARTS = ("path", "local_path", "file", "filename", "media_url_https", "media_url", "fullUrl", "url", "src")
_OTHER_PATH_PARTS = ("url_default", "urlDefault", "preview_image_url", "thumbnailUrl", "href", "data", "media", "image")
_PUNCTUATION = re.compile(r"(?<=.)[\s._:/-]")
_LANGUAGE = re.compile(r"(?:zh|en)(?:[_-]\w+)?")
_MAX_DEPTH = 6


def find_fields(record: Record) -> dict[str, list[Any]]:
    """For each kind of field in the record, the values that are not empty, best first."""
    found: dict[str, list[Any]] = {}
    keys = tuple(record)
    for kind, key in _known_keys(keys) if len(keys) < 200 else _known_keys.__wrapped__(keys):
        if (value := record[key]) or (value == 0 and value is not False):
            found.setdefault(kind, []).append(value)
    return found


def kinds_named(names: Iterable[str]) -> set[str]:
    """The kinds of field that keys or columns with these names would give, if they were not empty."""
    return set(find_fields(dict.fromkeys(names, True)))


def _spelling(name: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).strip("\ufeff \t").lower())


_RANKS = {kind: {_spelling(name): rank for rank, name in enumerate(names.split())} for kind, names in _NAMES.items()}


@lru_cache(maxsize=1024)
def _known_keys(keys: tuple[str, ...]) -> list[tuple[str, str]]:
    """A file's records share a few sets of keys, so names are matched once for each set."""
    spelled = [(_spelling(key), key) for key in keys]
    ranked = [(ranks[name], kind, key) for kind, ranks in _RANKS.items() for name, key in spelled if name in ranks]
    return [(kind, key) for _, kind, key in sorted(ranked)]


def dig(value: Any, *path: str) -> Any:
    """The value under nested keys, or None. A list on the way gives its first item."""
    for key in path:
        if isinstance(value, list) and value:
            value = value[0]
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def records_in(value: Any) -> list[Record]:
    """The objects of a list, whatever else a collector put there."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text_of(value: Any, depth: int = 0) -> str:
    """A text that may come as paragraphs, or wrapped in an object."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        if not value.keys().isdisjoint(_SUBSECTIONS):
            return "\n\n".join(nested_texts(value))
        part = next((value[key] for key in _TEXT_PARTS if value.get(key)), None)
        return text_of(part or [text for key, text in value.items() if _LANGUAGE.fullmatch(key)], depth + 1)
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return "\n\n".join(filter(None, (text_of(item, depth + 1) for item in value)))
    return str(value) if type(value) in (int, Decimal) else ""


def nested_texts(value: Any) -> Iterator[str]:
    """The headings and paragraphs of sections, blocks and lists, however deeply they nest."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += reversed(item)
        elif isinstance(item, dict):
            own = next((item[key] for key in _TEXT_PARTS if item.get(key)), None)
            if any(parts := [own, *map(item.get, _SUBSECTIONS)]):  # a name alone is that of a newspaper's section
                waiting += reversed([*map(item.get, _HEADINGS), *parts])
        elif isinstance(item, str) and item.strip():
            yield item


def first_text(values: list[Any]) -> str:
    for value in values:
        if (text := text_of(value)) and not text.isspace():
            return text
    return ""


def name_of(value: Any, depth: int = 0) -> str:
    """An author who may come as a profile, or as several."""
    if value is None:
        return ""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        return name_of(next((value[key] for key in _NAME_PARTS if value.get(key)), None), depth + 1)
    if isinstance(value, list) and depth < _MAX_DEPTH:
        return ", ".join(filter(None, (name_of(item, depth + 1) for item in value)))
    return mend_encoding(text_of(value, _MAX_DEPTH)).strip()


def paths_in(value: Any, depth: int = 0) -> Iterator[str]:
    """The file names or URLs in a string, an object or a list of either."""
    if isinstance(value, str):
        if value.strip():
            yield value.strip()
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        for item in value:
            yield from paths_in(item, depth + 1)
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        yield from paths_in(next((value[k] for k in _PATH_PARTS + _OTHER_PATH_PARTS if value.get(k)), None), depth + 1)
