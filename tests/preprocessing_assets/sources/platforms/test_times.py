from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from preprocessing_assets.sources.fields.times import UnreadableTime, read_time

SHANGHAI = ZoneInfo("Asia/Shanghai")
SPELLINGS = [
    "2024-03-05T08:30:00.000Z",
    "2024-03-05 16:30",
    "2024-03-05T16:30:00+0800",
    "2024-03-05 08:30:00 UTC",
    "20240305T083000Z",
    "2024-03-05 08:30:00 +0000 UTC",
    "2024-03-05T09:30:00+01:00[Europe/Paris]",
    "Tue Mar 05 08:30:00 +0000 2024",
    "1709627400",
    "202403051630",
    "Tue, 05 Mar 2024 03:30:00 EST",
    "Tue Mar 05 16:30:00 CST 2024",
    "Tue Mar  5 16:30:00 2024",
    "March 5th, 2024 at 4:30 PM",
    "20240305163000",
    "Tue Mar 05 2024 16:30:00 GMT+0800 (中国标准时间)",
    "Tue Mar 05 2024 09:30:00 GMT+0100 (Central European Standard Time)",
    "2024-03-05 10:30 GMT+2",
    "2024-03-05 10:30 (UTC+02:00)",
    "5 Mar 2024 4:30pm",
    "4:30 PM · Mar 5, 2024",
    "Published: March 5, 2024 3:30 a.m. ET",
    "2024/3/5 16:30",
    "2024.03.05 16:30",
    "2024年3月5日16时30分",
    "2024年03月05日 星期二 下午4:30",
    "２０２４年３月５日　１６：３０",
    "2024年3月5号下午4点半",
    "2024/3/5 下午 04:30:00",
    "民國113年3月5日 16:30",
    "发布时间：2024-03-05 16:30",
    "北京时间2024年3月5日16:30",
    "2024年3月5日 16:30（北京时间）",
    "/Date(1709627400000)/",
    "1709627400.0",
    "05-Mar-2024 16:30",
    "2024-03-05 08:30 (UTC)",
    "2024年3月5日16:30:00+08:00",
    "2024-03-05 16:30:00 Asia/Shanghai",
]


@pytest.mark.parametrize(
    "value",
    [
        *SPELLINGS,
        *(1709627400 * 1000**n for n in range(4)),
        Decimal("1.7096274e12"),
        {"$date": {"$numberLong": "1709627400000"}},
    ],
)
def test_spellings(value):
    assert read_time(value, SHANGHAI) == datetime(2024, 3, 5, 8, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", ["2024-03-25", 20240325, "25/03/2024", "3/25/2024", "3/25/24", "25.03.2024", "2024年3月25日"]
)
def test_a_date_is_local_midnight(value):
    assert read_time(value, SHANGHAI) == datetime(2024, 3, 24, 16, tzinfo=UTC)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["03/04/2024", "3-4-24 10:00", "03.04.2024", "10:00 03/04/2024", "03 04 2024"], "day or its month"),
        (["24/03/05"], "year first or last"),
        (["March 2024", "3月5日 08:30", "08:30", "Tuesday", "2024-03"], "lacks|cannot"),
        (["N/A", "3小时前", "2024-02-30", "2024/13/5", 0, 2024, True, [], float("nan"), "9" * 500], "cannot be read"),
        (["1970-01-01T00:00:00Z", "0001-01-01T00:00:00Z", "9999-12-31"], "placeholder"),
        (["2024-03-05 16:30 CST"], "zone CST"),
    ],
)
def test_nothing_is_guessed(values, cause):
    for value in values:
        with pytest.raises(UnreadableTime, match=cause):
            read_time(value, UTC)


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(1992, 1, 1), datetime(2090, 1, 1)),
    st.sampled_from(
        ["%Y/%m/%d %H:%M:%S", "%a %b %d %H:%M:%S +0000 %Y", "%Y年%m月%d日 %H时%M分%S秒", "%d %B %Y %I:%M:%S %p"]
    ),
)
def test_round_trip(time, spelling):
    assert read_time(time.strftime(spelling), UTC) == time.replace(microsecond=0, tzinfo=UTC)
