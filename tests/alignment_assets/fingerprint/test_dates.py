from datetime import UTC, datetime

import pytest

from alignment_assets.fingerprint.analysis import Text, analyse

THURSDAY = datetime(2024, 3, 7, 9, tzinfo=UTC)


def dates(text, published=THURSDAY):
    return " ".join(analyse([Text(text, published=published)])[0].dates)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It began Tuesday and ended last night.", "2024-03-05 2024-03-06"),
        ("It began Thursday, not last Thursday.", "2024-03-07 2024-02-29"),
        ("The court will sit on Monday.", "2024-03-11"),
        ("It fell on Friday, Feb. 2, three days ago he said.", "2024-02-02 2024-03-04"),
        ("On Dec. 30 and on 5th of March", "2023-12-30 2024-03-05"),
        ("July 7 , 2012 and 1 May 1999", "2012-07-07 1999-05-01"),
        ("2024-01-31, 25/12/2023 and 2/23/2015", "2024-01-31 2023-12-25 2015-02-23"),
        ("03/04/2024 is ambiguous, and 30 February is no day", ""),
        ("They may 5 times march 3 miles, every Monday, says USA Today", ""),
        ("In March 2020 some 5 May2 codes", ""),
        ("昨天和上周三", "2024-03-06 2024-02-28"),
        ("禮拜一、後天", "2024-03-04 2024-03-09"),
        ("3月5日（周二）", "2024-03-05"),
        ("据5日报道，会议将于9日举行", "2024-03-05 2024-03-09"),
        ("28日的消息", "2024-02-28"),
        ("4月30日至2日", "2024-04-30 2024-05-02"),
        ("去年十二月二十五日，上月3日", "2023-12-25 2024-02-03"),
        ("民國105年6月15日", "2016-06-15"),
        ("目前天气不错，说明天气好，7日内有效，每周一次", ""),
    ],
)
def test_days_are_read(text, expected):
    assert dates(text) == expected


@pytest.mark.parametrize("published", [None, datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)])
def test_without_a_day_of_publication_only_full_dates_count(published):
    assert dates("Yesterday, tomorrow, March 5, 昨天, 2020年11月5日", published) == "2020-11-05"


@pytest.mark.parametrize(
    ("text", "hour", "expected"),
    [
        ("A barge sank off Auckland on Friday.", 13, "2024-03-08"),
        ("A barge sank off Auckland on Friday.", 9, "2024-03-01"),
        ("A barge sank off Auckland last Friday.", 13, "2024-03-01"),
        ("A barge sank off Auckland on Saturday.", 23, "2024-03-02"),
        ("A barge sank off Chicago on Friday.", 22, "2024-03-01"),
        ("A barge sank on Friday.", 20, "2024-03-08"),
        ("周五，一艘驳船在芝加哥沉没。", 17, "2024-03-08"),
        ("上周五，一艘驳船沉没。", 17, "2024-03-01"),
    ],
)
def test_a_weekday_that_has_begun_on_the_spot_is_not_last_weeks(text, hour, expected):
    assert dates(text, THURSDAY.replace(hour=hour)) == expected
