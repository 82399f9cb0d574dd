"""Records whose fields overlap, are split, or are laid out by a tool."""

import pytest

LEAD = "The harbour’s master closed the old pier on Tuesday after the storm had torn away its railings and its lamps."


def one(read, record):
    [source] = read({"news-a/a.bcp": [record]})
    return source


@pytest.mark.parametrize(
    ("fields", "time"),
    [
        ({"date": "2024-03-05", "time": "2024-03-05 16:30:00"}, "05 16:30"),
        ({"date": "2024-03-05", "time": "2024-03-09 16:30:00"}, "05 00:00"),
        ({"日期": "2024年3月5日", "时间": "下午4:30"}, "05 16:30"),
        ({"date": 20240305, "time": "16:30"}, "05 16:30"),
        ({"date": "2024-03-05", "time": "16:30:00", "timezone": "+0800"}, "05 08:30"),
        ({"date": "2024年3月5日 晚上12点"}, "06 00:00"),
    ],
)
def test_a_time_in_parts(read, fields, time):
    assert f"{one(read, {'text': 'Gates open'} | fields).published_at:%Y-%m-%d %H:%M}" == f"2024-03-{time}"


@pytest.mark.parametrize(
    ("record", "text"),
    [
        ({"text": "Gates open", "content": "<div class='player'></div>"}, "Gates open"),
        ({"text": "<details><summary>Gates</summary></details><svg></svg><input>"}, "Gates"),
        ({"description": LEAD, "content": LEAD[:90] + "…"}, LEAD),
        ({"description": LEAD, "content": LEAD[:90].replace("’", "") + "… [+900 chars]"}, LEAD),
        ({"content": "<li>Gates open</… [+900 chars]"}, "Gates open…"),
    ],
)
def test_the_fullest_text_is_kept_once(read, record, text):
    assert one(read, record).tweet_topic == text


def test_a_placeholder_does_not_hide_an_id(read):
    assert one(read, {"id": "null", "article_id": 77, "text": "Gates open"}).original_id == "77"


def test_a_rounded_parent_is_reported(read):
    source = one(read, {"id": 1, "text": "Gates open", "parent_id": 1.7650000000000003e18})
    assert source.parent_source_id is None
    assert "lost digits" in source.warnings[0]


@pytest.mark.parametrize(
    "fields",
    [
        {"comments": 1, "comments_full": [{"comment_id": 2, "comment_text": "Well done"}]},
        {"comments": ["Well done", "c7"]},
    ],
)
def test_comments_are_not_lost(read, fields):
    post, comment = read({"facebook-a/a.bcp": [{"post_id": 1, "text": "Gates open"} | fields]})
    assert (comment.tweet_topic, comment.parent_source_id) == ("Well done", post.source_id)


def test_equal_comments_under_two_posts_are_two_sources(read):
    posts = [{"id": number, "text": "Gates open", "comments": [{"text": "Well done"}]} for number in (1, 2)]
    assert len({source.source_id for source in read({"facebook-a/a.bcp": posts})}) == 4
