"""The less common shapes that collectors write, and records that resemble what is no record."""

import json

import pytest

from preprocessing_assets.sources.records import Reject
from tests.preprocessing_assets.sources.platforms.test_exporters import (
    EPOCH,
    FIRST,
    ISO,
    LONG_POST,
    SECOND,
    TIME,
    WHOLE,
    told,
)

ARTICLE = {"title": WHOLE, "author": "desk", "link": "https://mp.weixin.qq.com/s?__biz=MzA1&amp;mid=22&amp;idx=1"}
MESSAGE = {"comm_msg_info": {"datetime": EPOCH}, "app_msg_ext_info": ARTICLE}
PUBLISHED = {"publish_info": json.dumps({"appmsgex": [ARTICLE | {"create_time": EPOCH}]})}
CARD = {"displayTitle": WHOLE, "user": {"nickName": "desk"}, "cornerTagInfo": [{"type": "publish_time", "text": ISO}]}


@pytest.mark.parametrize(
    ("folder", "record"),
    [
        ("twitter", {"entryId": "tweet-1", "content": {"itemContent": {"tweet_results": {"result": LONG_POST}}}}),
        ("twitter", {"id": FIRST, "fullText": WHOLE, "author/userName": "desk", "Date/Time": ISO}),
        ("twitter", {"id": FIRST, "text": "The pier…", "longText": WHOLE, "handle": "desk", "epoch": EPOCH}),
        ("wechat", {"ret": 0, "errmsg": "ok", "general_msg_list": json.dumps({"list": [MESSAGE]})}),
        ("wechat", {"base_resp": {"ret": 0}, "publish_page": json.dumps({"publish_list": [PUBLISHED]})}),
        ("wechat", {"item": [{"media_id": "m", "content": {"news_item": [ARTICLE], "create_time": EPOCH}}]}),
        ("news", {"正文": WHOLE, "作者": "desk", "发布日期": "2024-03-05", "发布时间": "08:30:00"}),
        ("xhs", {"id": "65e6", "noteCard": CARD}),
        ("weibo", {"_id": 7, "content": WHOLE, "comment_user": {"nick_name": "desk"}, "created_at": ISO}),
    ],
)
def test_text_author_and_time(read, folder, record):
    [source] = read({f"{folder}/a.jsonl": [record]})
    assert told(source) == (WHOLE, "desk", TIME)
    assert "&amp;" not in (source.url or "")


@pytest.mark.parametrize("column", ["author", "Author", "screen_name", "User Name"])
def test_a_tweets_url_is_made_of_its_own_id_and_not_of_a_row_number(read, column):
    own, numbered = read({"twitter/a.csv": f"id,{column},text\n{FIRST},desk,Pier shut\n2,desk,Pier open\n"})
    assert (own.url, numbered.url) == (f"https://twitter.com/desk/status/{FIRST}", None)


def test_an_exporter_is_known_by_a_column_that_is_empty(read):
    table = "URL,MobileURL,Date,Title\nhttps://port.example/1,,2024-03-05 08:30:00,Pier shut\n"
    seen = {"url": "https://port.example/2", "title": "Pier open", "seendate": "2024-03-05 08:30:00"}
    sources = read({"news/a.csv": table, "news/b.jsonl": [seen]}, timezone="Asia/Shanghai")
    assert [source.published_at for source in sources] == [TIME, TIME]


def test_a_post_with_only_a_picture_is_no_profile(read):
    [source] = read({"twitter/a.csv": f"id,text,followers_count,image\n{FIRST},,30,https://port.example/a.jpg\n"})
    assert source.links == ["https://port.example/a.jpg"]


def test_a_note_keeps_a_title_that_its_text_starts_with(read):
    assert read({"xhs/a.jsonl": [{"note_id": "65e6", "title": "暴雨", "desc": "暴雨过后积水"}]})[0].title == "暴雨"


