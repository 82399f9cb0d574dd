"""Listing feeds by command, by OPML file and in config.yaml. Nothing here is polled."""

import json
import random
from base64 import urlsafe_b64encode
from uuid import UUID

import pytest

from eventalign.feeds.addresses import address, starred
from eventalign.feeds.listing import remove_feeds
from eventalign.feeds.opml import read_opml
from resources.errors import UserError
from resources.settings import Settings, load_settings
from tests.eventalign.commands import invoke

OPML = """<?xml version="1.0" encoding="UTF-8"?>
<opml version="2.0"><head><title>订阅</title></head><body>
<outline text="News"><outline text="Local">
  <outline type="rss" text="Orra" xmlUrl="https://orra.example/rss?a=1&amp;copy=2" htmlUrl="https://orra.example/"/>
</outline></outline>
<outline type="rss" text="快报" xmlUrl="https://kuaibao.example/新闻.xml"/>
<outline type="link" text="A page" url="https://orra.example/about"/>
</body></opml>
"""
URLS = ["https://orra.example/rss?a=1&copy=2", "https://kuaibao.example/%E6%96%B0%E9%97%BB.xml"]


@pytest.mark.parametrize(
    "content",
    [
        OPML.encode(),
        OPML.encode("utf-16"),
        OPML.replace("UTF-8", "gb2312").encode("gbk"),
        ("\n" + OPML.replace("&amp;", "&").replace("xmlUrl", "xmlurl").replace("\n", "\r\n")).encode("utf-8-sig"),
        OPML.replace("<title>订阅</title>", "<title/>").replace('xmlUrl="', 'xmlUrl=" feed:').encode(),
    ],
    ids=["clean", "utf-16", "gbk", "untidy", "feed scheme"],
)
def test_opml_as_readers_export_it(tmp_path, content):
    (path := tmp_path / "feeds.opml").write_bytes(content)
    assert read_opml(path) == (URLS, [])


def test_a_bad_entry_is_named_and_the_others_are_added(reader, tmp_path):
    (path := tmp_path / "feeds.opml").write_text(OPML.replace("https://kuaibao", "ftp://kuaibao")[:-10])
    said = invoke("feeds", "add", path, expect=1).output
    assert "1 added" in said and "feeds.opml, line 6: 'ftp://" in said and "is cut short" in said
    assert "no file orra.example" in invoke("feeds", "add", "orra.example", expect=1).output
    path.write_text("https://orra.example/rss")
    with pytest.raises(UserError, match="lists no feeds"):
        read_opml(path)


def test_adding_again_changes_only_what_is_asked(reader):
    def listed():
        return [(feed["url"], feed["full_text"]) for feed in json.loads(invoke("feeds", "list", "--json").output)]

    invoke("feeds", "add", "HTTP://Orra.example:80/rss#top", "--full-text")
    assert "0 added, 1 listed" in invoke("feeds", "add", "feed://orra.example/rss").output
    assert listed() == [("http://orra.example/rss", True)]
    invoke("feeds", "add", "http://orra.example/rss", "--no-full-text")
    assert listed() == [("http://orra.example/rss", False)]
    invoke("feeds", "remove", "http://orra.example/rss")
    assert listed() == []


def test_a_feed_of_the_config_is_changed_there(reader, tmp_path):
    settings = Settings(**dict(reader.settings) | {"feeds": [{"url": URLS[0], "full_text": True}]})
    with pytest.raises(UserError, match="change it there"):
        remove_feeds(reader.db, settings, [address(URLS[0])])
    (tmp_path / "config.yaml").write_text("feeds:\n- {url: 'https://orra.example/', fulltext: true}")
    with pytest.raises(UserError, match=r"config\.yaml: feeds\.0\.fulltext: there is no such setting"):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("path", "shown"),
    [
        ("/alerts/feeds/04718265930142857761/feed", "/alerts/feeds/0471***/feed"),
        ("/token/sesame/rss?Api_Key=sesame&q=1", "/token/***/rss?Api_Key=***&q=1"),
        ("/saved.rss?feed=5b1c09e7d2aa41f6&user=ann", "/saved.rss?feed=5b1c***&user=ann"),
        ("/2024/03/top10-world-news-of-the-UK/TechnologyAndScienceNews.xml?author=1234567890", None),
        ("/%E6%96%B0%E9%97%BB%E4%B8%AD%E5%BF%83/videos.xml?channel_id=UC7xQ2mfLr0Zp9tKq3vWb1aA", None),
    ],
)
def test_keys_in_an_address_are_starred_and_words_are_not(path, shown):
    host = "https://d3k9x1q7z2m8w4.example"
    assert starred(host + path) == host + (shown or path)


def test_a_random_key_is_starred_wherever_it_stands():
    chance = random.Random(3)
    for data in (chance.randbytes(16) for _ in range(300)):
        for key in data.hex(), str(UUID(bytes=data)), urlsafe_b64encode(data).decode().rstrip("="):
            for path in f"/{key}", f"/feeds/private-{key}/basic", f"/{key}.xml", f"/rss?u={key}":
                assert key[4:] not in starred(f"https://orra.example{path}")
