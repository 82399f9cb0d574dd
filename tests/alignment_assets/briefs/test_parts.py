"""Titles, the day, the summary and coverage, from sources in memory."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from alignment_assets.briefs.compose import MAX_READ, brief, headings, worth_reading
from alignment_assets.briefs.coverage import coverage
from alignment_assets.briefs.days import happened_on
from alignment_assets.briefs.model import Source
from alignment_assets.briefs.summary import summary
from alignment_assets.briefs.titles import headline_of
from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.matching.items import Item

NOON = datetime(2024, 5, 6, 12, tzinfo=UTC)
HEADLINE = "Barge hits a footbridge in Porto"


def heading(members, core_id, text_of):
    return headings([(members, core_id)], text_of)[0]


def item(source_id, headline="", language="en", dates=(), published=NOON, voice="report"):
    return Item(source_id, "news", published, None, None, [], headline, language, voice, list(dates), [], [], "")


@pytest.mark.parametrize(
    "text",
    [
        f"May 6, 2024, 1:12 PM\n{HEADLINE}",
        f"6 May 2024 Last updated at 17:50 GMT\n{HEADLINE}",
        f"Updated : Monday , 06 / 05 / 2024 20 : 09 IST\n{HEADLINE}",
        f"2024年5月6日 星期一 12:00\n{HEADLINE}",
        f"The Douro Gazette\nBy Ana Sousa | Staff\nBreaking news\n{HEADLINE}",
        f"Skip to content\nThis site uses cookies to improve it\n{HEADLINE}",
        f"{HEADLINE} | World | The Douro Gazette",
        f"{HEADLINE} - dourodaily.com - Porto, Portugal",
        f"{HEADLINE} - WDRO-TV: News, Weather and Sports for the whole of the Douro valley",
        f"Douro News - {HEADLINE}",
        f"PORTO (Reuters) - {HEADLINE}",
        f"RT @desk: {HEADLINE} #porto #barge",
    ],
)
def test_a_title_is_no_date_site_or_boilerplate(text):
    assert headline_of(text) == HEADLINE


@pytest.mark.parametrize(
    "title",
    [
        "By Christmas the bridge will be open again",
        "Porto - Lisbon line closed after crash",
        "Mayor sues the Douro Gazette",
        "March on parliament turns violent",
        "Home of the mayor burns down",
        "突发！波尔图一驳船撞上人行桥",
        "警方发布驳船撞桥事故通报",
        "驳船撞桥事故情况通报",
        "EXO粉丝挤爆机场",
    ],
)
def test_a_real_headline_stays_whole(title):
    assert headline_of(f"{title}\n\nMore follows in the text.") == title


def test_chinese_headlines_lose_their_site():
    assert headline_of("波尔图一驳船撞上人行桥_国际频道_杜罗网") == "波尔图一驳船撞上人行桥"
    assert headline_of("【波尔图一驳船撞上人行桥】据当地媒体报道，六人受伤。") == "波尔图一驳船撞上人行桥"


def test_each_language_has_its_own_title_or_none():
    members = [item("a", "May 6, 2024"), item("b", "波尔图一驳船撞上人行桥", "zh"), item("c", HEADLINE)]
    found = heading(members, "a", lambda _: "")
    assert found.titles == {"en": (HEADLINE, "c"), "zh": ("波尔图一驳船撞上人行桥", "b")}
    assert found.title == (HEADLINE, "c")
    alone = heading([item("a", "Douro Gazette")], "a", lambda _: f"Douro Gazette\n\n{HEADLINE}")
    assert alone.titles == {"en": (HEADLINE, "a")}


@pytest.mark.parametrize(
    ("language", "foreign", "own"),
    [
        ("zh", "[Radio Special] BARGE IN THE NEWS 新闻", "波尔图一驳船撞上人行桥。"),
        ("zh", "はしけが歩道橋に衝突した", "Transdouro一驳船撞上Ribeira人行桥。"),
        ("en", "波尔图一驳船撞上人行桥", "A barge hit Porto’s 里贝拉 footbridge."),
    ],
)
def test_a_title_and_a_summary_are_in_their_language(language, foreign, own):
    members, text = [item("a", foreign, language)], f"{foreign}\n\n{foreign * 2}。\n{own}"
    assert heading(members, "a", lambda _: text).titles == {language: (own, "a")}
    assert heading(members, "a", lambda _: foreign).titles == {}
    assert [one.text for one in summary([Source("a", "news", language, text=text)], "a")] == [own]


def test_a_title_whose_toll_has_changed_gives_way():
    first, second, later = "Four dead as barge hits bridge", "Seven dead as barge hits bridge", NOON + timedelta(days=1)
    members = [item("a", first), item("b", "驳船撞桥致4人死亡", "zh"), item("c", "Barge crew held", published=later)]

    def titles(latest):
        texts = {"c": f"Barge crew held\n\n{latest}"}
        found = heading(members, "a", lambda one: texts.get(one.source_id, one.headline))
        return [title.text for title in found.titles.values()]

    assert titles("Four people died.") == titles("Two nurses died.") == [first, "驳船撞桥致4人死亡"]
    assert titles("Seven people died.") == ["Barge crew held", "驳船撞桥致4人死亡"]  # the only Chinese one stays
    members.append(item("d", second, published=NOON + timedelta(hours=5)))
    assert titles("Seven people died.")[0] == second
    members[0] = item("a", f"{HEADLINE}, four dead")
    assert titles("Seven people died.")[0] == HEADLINE


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("A barge hit a bridge in Auckland, New Zealand, on Friday.", "2024-05-10"),
        ("A barge hit a bridge in Auckland, New Zealand, on May 10.", "2024-05-10"),
        ("A barge hit a bridge in Auckland, New Zealand, last Friday.", "2024-05-03"),
        ("A barge hit a bridge in Porto, Portugal, on May 3.", "2024-05-03"),
        ("A barge hit a bridge in Porto, Portugal, on May 10.", None),
        ("A barge hit a bridge on Friday.", None),
        ("周五，一艘驳船撞上人行桥。", "2024-05-10"),
        ("上周五，一艘驳船撞上人行桥。", "2024-05-03"),
    ],
)
def test_days_are_those_of_the_place(text, day):
    thursday_evening = datetime(2024, 5, 9, 20, tzinfo=UTC)
    (read,) = analyse([Text(text, None, thursday_evening, "news", None)])
    source = replace(
        item("a", text, read.language, read.dates, thursday_evening), words=read.words, entities=read.entities
    )
    found = heading([source], "a", lambda _: text).day
    assert (found and found.day.isoformat()) == day


@pytest.mark.parametrize(
    ("named", "day"),
    [
        ([[]], None),
        ([["2024-05-04"]], "2024-05-04"),
        ([["2024-05-20"]], None),  # still to come
        ([["1961-02-03", "2024-05-05"]], "2024-05-05"),  # a birth, and the death that is the news
        ([["2021-03-03"]], "2021-03-03"),
        ([["2024-05-06", "2024-05-04"], ["2024-05-04"], ["2024-05-06", "2024-05-04"]], "2024-05-04"),
        ([["2024-05-05"], ["2024-05-05"], ["2024-05-01"]], "2024-05-05"),
    ],
)
def test_the_day_is_the_one_that_sources_tell(named, day):
    found = happened_on([item(f"s{n}", dates=dates) for n, dates in enumerate(named)])
    assert (found and found.day.isoformat()) == day


@pytest.mark.parametrize(("told", "day"), [("Sunday", "2024-05-05"), ("Monday, as on Sunday", "2024-05-06")])
def test_a_pages_own_date_is_not_the_day(told, day):
    text = f"Posted: Monday, May 6, 2024 1:42 PM EST\nA barge hit the bridge on {told}."
    (found,) = analyse([Text(text, None, NOON, "news", None)])
    assert happened_on([replace(item("a", dates=found.dates), words=found.words)]).day.isoformat() == day


REPORTS = [
    "Barge hits bridge\n\nPORTO (Wire) - A gravel barge struck a footbridge in Porto on Monday, injuring six people. "
    "The captain blamed a failed rudder, the harbour office said. He has sailed the river for thirty years.",
    "Six hurt\n\nSix people were injured when a gravel barge struck a Porto footbridge on Monday. "
    "Engineers closed the crossing until its piers are inspected. Sign up for our newsletter today.",
    "Bridge shut\n\nA barge carrying gravel struck a footbridge in Porto, injuring six. "
    "According to the harbour office, the captain blamed a failed rudder. "
    "The crossing stays closed while engineers inspect the piers.",
]


def articles(texts):
    return [Source(f"s{n}", "news", "en", title=text.partition("\n")[0], text=text) for n, text in enumerate(texts)]


def test_a_summary_says_each_thing_once_and_from_different_sources():
    sentences = summary(articles(REPORTS), "s0")
    assert len({one.source.source_id for one in sentences}) == len(sentences) == 3
    assert "gravel" in sentences[0].text
    for fact in ("gravel", "rudder", "piers"):
        assert sum(fact in one.text for one in sentences) == 1
    assert all(one.text in REPORTS[int(one.source.source_id[1])] and "Wire" not in one.text for one in sentences)


def test_the_first_news_leads_even_if_a_later_page_is_the_core():
    later = NOON + timedelta(days=1)
    notice = replace(item("page", "Detours while the Porto footbridge is shut", published=NOON), source_type="website")
    members = [item("first", HEADLINE), notice, item("later", "Porto footbridge reopens", published=later)]
    assert heading(members, "page", str).title == heading(members, "later", str).title == (HEADLINE, "first")
    sources = [
        Source("first", "news", "en", published_at=NOON, text=REPORTS[0]),
        Source("post", "twitter", "en", published_at=NOON, text="We saw a gravel barge hit the Porto footbridge!"),
        Source(
            "later", "news", "en", published_at=later, text="The Porto footbridge that a barge struck has reopened."
        ),
    ]
    assert summary(sources, "later")[0].source.source_id == "first"


def test_a_lone_source_gives_its_opening():
    assert [one.text[:18] for one in summary(articles(REPORTS[:1]), "s0")] == [
        "A gravel barge str",
        "The captain blamed",
    ]


def test_a_sentence_with_a_caption_run_into_it_is_not_quoted():
    lead = "波尔图一艘驳船撞上人行桥，六人受伤。"
    source = Source("a", "news", "zh", text=f"受损的桥墩图源：杜罗网港务局称船舵失灵导致事故。\n{lead}")
    assert [one.text for one in summary([source], "a")] == [lead]


def test_copies_count_once_and_the_first_is_named():
    def source(name, hours, source_type="news", language="en", **fields):
        return Source(name, source_type, language, published_at=NOON + timedelta(hours=hours), **fields)

    found = coverage(
        [
            source("reprint", 1, url="https://b.example/1", duplicate_of="wire"),
            source("wire", 1, url="https://www.a.example/1"),
            source("post", 0, "weibo", "zh", author="小王"),
            source("repost", 2, "weibo", "zh", author="小李", relation="retweet"),
            Source("undated", "news", "en", url="https://a.example/2"),
        ]
    )
    assert (found.sources, found.copies, found.first.source_id) == (3, 2, "post")

    def table(shares):
        return [(share.name, share.sources, share.copies, share.first.source_id) for share in shares]

    assert table(found.languages) == [("en", 2, 1, "wire"), ("zh", 1, 1, "post")]
    assert table(found.platforms) == [("news", 2, 1, "wire"), ("weibo", 1, 1, "post")]
    assert table(found.outlets)[:2] == [("a.example", 2, 0, "wire"), ("小王", 1, 0, "post")]


def test_a_large_event_is_sampled_with_its_latest_toll_and_its_rare_language():
    times = (NOON + timedelta(minutes=n) for n in range(5000))
    sources = [Source(f"s{n}", "twitter", "en", published_at=time, text="3 dead") for n, time in enumerate(times)]
    sources[-1].text = "Toll rises to 12"
    sources[1234].language, sources[1234].text = "zh", "波尔图一艘驳船撞上人行桥。"
    assert len(worth_reading(sources, "s7")) <= MAX_READ + 2
    found = brief(sources, "s7", None)
    assert [figure.value for figure in found.tolls[0].figures] == [3, 12]
    assert [one.source.source_id for one in found.summary_zh] == ["s1234"]
    assert found.coverage.sources == 5000


def test_the_order_of_sources_changes_nothing():
    sources, chance = articles([*REPORTS, *REPORTS, "", "..."]), random.Random(2)
    expected = brief(sources, "s1", None)
    for _ in range(10):
        assert brief(chance.sample(sources, len(sources)), "s1", None) == expected
