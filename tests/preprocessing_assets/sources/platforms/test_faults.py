"""Text, ids and times that are easily lost or garbled, and what is no record at all."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.cleaning import clean, clean_post
from preprocessing_assets.sources.fields.ids import true_id
from preprocessing_assets.sources.markup.page import map_page
from preprocessing_assets.sources.markup.wikitext import plain_text

TIME = datetime(2024, 3, 5, 8, 30, tzinfo=UTC)
ISO = "2024-03-05T08:30:00Z"
HEADLINE = "Crane shuts the old pier"
LONG_NAME = "The Port and Valley Evening Post"
PARAGRAPH = "<p>The harbour master closed the pier on day %d, after a crane had fallen across both of its sheds%s</p>"


def page(head="", before="", between=""):
    text = PARAGRAPH % (1, ".") + PARAGRAPH % (2, ":") + between + PARAGRAPH % (3, ".")
    return (
        f"<html><head>{head}</head><body><ul><li><a href='/'>Menu</a></li></ul>{before}<div>{text}</div></body></html>"
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"description": "Pier shut.", "content:encoded": "<p>Pier shut. None were hurt.</p>"},
        {"text": "Pier shut.", "content_html": "<p>Pier shut. None were hurt.</p>"},
        {"description": "Pier shut.", "summary": "Pier shut. None were hurt."},
        {"text": "Pier shut. None were hurt.", "html": "<p>Pier shut. None were hurt.</p><p>Map</p>"},
    ],
)
def test_the_full_text_wins_over_a_summary(read, fields):
    assert read({"news/a.json": [fields]})[0].tweet_topic == "Pier shut. None were hurt."


@pytest.mark.parametrize(
    "block",
    [
        "<section><section><span>Weir</span></section><section>Quay</section></section>",
        "<ul><li>Weir</li><li>Quay</li></ul>",
        "<ol><li><a href='/w'>Weir</a></li><li><a href='/q'>Quay</a></li></ol>",
        "<h2>Weir</h2><div>Quay</div>",
    ],
)
def test_short_blocks_among_paragraphs_stay(block):
    text = map_page(page(between=block)).text
    assert "sheds:\n\nWeir\n\nQuay\n\nThe harbour" in text
    assert "Menu" not in text


@pytest.mark.parametrize(
    "fields",
    [
        {"summary": "Shut", "sections": [{"title": "Where", "sections": [{"text": "Weir"}, {"paragraphs": ["Quay"]}]}]},
        {"text": "Shut", "sections": [{"name": "Where", "has_parts": [{"value": "Weir"}, {"value": "Quay"}]}]},
        {"content": [{"text": "Shut"}, {"type": "list", "heading": "Where", "items": ["Weir", "Quay"]}]},
        {"text": ["Shut", "Where", "Weir", "Quay"], "sections": ["World", {"name": "Asia"}]},
        {"text": "Shut\n\nWhere\n\nWeir\n\nQuay", "sections": [{"title": "Where", "text": "Weir"}]},
    ],
)
def test_nested_sections_and_lists_in_a_record(read, fields):
    assert read({"news/a.json": [{"id": 1} | fields]})[0].tweet_topic == "Shut\n\nWhere\n\nWeir\n\nQuay"


def test_a_wechat_page(read):
    html = """<html><head><title></title><meta property="og:title" content="码头关闭"></head><body>
    <a id="js_name"> 港口发布 </a>
    <div id="js_content" style="visibility: hidden"><section><span>今起封闭</span></section>
    <ul><li>东岸</li></ul></div><p>微信扫一扫</p><script>var ct = "1709627400";</script></body></html>"""
    [source] = read({"微信/a.html": html})
    assert (source.tweet_topic, source.author, source.published_at) == (
        "码头关闭\n\n今起封闭\n\n东岸",
        "港口发布",
        TIME,
    )


@pytest.mark.parametrize(
    ("head", "before"),
    [
        (f"<title>Port News | {HEADLINE}</title>", ""),
        (f"<title>{HEADLINE}_Local_Port News</title>", f"<h1>Port News</h1><h1>{HEADLINE}</h1>"),
        ("<meta property='og:title' content='Port News'><title>Port News</title>", f"<article><h1>{HEADLINE}</h1>"),
        ("<title>Port News</title>", f"<header><h1>Port News</h1></header><article><h2>{HEADLINE}</h2>"),
        (f"<meta property='og:title' content='{HEADLINE} - Port'><meta property='og:site_name' content='Port'>", ""),
        (f"<title>{HEADLINE}</title>", "<h1 class='logo'>Port News</h1>"),
        (
            f"<title>{HEADLINE} | Port</title><meta property='og:title' content='Port'>",
            f"<h1>Port</h1><h2>{HEADLINE}</h2>",
        ),
        (f"<title>{LONG_NAME} - {HEADLINE}</title>", f"<h1>{LONG_NAME}</h1><h1>{HEADLINE}</h1>"),
        (f"<title>{HEADLINE} - {LONG_NAME}</title>", f"<article><h1>{HEADLINE}</h1></article><h2>{LONG_NAME}</h2>"),
        (f"<title>{HEADLINE}_Local_Port</title>", f"<div class='title'>{HEADLINE}</div>"),
        ("<title>Port</title>", f"<h1><a href='https://port.example/'>Port</a></h1><h2>{HEADLINE}</h2>"),
        (f"<title>{LONG_NAME}</title><meta name='ArticleTitle' content='{HEADLINE}'>", ""),
    ],
)
def test_the_sites_name_is_not_the_title(head, before):
    assert map_page(page(head, before)).title == HEADLINE


@pytest.mark.parametrize(
    ("wikitext", "text"),
    [
        ("{{w|Old Pier}}, {{W|Orra Quay|the quay}}, {{w|1=Weir}}", "Old Pier, the quay, Weir"),
        ("{{ill|Orra (river)|de|Orra|lt=Orra}}", "Orra"),
        ("{{link-en|旧码头|Old Pier}}、{{tsl|en|Quay|新码头}}、{{le|堰 (水利)|Weir|堰}}", "旧码头、新码头、堰"),
        ("{{ubl|Weir|Quay}}", "Weir\nQuay"),
    ],
)
def test_templates_that_stand_for_words(wikitext, text):
    assert plain_text(wikitext).strip() == text


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.integers(10**18, 2 * 10**18), st.integers(5, 16))
def test_the_url_mends_an_id_however_it_was_rounded(number, digits):
    url, other = f"https://x.com/a/status/{number}", f"https://x.com/a/status/{number + 3 * 10**18}"
    for rounded in (f"{number:.{digits}E}", round(number, digits - 18), int(float(number))):
        assert (true_id(rounded, url) or str(rounded), true_id(rounded, other)) == (str(number), "")


@pytest.mark.parametrize("text", ["码头关闭", "The café’s roof 🔥", "Привет"])
def test_utf8_that_was_read_as_latin1(read, text):
    garbled = text.encode().decode("latin-1")
    [source] = read({"news/a.json": [{"title": garbled, "author": garbled, "text": f"São Bento: {garbled}"}]})
    assert (source.title, source.author, source.tweet_topic) == (text, text, f"{text}\n\nSão Bento: {text}")


@pytest.mark.parametrize(
    "text",
    [
        "司机赵**与乘客孙**受伤",
        "张*三和李*四",
        "电话138***5678或139***1234",
        "住在**路**号",
        "**市**区**路",
        "王*、李*获救",
        "«café»… NÃO É",
    ],
)
def test_masks_and_accents_stay(text):
    assert clean(text) == clean_post(text) == text


def test_chinese_bold_is_still_markdown():
    assert clean("位于**北京**的仓库有**3**人受伤") == "位于北京的仓库有3人受伤"
    assert clean("共有**1000**人") == "共有1000人"


@pytest.mark.parametrize(
    "fields",
    [
        {"created_at": "2024-03-05 16:30", "timestamp": 1709627400},
        {"publish_date": "2024-03-05", "date": "2024-03-05T16:30:00+08:00"},
        {"created_at": "05/03/2024 09:30", "timestamp": "1709627400000"},
        {"created_at": "2024-03-05 16:30:00 CST", "date": "2024-03-05", "timezone": "+0800"},
        {"create_time": 1709656200, "create_date_time": "2024-03-05 16:30:00+08:00"},
        {"post_date": "2024-03-05 03:30:00", "post_date_gmt": "2024-03-05 08:30:00"},
        {"created_at": "2024-03-05 03:30", "timestamp": 1709631234},  # the second is a crawl's
    ],
)
def test_an_exact_time_wins_over_the_same_with_no_zone(read, fields):
    assert read({"news/a.json": [{"text": "Pier shut"} | fields]}, timezone="America/Lima")[0].published_at == TIME


@pytest.mark.parametrize(
    "markup",
    [
        f"<meta name='sailthru.date' content='{ISO}'>",
        f"<meta name='pubdate' content='2024-03-05 16:30'><meta itemprop='datePublished' content='{ISO}'>",
        f"<meta property='article:published_time' content='2024-03-05 16:30'><meta name='date' content='{ISO}'>",
        f'<script type="application/ld+json">{{"mainEntity": {{"datePublished": "{ISO}"}}}}</script>',
        f'<script>window.state = {{"story": {{"publishedAt": "{ISO}"}}}}</script>',
        "<script>var publish_time = 1709627400;</script>",
        "<span class='pub-time'>2024年3月5日 08:30</span>",
        "<script>data = {create_time: JsDecode('2024-03-05 08:30')}</script>",
        '<script>layer = {"articlePublishDate": "March 5, 2024 08:30 GMT"}</script>',
        f"<abbr class='published' title='{ISO}'>Tuesday</abbr>",
        "<span>来源：港口日报</span><span>发布时间：<b>2024-03-05 08:30</b></span>",
        "<span>2025年1月1日 09:00</span><h1>码头关闭</h1><span>2024年03月05日 08:30</span>",
    ],
)
def test_a_pages_time(read, markup):
    assert read({"news/a.html": page(before=markup)})[0].published_at == TIME


def test_the_times_of_listed_articles_are_not_the_pages():
    script = f'<script>more = [{{"publishedAt": "{ISO}"}}, {{"publishedAt": "2023-01-01"}}]</script>'
    assert map_page(page(script)).times == []


def test_a_column_whose_days_vary_has_its_year_last(read):
    sources = read({"news/a.csv": "text,date\nPier shut,05/03/24 08:30\nPier open,25/03/24 08:30\n"})
    assert [source.published_at for source in sources] == [TIME, TIME.replace(day=25)]


@pytest.mark.parametrize(
    ("others", "month"),
    [(["25/03/2024"], 3), (["03/25/2024 9:00 AM"], 5), (["25/03/2024", "03/25/2024"], None), (["25/03/24"], None)],
)
def test_a_column_settles_the_order_of_day_and_month(read, others, month):
    rows = [{"text": "Pier shut", "date": date} for date in ["05/03/2024 08:30", *others]]
    first, *_, alone = read({"news/a.json": rows, "news/b.json": rows[:1]})
    assert (first.published_at and first.published_at.month, alone.published_at) == (month, None)


@pytest.mark.parametrize(
    ("folder", "record"),
    [
        ("twitter", {"title": "Unauthorized", "type": "about:blank", "status": 401, "detail": "Unauthorized"}),
        ("twitter", {"title": "UsageCapExceeded", "detail": "Monthly cap", "type": "https://api.example/cap"}),
        ("twitter", {"message": "Internal Server Error"}),
        ("weibo", {"ok": 0, "msg": "这里还没有内容"}),
        ("weibo", {"user_id": "7", "nickname": "北坡", "desc": "爱好摄影", "fans": 12}),
        ("telegram", {"ok": False, "error_code": 429, "description": "Too Many Requests: retry after 5"}),
        ("telegram", {"id": 1, "type": "service", "action": "edit_group_title", "title": "Harbour", "text": ""}),
        ("wechat", {"errcode": 45009, "errmsg": "reach max api daily quota limit"}),
        ("news", {"statusCode": 502, "message": "The upstream server is down"}),
        ("news", {"url": "https://a.example/1", "html": "<html><title>404 Not Found</title><p>nginx</p></html>"}),
        ("wiki", {"title": "Pier", "text": "#redirect [[Old Pier]]\n{{R from move}}"}),
        ("wiki", {"id": "6", "url": "https://wiki.example/wiki?curid=6", "title": "Pier", "text": ""}),
        ("wiki", {"title": "码头", "wikitext": "#重定向 [[旧码头]]"}),
        ("wiki", {"title": "碼頭", "text": "#重新導向[[舊碼頭]]"}),
    ],
)
def test_what_is_no_record_is_rejected(read, folder, record):
    [reject] = read({f"{folder}/a.json": [record]})
    assert ", not a" in reject.reason


@pytest.mark.parametrize(
    "record",
    [
        {"title": "Too Many Requests", "text": "Why the ticket site fell over", "status": 429},
        {"message": "Pier shut", "status": "published", "created_at": ISO},
        {"title": "Pier shut", "detail": "None hurt", "type": "news"},
        {"title": "Redirect", "text": "Redirect is a word for sending traffic another way."},
    ],
)
def test_a_record_that_only_looks_like_none_stays(read, record):
    assert read({"wiki/a.json": [record]})[0].tweet_topic