@pytest.mark.parametrize(
    ("folder", "post", "child"),
    [
        ("twitter", f"id,text\n{FIRST},a\n", f"id,conversation_id,text\n{SECOND},{FIRST},b\n"),
        ("twitter", f"id,text\n{FIRST},a\n", f"id,retweet_or_quote_id,text\n{SECOND},{FIRST},b\n"),
        ("news", "id,title\n1,a\n", "id,article_id,comment\n1,1,b\n"),
        (
            "weibo",
            "_id,weibo_url,content\n7_z0JH2lOMb,https://weibo.com/7/z0JH2lOMb,a\n",
            "_id,weibo_url,comment_user_id,content\nC_9,https://weibo.com/7/z0JH2lOMb,8,b\n",
        ),
        (
            "telegram",
            "id,sender_id,text\n4,-1001700000011,a\n",
            "id,peer_id,reply_to,text\n5,PeerChannel(channel_id=1700000011),MessageReplyHeader(reply_to_msg_id=4),b\n",
        ),
    ],
)
def test_a_parent_in_the_file_beside(read, folder, post, child):
    parent, reply = read({f"{folder}/a.csv": post, f"{folder}/replies.csv": child})
    assert reply.parent_source_id == parent.source_id


def test_a_repost_that_is_spelled_out_in_its_text(read):
    [source] = read({"weibo/a.jsonl": [{"id": "7", "微博正文": "转发理由:注意  \n原始用户: 甲\n转发内容: 码头关闭"}]})
    assert (source.tweet_topic, source.own_length) == ("注意\n\n码头关闭", 4)


def test_the_notice_of_a_deleted_post_is_not_shared_text(read):
    deleted = {"id": "6", "text": "抱歉，此微博已被作者删除。", "user": None}
    [source] = read({"weibo/a.jsonl": [{"id": "7", "text": "注意安全", "retweeted_status": deleted}]})
    assert (source.tweet_topic, source.relation) == ("注意安全", "quote")


def test_a_download_entry_that_only_says_who_did_what_is_rejected(read):
    [reject] = read({"facebook/a.json": [{"timestamp": EPOCH, "title": "Wren shared a memory.", "data": [{}]}]})
    assert reject.reason.startswith("no text")


def test_a_link_among_a_messages_runs(read):
    runs = ["See ", {"type": "text_link", "text": "this", "href": "https://port.example/1"}]
    [source] = read({"telegram/a.jsonl": [{"id": 7, "text": runs}]})
    assert (source.tweet_topic, source.links) == ("See this", ["https://port.example/1"])


def test_an_id_that_was_saved_with_an_exponent_is_the_posts_and_not_the_pages(read):
    url = "https://www.facebook.com/810000000000009/posts/810000000000001"
    assert read({"facebook/a.csv": f"id,text,url\n8.1E+14,a,{url}\n"})[0].original_id == "810000000000001"


@pytest.mark.parametrize(
    ("folder", "record"),
    [
        ("twitter", {"__typename": "TweetTombstone", "tombstone": {"text": {"text": "This Post was deleted"}}}),
        ("twitter", {"entryId": "cursor-0", "content": {"value": "DAAB", "cursorType": "Bottom"}}),
        ("news", {"message": "API rate limit exceeded for you", "documentation_url": "https://api.example"}),
        ("news", {"Message": "Request denied", "Code": "Throttling"}),
        ("news", {"Error": {"Code": "Throttling", "Message": "Slow down"}}),
        ("news", {"url": "https://port.example/1", "status": 404, "title": "404 Not Found", "text": "No such URL"}),
    ],
)
def test_what_is_no_record_is_rejected(read, folder, record):
    [reject] = read({f"{folder}/a.json": [record]})
    assert reject.reason.endswith(", not a record")


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("facebook/a.json", [{"message": "The pier is shut", "post": "status", "created_time": ISO}]),
        ("facebook/a.json", [{"message": "The pier is shut", "code": "A12", "date": ISO}]),
        ("news/a.json", [{"title": "Storm", "detail": "It hit the coast at dawn", "type": "news:weather"}]),
        ("wiki/a.json", [{"title": "重定向", "extract": "重定向：一种网页跳转技术"}]),
        ("wiki/a.csv", "title,text,missing\nPier,It is old,\n"),
        ("news/a.html", "<html><title>Gone</title><h1>Gone</h1><p>The last ferry has left.</p></html>"),
    ],
)
def test_a_record_that_only_looks_like_none_stays(read, file, content):
    [item] = read({file: content})
    assert not isinstance(item, Reject)
