"""Feeds, crawls, and the archives of X, Telegram and wikiextractor."""

import bz2
import gzip
import json
import random
from datetime import UTC, datetime

import brotlicffi
import pytest

from preprocessing_assets.sources.records import Reject

NOON = datetime(2024, 3, 5, 12, tzinfo=UTC)
ATOM = """<?xml version="1.0" encoding="{}"?><feed xmlns="http://www.w3.org/2005/Atom"><title>港口日报</title>
<entry><id>tag:port.example,2024:1</id><title>码头关闭</title><link href="https://port.example/1"/>
<updated>2024-03-05T20:00:00+08:00</updated><author><name>林岚</name></author><summary>今天</summary>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>今天码头关闭。</p><p>明天恢复。</p></div></content></entry>
</feed>"""
ITEM = "<item><title>Pier {0}</title><guid>{0}</guid><description>Fish & chips&nbsp;{0}</description></item>"
RSS = f'<rss version="2.0"><channel><title>Port</title>{ITEM.format(1)}{ITEM.format(2)}</channel></rss>'
PAGE = (
    "<html><head><title>{0}</title></head><body><article><p>{0}, the harbour master said.</p></article></body></html>"
)


def brief(items):
    return [(item.line, item.reason if isinstance(item, Reject) else item.tweet_topic) for item in items]


@pytest.mark.parametrize(("declared", "actual"), [("gb2312", "gbk"), ("gb2312", "utf-8"), ("utf-8", "utf-16")])
def test_atom(read, declared, actual):
    (entry,) = read({"news/feed.atom": ATOM.format(declared).encode(actual)})
    assert (entry.tweet_topic, entry.author) == ("码头关闭\n\n今天码头关闭。\n\n明天恢复。", "林岚")
    assert (entry.url, entry.published_at) == ("https://port.example/1", NOON)


def test_an_atom_entry_has_the_author_and_the_address_of_its_feed(read):
    feed = '<link href="https://port.example/news/"/><author><name>Ida</name></author>'
    entry = '<entry><id>1</id><title>Pier shut</title><link href="1.html"/></entry>'
    (source,) = read({"news/a.atom": f'<feed xmlns="http://www.w3.org/2005/Atom">{feed}{entry}</feed>'})
    assert (source.author, source.url) == ("Ida", "https://port.example/news/1.html")


def test_items_with_no_link_are_numbered_within_their_feed(read):
    sources = read({"news/a.xml": RSS, "news/b.xml": RSS.replace("Port", "Valley")})
    assert len({source.source_id for source in sources}) == 4


def test_a_sloppy_or_cut_feed_keeps_its_whole_items(read):
    items = [(1, "Pier 1\n\nFish & chips 1"), (2, "Pier 2\n\nFish & chips 2")]
    assert brief(read({"news/feed": RSS})) == items
    assert brief(read({"news/a.xml": RSS[:-40]})) == [items[0], (2, "the feed is cut short")]
    assert read({"news/a.xml": RSS.replace("<guid>", "<author>a@port.example (Ida)</author><guid>")})[0].author == "Ida"
    assert read({"news/a.xml": RSS.replace("Pier 1", "&#55357;&#56832;")})[0].title == "😀"
    assert brief(read({"news/a.xml": "<urlset/>"})) == [(None, "the file is not an RSS or Atom feed")]


