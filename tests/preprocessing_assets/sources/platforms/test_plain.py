import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.records import Source

TIME = datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
ISO = "2024-03-05T08:30:00Z"


@pytest.mark.parametrize(
    "record",
    [
        {"id": 7, "title": "Dam", "context": "Gates open", "created_at": ISO, "author": "Mei"},
        {"ID": "7", "Headline": "Dam", "Article Content": "Gates open", "pubDate": ISO, "user": {"name": "Mei"}},
        {"编号": 7.0, "标题": "Dam", "正文": ["Gates open"], "日期": "2024/3/5", "时间": "8:30", "作者": ["Mei"]},
        {"文章ID": " 7", "標題": "Dam", "內容": "Dam\n\nGates open", "發佈時間": ISO, "暱稱": "Mei"},
        {
            "id": 7,
            "title": {"rendered": "<b>Dam</b>"},
            "text": "",
            "content": {"rendered": "<p>Gates open</p>"},
            "date": ISO,
            "byline": "Mei",
        },
        {
            "_id": "7",
            "_source": {"title": "Dam", "summary": "Gates…", "body": "Gates open", "time": ISO, "from": "Mei"},
        },
        {
            "7": {
                "title": "Dam",
                "text": "Gates",
                "full_text": "Gates open",
                "date": ISO,
                "author": "Mei",
                "error": None,
            }
        },
    ],
)
def test_usual_names(read, record):
    [source] = read({"website/a.bcp": [record]})
    assert (source.original_id, source.title, source.tweet_topic) == ("7", "Dam", "Dam\n\nGates open")
    assert (source.published_at, source.author) == (TIME, "Mei")


def test_ids_keep_every_digit_or_are_not_used(read):
    ids = ["1765000000000000123", "1765000000000000123.0", "9" * 30, "0", "1.765e18", '"1.765E+18"']
    sources = read({"twitter/a.bcp": "".join(f'{{"id": {id}, "text": "Note {n}"}}\n' for n, id in enumerate(ids))})
    assert [source.original_id for source in sources[:4]] == [ids[0], ids[0], ids[2], "0"]
    assert sources[4].source_id != sources[5].source_id
    assert all("lost digits" in source.warnings[0] for source in sources[4:])


def test_ids_are_scoped_by_host_else_folder(read):
    def ids(folder, *records):
        return [source.source_id for source in read({f"{folder}/a.bcp": [{"text": "Note"} | r for r in records]})]

    north, south = ({"id": 12, "url": f"https://{host}.example/12"} for host in ("north", "south"))
    distinct = ids(
        "news-a", north, south, {"id": 12}, {"id": "aB"}, {"id": "Ab"}, {}, {"author": "Mei"}, {"url": "http://["}
    )
    distinct += ids("news-b", {"id": 12}) + ids("website-a", north)
    assert len(set(distinct)) == 10
    assert ids("news-b", north | {"url": "http://WWW.north.example/x", "text": "Edited"}) == distinct[:1]
    assert ids("twitter-a", {"id": 12}) == ids("twitter-b", north)


def test_records_with_no_id_do_not_collapse_on_a_shared_url(read):
    placeholders = [{"url": "N/A", "text": text} for text in ("One", "Two")]
    comments = [{"url": "https://north.example/a", "parent_id": 1, "text": text} for text in ("One", "Two")]
    assert len({source.source_id for source in read({"news/a.bcp": placeholders + comments})}) == 4


def test_comments_find_their_parents(read):
    comments = [
        {"id": 20, "parent_id": 1, "text": "No URL here"},
        {"id": 21, "parent_id": 20, "text": "Reply", "url": "https://north.example/c/21"},
        {"id": 22, "parent_url": "https://north.example/a", "text": "By address"},
        {"comment_id": 1, "article_id": 1, "parent_id": 0, "text": "Numbered apart"},
        {"comment_id": 2, "article_id": 1, "parent_id": 3, "text": "Before its parent"},
        {"comment_id": 3, "article_id": 1, "text": "Third"},
        {"id": 23, "parent_id": 1, "text": "Another site", "url": "https://south.example/23"},
    ]
    nested = [{"id": 50, "text": "Nested", "replies": [{"id": 51, "text": "Deeper"}]}]
    post = {"id": 1, "url": "https://north.example/a", "text": "Post", "comments": nested}
    sources = read({"website/comments.bcp": comments, "website/posts.bcp": [post]})
    texts = {source.source_id: source.tweet_topic for source in sources}
    parents = ["Post", "No URL here", "Post", "Post", "Third", "Post", None, None, "Post", "Nested"]
    assert [texts.get(source.parent_source_id) for source in sources] == parents


def test_a_record_with_no_text_needs_a_link_or_a_parent(read):
    records = [{"text": "https://a.example/1"}, {"parent_id": 5}, {"image": "gone.png"}, {"text": "<p> </p>"}]
    items = read({"twitter/a.bcp": records})
    assert [isinstance(item, Source) for item in items] == [True, True, False, False]
    assert "gone.png" in items[2].reason


def test_an_unreadable_time_is_reported_and_the_crawl_time_does_not_stand_in(read):
    [source] = read({"news/a.bcp": [{"text": "Note", "publish_time": "03/04/2024", "timestamp": 1709627400}]})
    assert source.published_at is None
    assert source.warnings == ["the time '03/04/2024' could have its day or its month first"]


def test_settings_map_a_private_format(read):
    record = {
        "k": {"no": 4},
        "parts": [{"p": "One"}, {"p": "Two"}],
        "at": ["2024-03-05 16:30"],
        "data": [{"text": "x"}],
    }
    fields = {"news": {"id": "k.no", "text": "none"}, "News-Wire*": {"text": "parts.p", "time": "at.0"}}
    [source] = read({"news-wire/a.bcp": [record]}, fields=fields, timezones={"news": "Asia/Shanghai"})
    assert (source.original_id, source.tweet_topic, source.published_at) == ("4", "One\n\nTwo", TIME)


NAMES = """
id text title url date user media links parent comments data includes tweets entities extended_tweet urls type
referenced_tweets retweeted_status attachments attachment link message revisions latest pages qid aliases meta_data
wikitext comment_id post_id labels properties error code relation
"""
KEYS = NAMES.split()
VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 7, 1.5, 1e300, "", "Q5", "1_2_3", "a\0\ud83d", "http://[", "retweeted", "{{a", "7:00"]
    ),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(KEYS), values, max_size=6),
    max_leaves=15,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=8))
def test_any_record_gives_a_storable_source_or_a_reject(read, record):
    files = {f"{folder}/a.bcp": [record] for folder in ("twitter", "facebook", "news", "wiki")}
    items = read(files)
    assert {item.file for item in items} == set(files)
    for item in items:
        names = ["original_id", "tweet_topic", "title", "url", "author", "links", "details", "warnings", "reason"]
        stored = json.dumps([getattr(item, name, None) for name in names], ensure_ascii=False).encode()
        assert b"\\u0000" not in stored
