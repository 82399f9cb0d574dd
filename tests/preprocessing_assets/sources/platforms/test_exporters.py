"""Records as each platform's collectors write them, in JSON and flattened into a table's strings."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.platforms.dispatch import PLATFORMS
from preprocessing_assets.sources.records import Reject

TIME = datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
ISO, EPOCH, CREATED = "2024-03-05T08:30:00Z", 1709627400, "Tue Mar 05 08:30:00 +0000 2024"
WHOLE = "The pier is closed after a crane fell"
FIRST, SECOND, THIRD = "1765000000000000101", "1765000000000000202", "1765000000000000303"


def told(source):
    return source.tweet_topic, source.author, source.published_at


def flat(record, prefix=""):
    """The record as pandas saves it in a table."""
    row = {}
    for key, value in record.items():
        row |= flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": str(value)}
    return row


def web_tweet(number, text, legacy=None, **fields):
    user = {"rest_id": "7", "core": {"screen_name": "desk"}, "legacy": {"description": "News of the port"}}
    legacy = {"id_str": number, "full_text": text, "created_at": CREATED} | (legacy or {})
    return {"rest_id": number, "core": {"user_results": {"result": user}}, "legacy": legacy} | fields


LONG_POST = web_tweet(FIRST, "The pier…", note_tweet={"note_tweet_results": {"result": {"text": WHOLE}}})
POSTS = {
    "X's web site": ("twitter", LONG_POST),
    "Zeeschuimer": ("twitter", {"item_id": FIRST, "timestamp_collected": 1800000000000, "data": LONG_POST}),
    "X before GraphQL": (
        "twitter",
        {
            "globalObjects": {
                "tweets": {FIRST: {"id_str": FIRST, "full_text": WHOLE, "created_at": CREATED, "user_id_str": "7"}},
                "users": {"7": {"screen_name": "desk"}},
            }
        },
    ),
    "X's newer names": (
        "twitter",
        {"id": FIRST, "text": "The…", "note_post": {"text": WHOLE}, "created_at": ISO, "author": {"username": "desk"}},
    ),
    "CrowdTangle's API": (
        "facebook",
        {"platformId": "5_1000000001", "id": "9|4", "date": "2024-03-05 08:30:00", "message": WHOLE}
        | {"account": {"name": "desk"}},
    ),
    "CrowdTangle's table": (
        "facebook",
        {"Page Name": "desk", "User Name": "d1", "Facebook Id": "5", "Post Created": "2024-03-05 03:30:00 EST"}
        | {"Page Created": "2011-01-01 10:00:00", "URL": "https://facebook.com/5/posts/1000000001", "Message": WHOLE},
    ),
    "Meta Content Library": (
        "facebook",
        {"id": "9", "creation_time": ISO, "text": WHOLE, "post_owner": {"name": "desk"}},
    ),
    "Facebook's download": (
        "facebook",
        {"timestamp": EPOCH, "data": [{"post": WHOLE}], "title": "desk shared a link."},
    ),
    "Weibo's long post": (
        "微博",
        {"id": 5008000000000001, "created_at": CREATED, "user": {"screen_name": "desk"}, "title": {"text": "置顶"}}
        | {"text": 'The pier...<a href="/status/1">全文</a>', "longText": {"longTextContent": WHOLE}},
    ),
    "weibo-search": (
        "weibo",
        {"id": "5008000000000001\t", "用户昵称": "desk", "微博正文": WHOLE, "发布时间": "2024-03-05 16:30"},
    ),
    "weibo-crawler's table": (
        "weibo",
        {"id": "1", "正文": WHOLE, "日期": "2024-03-05", "完整日期": "2024-03-05 16:30:00", "用户昵称": "desk"},
    ),
    "MediaCrawler": (
        "小红书",
        {"note_id": "65e6", "title": WHOLE[:20], "desc": WHOLE, "time": EPOCH * 1000, "nickname": "desk"},
    ),
    "Telegram Desktop": (
        "电报",
        {"id": 7, "date": "2024-03-05T11:30:00", "date_unixtime": str(EPOCH), "from": "desk", "text": WHOLE},
    ),
    "Telethon": (
        "telegram",
        {"_": "Message", "id": 7, "peer_id": {"channel_id": 5}, "date": ISO, "message": WHOLE, "post_author": "desk"},
    ),
    "WeChat": ("公众号", {"content_noencode": f"<p>{WHOLE}</p>", "nick_name": "desk", "create_time": EPOCH}),
    "WordPress": (
        "website",
        {"id": 8, "date": "2024-03-05T03:30:00", "date_gmt": "2024-03-05T08:30:00", "author": 3}
        | {"content": {"rendered": f"<p>{WHOLE}</p>"}, "excerpt": {"rendered": "<p>The pier is [&hellip;]</p>\n"}}
        | {"_embedded": {"author": [{"name": "desk"}]}},
    ),
    "feedparser": (
        "news",
        {"summary": "The pier", "content": [{"type": "text/html", "value": WHOLE}], "author": "desk"}
        | {"updated_parsed": [2024, 3, 5, 8, 30, 0, 1, 65, 0]},
    ),
    "GDELT": ("news", {"url": "https://a.example/1", "title": WHOLE, "seendate": "20240305T083000Z", "author": "desk"}),
    "GDELT's knowledge graph": (
        "news",
        {"DATE": 20240305083000, "DocumentIdentifier": "https://a.example/1", "author": "desk"}
        | {"Extras": f"<PAGE_TITLE>{WHOLE}</PAGE_TITLE>"},
    ),
}


@pytest.mark.parametrize(("folder", "record"), POSTS.values(), ids=POSTS)
def test_text_author_and_time(read, folder, record):
    [source] = read({f"{folder}/a.jsonl": [record]}, timezone="America/Lima")
    assert (*told(source), source.warnings) == (WHOLE, "desk", TIME, [])


@pytest.mark.parametrize("name", sorted(POSTS.keys() - {"Zeeschuimer", "X before GraphQL"}))
def test_a_flattened_record_gives_the_same_text_author_and_time(read, name):
    folder, record = POSTS[name]
    whole, row = read({f"{folder}/a.jsonl": [record, flat(record)]}, timezone="America/Lima")
    assert told(row) == told(whole)


def test_a_timeline_gives_its_tweets_and_not_those_inside_them(read):
    hidden = {"result": {"__typename": "TweetWithVisibilityResults", "tweet": LONG_POST}}
    retweet = web_tweet(SECOND, "RT @desk: The…", {"retweeted_status_result": hidden})
    quote = web_tweet(THIRD, "Avoid it", quoted_status_result={"result": LONG_POST})
    entries = [{"content": {"itemContent": {"tweet_results": {"result": tweet}}}} for tweet in (retweet, quote)]
    entries.append({"content": {"cursorType": "Bottom", "value": "DAAB"}})
    page = {"data": {"user": {"result": {"timeline": {"timeline": {"instructions": [{"entries": entries}]}}}}}}
    first, *others = read({"twitter/a.jsonl": [LONG_POST, page]})
    assert [(s.relation, s.tweet_topic, s.parent_source_id) for s in others] == [
        ("retweet", WHOLE, first.source_id),
        ("quote", f"Avoid it\n\n{WHOLE}", first.source_id),
    ]


@pytest.mark.parametrize(
    ("columns", "relation"),
    [
        ({"referenced_tweets.replied_to.id": FIRST, "referenced_tweets.quoted.id": ""}, "reply"),
        ({"referenced_tweets.retweeted.id": FIRST}, "retweet"),
        ({"referenced_posts": json.dumps([{"type": "quoted", "id": FIRST}])}, "quote"),
        ({"retweeted_status": FIRST, "quoted_status": "null"}, "retweet"),
        ({"retweet": "False", "quote_url": f"https://twitter.com/desk/status/{FIRST}"}, "quote"),
        ({"reply_to_status_id": f"{FIRST}.0", "retweet_status_id": "NA"}, "reply"),
        ({"retweet": "1200", "in_reply_to": f"https://x.com/desk/status/{FIRST}"}, "reply"),
    ],
)
def test_a_parent_in_an_exporters_column(read, columns, relation):
    first, second = read({"twitter/a.jsonl": [{"id": FIRST, "text": WHOLE}, {"id": SECOND, "text": "So"} | columns]})
    assert (second.parent_source_id, second.relation, second.tweet_topic) == (first.source_id, relation, "So")


def test_twarc_csv(read):
    row = {"id": FIRST, "conversation_id": FIRST, "text": r"Pier shut\nNone hurt", "author.username": "desk"}
    row |= {"author.description": "News of the port", "entities.urls": '["https://port.example/crane"]'}
    [source] = read({"twitter/a.jsonl": [row]})
    assert (source.tweet_topic, source.links) == ("Pier shut\nNone hurt", ["https://port.example/crane"])


def test_facebooks_download(read):
    comment = {"timestamp": EPOCH, "data": [{"comment": {"comment": "Anyone hurt?", "author": "Mei"}}]}
    link = {"external_context": {"url": "https://port.example", "name": "Crane falls"}}
    shared = {
        "timestamp": EPOCH,
        "attachments": [{"data": [link]}],
        "title": "林梅分享了链接。".encode().decode("latin-1"),
    }
    comment, shared = read({"facebook/a.json": [{"comments_v2": [comment]}, shared]})
    assert (told(comment), told(shared)) == (("Anyone hurt?", "Mei", TIME), ("Crane falls", "林梅", TIME))
    assert shared.links == ["https://port.example"]


def test_crowdtangle_and_graph_name_one_post(read):
    posts = [POSTS[name][1] for name in ("CrowdTangle's API", "CrowdTangle's table")]
    sources = read({"facebook/a.json": [*posts, {"id": "5_1000000001", "message": WHOLE}]})
    assert len({source.source_id for source in sources}) == 1


def test_weibo_reposts(read):
    post = {"id": 3501756485200075, "text": "码头关闭"}
    reposts = [
        {"id": 2, "text": "转发微博", "retweet": post},
        {"id": 3, "text": "//@林梅:注意安全", "retweet": post},
        {"id": "4", "正文": "绕行吧", "源微博id": str(post["id"]), "源微博正文": "码头关闭"},
    ]
    card = {"ok": 1, "data": {"cards": [{"card_group": [{"mblog": post}]}]}}
    first, *others = read({"weibo/a.json": [card, {"user": {"screen_name": "北坡"}, "weibo": reposts}]})
    assert [(s.relation, s.tweet_topic, s.parent_source_id) for s in others] == [
        ("retweet", "码头关闭", first.source_id),
        ("retweet", "@林梅:注意安全\n\n码头关闭", first.source_id),
        ("quote", "绕行吧\n\n码头关闭", first.source_id),
    ]
    assert {source.author for source in others} == {"北坡"}


@pytest.mark.parametrize(
    "names",
    [{"id": "z0JH2lOMb"}, {"id": "3.50176E+15", "bid": "z0JH2lOMb"}, {"url": "https://weibo.com/77/z0JH2lOMb"}],
)
def test_a_weibo_post_is_known_by_its_short_id(read, names):
    assert read({"weibo/a.json": [{"text": "码头关闭"} | names]})[0].original_id == "3501756485200075"


@pytest.mark.parametrize(
    ("folder", "comment", "reply"),
    [
        (
            "weibo",
            {"comment_id": "21", "note_id": "1", "parent_comment_id": "21"},
            {"comment_id": "22", "note_id": "1", "parent_comment_id": "21"},
        ),
        ("weibo", {"id": "21", "weibo_id": "1", "root_id": "21"}, {"id": "22", "weibo_id": "1", "root_id": "21"}),
        (
            "xhs",
            {"id": "21", "note_id": "1", "user_info": {}},
            {"id": "22", "note_id": "1", "user_info": {}, "target_comment": {"id": "21"}},
        ),
        (
            "news",
            {"id": 21, "post": 1, "parent": 0, "date_gmt": ""},
            {"id": 22, "post": 1, "parent": 21, "date_gmt": ""},
        ),
    ],
)
def test_comments_find_their_post_and_each_other(read, folder, comment, reply):
    words = {"content": "注意安全"}
    files = {f"{folder}/a.json": [{"note_id": "1"} | words], f"{folder}/b.json": [comment | words, reply | words]}
    post, comment, reply = read(files)
    assert (comment.parent_source_id, reply.parent_source_id) == (post.source_id, comment.source_id)


def test_telegram_ids_count_within_a_chat_in_every_tools_spelling(read):
    pieces = ["The ", {"type": "text_link", "text": "pier", "href": "https://port.example"}, " is shut"]
    export = {"id": 1700000011, "messages": [{"id": 7, "text": pieces, "text_entities": pieces}]}
    bot = {"update_id": 1, "channel_post": {"message_id": 7, "chat": {"id": -1001700000011}, "text": "The pier"}}
    reply = {"id": 8, "peer_id": {"channel_id": 1700000011}, "message": "Why?", "reply_to": {"reply_to_msg_id": 7}}
    origin = {"from_id": {"channel_id": 1700000011}, "channel_post": 7}
    forward = {"id": 7, "peer_id": {"channel_id": 1700000022}, "message": "The pier is shut", "fwd_from": origin}
    first, same, reply, forward = read({"telegram/a.json": [export], "telegram/b.json": [bot, reply, forward]})
    assert (first.tweet_topic, first.links) == ("The pier is shut", ["https://port.example"])
    assert first.source_id == same.source_id == reply.parent_source_id == forward.parent_source_id != forward.source_id
    assert (reply.relation, forward.relation) == ("reply", "retweet")


def test_a_wechat_article_is_one_source_however_it_was_shared(read):
    url = "https://mp.weixin.qq.com/s?__biz=MzA%3D&amp;mid=22&amp;idx="
    more = [{"title": "渡轮加班", "content_url": f"{url}2"}]
    message = {"title": "码头关闭", "content_url": f"{url}1&amp;scene=27", "multi_app_msg_item_list": more}
    history = {"list": [{"comm_msg_info": {"id": 1, "datetime": EPOCH}, "app_msg_ext_info": message}]}
    shared = {"title": "码头关闭", "url": "http://mp.weixin.qq.com/s?__biz=MzA=&mid=22&idx=1&chksm=9f#rd"}
    first, second, again = read({"wechat/a.json": [history, shared]})
    assert (first.published_at, second.published_at, second.title) == (TIME, TIME, "渡轮加班")
    assert first.source_id == again.source_id != second.source_id


def test_a_parsed_feed_gives_its_entries_and_not_itself(read):
    feed = {"feed": {"title": "Port news"}, "entries": [{"title": WHOLE}], "status": 200, "href": "https://a.example/f"}
    assert [source.tweet_topic for source in read({"news/a.json": [feed]})] == [WHOLE]


_KEYS = """id text legacy full_text data timestamp attachments post comment weibo mblog retweet bid url messages chat
message_id media poll reply_to fwd_from from_id file media_type note_card user_info content app_msg_ext_info date_gmt
updated_parsed platformId date edit_history_tweet_ids referenced_tweets author.name title status globalObjects tweets"""
_LEAVES = st.sampled_from([None, True, 0, 7, "", "7", "pier", "1.7e18", "[1234]", "{'a': {1}}", "https://t.me/a/1"])
_RECORDS = st.recursive(
    _LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(_KEYS.split()), inner)
)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.dictionaries(st.sampled_from(_KEYS.split()), _RECORDS, min_size=3), min_size=1, max_size=4))
def test_a_record_of_any_shape_is_a_source_or_a_reject(read, records):
    items = read({f"{folder}/a.json": records for folder in PLATFORMS})
    assert {item.file for item in items} == {f"{folder}/a.json" for folder in PLATFORMS}
    assert all(item.reason if isinstance(item, Reject) else item.source_id for item in items)