def response(path, body, status="200 OK", kind="text/html", more=""):
    block = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n{more}\r\n".encode() + body
    head = (
        f"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: <https://port.example/{path}>\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


CRAWL = [
    response("a", PAGE.format("Café shut").encode("cp1252"), kind="text/html; charset=ISO-8859-1"),
    response("gone", PAGE.format("Not found").encode(), "404 Not Found"),
    response("a.css", b"p {}", kind="text/css"),
    response("b", brotlicffi.compress(PAGE.format("Pier open").encode()), more="Content-Encoding: br\r\n"),
]


@pytest.mark.parametrize("data", [b"".join(CRAWL), gzip.compress(b"".join(CRAWL)), b"".join(map(gzip.compress, CRAWL))])
def test_a_crawl_gives_its_pages(read, data):
    assert [(page.line, page.url, page.title) for page in read({"website/a.warc.gz": data})] == [
        (1, "https://port.example/a", "Café shut"),
        (4, "https://port.example/b", "Pier open"),
    ]


def test_a_cut_crawl_says_so(read):
    page, cut = read({"website/a.warc": (CRAWL[0] * 2)[:-30]})
    assert (page.title, cut.line, cut.reason) == ("Café shut", 2, "https://port.example/a: the record is cut short")


def test_wikiextractor(read):
    pages = (
        '<doc id="1" url="https://zh.wiki.example/?curid=1" title="The "Gull"">\nThe "Gull"\n\nA ferry.\n</doc>\n'
        '<doc id="2" url="https://zh.wiki.example/?curid=2" title="Pier">\nPier\n\nIt is'
    )
    assert brief(read({"wiki/AA/wiki_00.bz2": bz2.compress(pages.encode())})) == [
        (1, 'The "Gull"\n\nA ferry.'),
        (6, "the file is cut short: the page has no </doc>"),
    ]


def script(name, *items):
    return f"window.YTD.{name}.part0 = {json.dumps(items, indent=1)};"


def test_an_x_archive_gives_its_posts_whole_and_nothing_private(read):
    tweet = {"id_str": "71", "created_at": "Tue Mar 05 12:00:00 +0000 2024", "full_text": "Pier &amp; dock shut, and…"}
    note = {"createdAt": "2024-03-05T12:00:00.000Z", "core": {"text": "Pier & dock shut, and so is the road"}}
    other = note | {"core": {"text": "Another note of that second"}}
    files = {
        "data/tweets.js": script("tweets", {"tweet": tweet}),
        "data/tweets-part1.js": script("tweets", {"tweet": {"id_str": "72", "full_text": "Open"}}),
        "data/note-tweet.js": script("note_tweet", {"noteTweet": other}, {"noteTweet": note}),
        "data/account.js": script("account", {"account": {"username": "desk"}}),
        "data/direct-messages.js": script("direct_messages", {"text": "Private"}),
        "data/tweets_media/71-a.jpg": b"picture",
        "data/direct_messages_media/9-a.jpg": b"picture",
        "assets/images/icon.png": b"picture",
        "Your archive.html": "<html></html>",
    }
    later, first = read({f"twitter-2024/{name}": content for name, content in files.items()})
    assert (first.tweet_topic, first.author, later.author) == (note["core"]["text"], "desk", "desk")
    assert [media.file for media in first.media] == ["twitter-2024/data/tweets_media/71-a.jpg"]


def chat(number, name):
    messages = [{"id": n, "type": "message", "from": name, "text": f"{name} notice {n}"} for n in (1, 2)]
    return {"name": name, "type": "public_channel", "id": number, "messages": messages}


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_telegram_account_keeps_its_chats_apart(read, sort_keys):
    account = {
        "about": "Your data",
        "contacts": {"list": [{"first_name": "Ida"}]},
        "chats": {"list": [chat(11, "Harbour")]},
        "left_chats": {"list": [chat(12, "Valley")]},
    }
    sources = read({"telegram/result.json": json.dumps(account, sort_keys=sort_keys)})
    assert [s.tweet_topic for s in sources] == [f"{name} notice {n}" for name in ("Harbour", "Valley") for n in (1, 2)]
    assert len({source.source_id for source in sources}) == 4
    alone = read({"telegram/result.json": json.dumps(chat(12, "Valley"), sort_keys=sort_keys)})
    assert [source.source_id for source in alone] == [source.source_id for source in sources[2:]]


def test_records_that_follow_a_telegram_export_are_read(read):
    loose = {"id": 1, "chat_id": 13, "text": "Loose notice"}
    items = read({"telegram/a.jsonl": [chat(11, "Harbour"), loose, chat(12, "Valley"), [loose | {"id": 2}], 7]})
    assert [text for _, text in brief(items)] == [
        *("Harbour notice 1", "Harbour notice 2", "Loose notice"),
        *("Valley notice 1", "Valley notice 2", "Loose notice", "not a JSON object"),
    ]
    assert len({source.source_id for source in items[:-1]}) == 6


def test_half_an_emoji_does_not_end_a_telegram_export(read):
    first, _ = read({"telegram/result.json": json.dumps(chat(11, "😀" * 900 + "\ude00"))})
    assert first.tweet_topic == "😀" * 900 + " notice 1"


def test_a_cut_telegram_export_keeps_what_came_before(read):
    first, cut = read({"telegram/result.json": json.dumps(chat(11, "Harbour"))[:-20]})
    assert first.tweet_topic == "Harbour notice 1"
    assert "cut short after its message 1" in cut.reason


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("news/a.xml", ATOM.format("utf-8").encode()),
        ("website/a.warc", b"".join(CRAWL[1:3]) + CRAWL[0][:200]),
        ("telegram/result.json", json.dumps(chat(11, "Harbour")).encode()),
        ("twitter/tweets.js", script("tweets", {"tweet": {"id_str": "1", "full_text": "Shut"}}).encode()),
        ("news/a.csv", b'id,text\n1,"Shut, ""now"""\n2,"a\nb"\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_gives_sources_or_rejects_and_never_an_error(read, name, data):
    pick = random.Random(name)
    for _ in range(15):
        start = pick.randrange(len(data))
        assert read({name: data[:start] + pick.randbytes(pick.randrange(3)) + data[start + pick.randrange(30) :]})
