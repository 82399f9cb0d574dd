import json
from datetime import UTC, datetime

import pytest

from preprocessing_assets.sources.markup.page import map_page

TIME = datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
ISO = "2024-03-05T08:30:00Z"
URL = "https://port.example/crane"
PARAGRAPHS = [
    f"第{n}号码头因起重机倒塌而关闭，港务局表示没有人员受伤，货轮已改靠南岸泊位，调查仍在进行。" * 2 for n in "一二三四"
]
PAGE = f"""<!DOCTYPE html><html><head><meta charset="gb2312"><title>码头关闭</title><link rel="canonical" href="{URL}">
<meta name="author" content="林梅"><script type="application/ld+json">{{"datePublished": "{ISO}"}}</script></head>
<body><nav><a href="/">首页</a></nav><article><h1>码头关闭</h1><p>{"</p><p>".join(PARAGRAPHS)}</p></article>
<footer>版权所有</footer></body></html>"""


@pytest.mark.parametrize(
    "record",
    [
        {
            "status": "ok",
            "articles": [
                {
                    "source": {"id": "port"},
                    "author": "Mei",
                    "title": "Crane",
                    "url": URL,
                    "description": "Pier shut",
                    "publishedAt": ISO,
                    "content": "None hurt [+120 chars]",
                }
            ],
        },
        {
            "authors": ["Mei"],
            "title": "Crane",
            "url": URL,
            "description": "Pier shut",
            "maintext": "None hurt",
            "date_publish": "2024-03-05 08:30:00",
            "date_download": "2025-01-01 00:00:00",
        },
        {
            "authors": [],
            "title": "Crane",
            "url": URL,
            "text": "Pier shut\n\nNone hurt",
            "publish_date": "Tue Mar  5 16:30:00 2024",
            "images": ["https://port.example/logo.png"],
            "meta_data": {"author": "Mei", "article": {"published_time": ISO}},
        },
    ],
    ids=["NewsAPI", "news-please", "newspaper"],
)
def test_news(read, record):
    [source] = read({"news/a.json": [record]})
    assert (source.original_id, source.author, source.published_at, source.links) == (URL, "Mei", TIME, [])
    assert source.tweet_topic == "Crane\n\nPier shut\n\nNone hurt"


def test_api_errors_are_not_records(read):
    errors = [
        {"status": "error", "message": "Too many requests"},
        {"error": {"message": "Expired"}},
        {"code": 0, "message": "ok", "data": []},
    ]
    assert all("API" in reject.reason for reject in read({"news/a.json": errors}))


@pytest.mark.parametrize(
    "files", [{"website/a.html": PAGE.encode("gbk")}, {"website/a.bcp": json.dumps({"html": PAGE})}]
)
def test_a_page_is_reduced_to_its_main_text(read, files):
    [source] = read(files)
    assert source.tweet_topic == "\n\n".join(["码头关闭", *PARAGRAPHS])
    assert (source.url, source.author, source.published_at) == (URL, "林梅", TIME)


@pytest.mark.parametrize(
    "html",
    ["<p>Pier shut</p>", "Pier shut", '<?xml version="1.0" encoding="utf-8"?><html><body>Pier shut</body></html>'],
)
def test_a_tiny_page_keeps_its_text(html):
    assert (map_page(html).title, map_page(html).text) == ("", "Pier shut")


@pytest.mark.parametrize(
    ("wikitext", "text"),
    [
        (
            "The '''canal''' links [[Lake Orra|the lake]] to [[sea]]s.{{cn|date={{a}}}}",
            "The canal links the lake to seas.",
        ),
        ('A<ref name="a/b"/> [[b]]<ref>{{cite|x}} <i>Atlas</i></ref><!-- [[c]] --> [https://a.example map]', "A b map"),
        (
            "[[File:a.jpg|thumb|The [[lock]]]]Open\n== Route ==\n* East\n[[Category:Canals]][[de:Kanal]]",
            "Open\n\nRoute\n\nEast",
        ),
        ("{{convert|9|km|mi}} of {{lang|fr|[[eau]]}}, {{start date|2024|3|5}}", "9 km of eau, 2024-03-05"),
        (
            '[[Locks]]\n{| class="x"\n! Name !! Rise\n|-\n| style="a" | [[Top|Upper]] || 3 m\n|}',
            "Locks\n\nName Rise\nUpper 3 m",
        ),
        ("'''运河'''连接-{zh-hans:湖泊;zh-hant:湖}-[[分类:运河]]", "运河连接湖泊"),
        ("{{broken [[box]] and the rest", "broken box and the rest"),
    ],
)
def test_wikitext_under_text(read, wikitext, text):
    assert read({"wiki/a.bcp": [{"text": wikitext}]})[0].tweet_topic == text


HEAD = {"pageid": 8, "title": "Orra"}
REVISION = {"timestamp": ISO, "slots": {"main": {"*": "A '''lake'''."}}}


@pytest.mark.parametrize(
    "record",
    [
        {"query": {"pages": {"8": HEAD | {"revisions": [REVISION], "pageprops": {"wikibase_item": "Q9"}}}}},
        {"query": {"pages": [HEAD | {"extract": "<p>A lake.</p>", "touched": ISO, "qid": "Q9"}], "random": [HEAD]}},
        {
            "parse": HEAD
            | {
                "text": {"*": "<p>Box</p>"},
                "wikitext": {"*": "A [[lake]]."},
                "timestamp": ISO,
                "properties": [{"name": "wikibase_item", "*": "Q9"}],
            }
        },
        HEAD | {"extract": "A lake.", "timestamp": ISO, "wikibase_item": "Q9"},
    ],
)
def test_mediawiki(read, record):
    [source] = read({"wiki/a.json": [record]})
    assert (source.original_id, source.tweet_topic, source.published_at) == ("8", "Orra\n\nA lake.", TIME)
    assert source.details["qid"] == "Q9"


def test_entities(read):
    labels = {"en": {"language": "en", "value": "Orra"}, "zh": {"language": "zh", "value": "奥拉"}}
    item = {"entities": {"Q9": {"id": "Q9", "labels": labels, "aliases": {"en": [{"value": "Lake Orra"}]}}}}
    plain = {"title": "Mei", "qid": "Q10", "aliases": ["林梅"], "type": "Human"}
    assert [source.details for source in read({"wiki/a.json": [item, plain]})] == [
        {"qid": "Q9", "aliases": ["Lake Orra", "Orra", "奥拉"]},
        {"qid": "Q10", "aliases": ["林梅"], "kind": "person"},
    ]


def test_wiki_files(read):
    files = {
        "wiki/AA/wiki_00": [{"id": "8", "title": "Orra", "text": "Orra\n\nA lake."}],
        "wiki/canal.wikitext": "{{Infobox|name='''x'''}}The '''Orra Canal''' is long.",
        "wiki/missing.json": [{"query": {"pages": {"-1": {"title": "Nowhere", "missing": ""}}}}],
    }
    extracted, page, missing = read(files)
    assert extracted.tweet_topic == "Orra\n\nA lake."
    assert (page.original_id, page.tweet_topic) == ("canal", "Orra Canal\n\nThe Orra Canal is long.")
    assert "no such page" in missing.reason
