"""Read times in the spellings of APIs, feeds and Chinese and English pages. Nothing is guessed."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

_SPELLINGS = (str, int, Decimal)
_YEARS = range(1700, 2200)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MONTHS = {"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * n : 3 * n + 3]: f"{n + 1:02}" for n in range(12)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?", re.A)
_TWITTER = re.compile(rf"\w{{3}} ({'|'.join(_MONTHS)}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{{4}}) (\d{{4}})")
_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:[eE]\+?\d\d?)?")
_COMPACT = re.compile(r"((?:19|20)\d{6})(?:T?(\d{4}|\d{6})(Z)?)?")
_NUMERIC_DATE = re.compile(r"(?<![\d:/.-])(\d\d?) ?([/. -]) ?(\d\d?) ?\2 ?(\d{4}|\d\d?)(?![\d:])")
_EXACT = re.compile(r"^(?:\d{9,10}|\d{13}|\d{16})(?:\.\d*)?$|:\d\d(?:\.\d+)? ?(?:Z|GMT|UTC|[+-]\d\d(?::?\d\d)?\b)")
_HAS_CLOCK = re.compile(r"\d[:：时時点點]")
_YEAR_FIRST = re.compile(r"(?<!\d)\d{4}[/.-](\d\d?)[/.-]\d")
_CHINESE_CLOCK = re.compile(
    r"(凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|晚间|晚間)? ?"
    r"(?<![\d:+-])(\d\d?)[:时時点點](?:(\d\d?)[:分]?)?(?:(\d\d?)秒?)?(半)?"
)
_MIDNIGHT = re.compile("晚[上间間] ?12")  # the one that ends the day
_IANA_ZONE = re.compile(r" (?:Africa|America|Asia|Australia|Europe|Pacific)/[\w/]+$")
_REWRITES: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(pattern, re.I), replacement)
    for pattern, replacement in (
        (r"^(?:published|posted|updated)(?: on| at)?:? ?", ""),
        (r"^(?:发布|發布|發佈|发表|發表|更新)(?:时间|時間|日期|于|於)?:? ?", ""),
        (r"\(?(?:星期|周|週|礼拜|禮拜)[一二三四五六日天]\)?|\([一二三四五六日]\)", " "),
        (r"(:\d\d ?(?:GMT)?[+-]\d\d:?\d\d) ?(?:\(.*\)|\[.*\]|[A-Z]+)$", r"\1"),  # a zone's name after its offset
        (r"(.*?)\(?(?:北京|台北|臺北|香港|台湾|台灣)(?:时间|時間)\)?(.*)", r"\1 \2 +08:00"),
        (r"(?:民國|民国) ?(\d{2,3}) ?年", lambda year: f"{int(year[1]) + 1911}年"),
        (r"(\d{4}) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号號]?", r"\1-\2-\3 "),
        # dateutil reads GMT+8 as POSIX does, eight hours west.
        (r"\(?(?:GMT|UTC) ?([+-]\d[\d:]*)\)?", r" \1"),
        (r"\(([A-Z]{2,4})\)$", r" \1"),
        (r"(?<=\d\d-\d\d)_(?=\d)", " "),
        (r" [·|–—-] ", " "),
    )
]
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "BST": 1, "CET": 1}
_ZONE_HOURS |= {"CEST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "UT": 0}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "WET": 0, "WEST": 1, "BRT": -3, "SAST": 2, "AWST": 8, "NZST": 12, "NZDT": 13}
_ZONE_NAMES = {"ET": "America/New_York", "CT": "America/Chicago", "PT": "America/Los_Angeles"}
_iana_zones = cache(available_timezones)


class UnreadableTime(ValueError):
    """Its message completes "The time X ..."."""


class AmbiguousDate(UnreadableTime):
    """Other dates of its column may tell whether the day or the month is first."""


def read_time(value: Any, zone: tzinfo) -> datetime:
    """The time in UTC. One with no zone is in `zone`, and a date alone is its midnight."""
    for key in ("$date", "$numberLong"):  # MongoDB's exports
        if isinstance(value, dict):
            value = value.get(key, value)
    if not isinstance(value, _SPELLINGS) or len(text := str(value).strip()) > 100:
        raise UnreadableTime("cannot be read")
    return _read_text(text, zone)


@lru_cache(maxsize=1024)  # many records have only a day, and share it
def _read_text(text: str, zone: tzinfo) -> datetime:
    try:
        time = _parse(text, zone)
        time = (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
    except UnreadableTime:
        raise
    except ValueError, ArithmeticError:
        raise UnreadableTime("cannot be read") from None
    if time.year not in _YEARS or (time.year < 1971 and abs(time - _EPOCH) < timedelta(1)):
        raise UnreadableTime("is a placeholder or out of range")
    return time


def as_utc(value: Any) -> Any:
    """The value of a field whose name says that it is in UTC."""
    if not isinstance(value, str) or ":" not in value or _is_exact(value):
        return value
    return f"{value}Z" if _ISO.fullmatch(value) else f"{value} UTC"


def exact_first(values: list[Any]) -> list[Any]:
    """Put before the best value a later one that is the same time with its zone. Other times may be a crawl's."""
    if len(values) > 1 and not _is_exact(values[0]):
        for value in filter(_is_exact, values[1:]):
            if any(_agree(local, value) for local in _readings(values[0])):
                return [value, *values]
    return values


def day_is_first(values: Iterable[Any]) -> bool | None:
    """The order of a column's dates, if some can be read in one order only and none in only the other."""
    found = (_NUMERIC_DATE.search(value) for value in values if isinstance(value, str))
    dates = {(int(date[1]), int(date[3]), int(date[4])) for date in found if date}
    # 25/03/24 alone may be a day of 2025. In a column, days vary more than years do.
    ends_in_year = len({first for first, _, _ in dates}) > len({last for _, _, last in dates})
    orders = set()
    for first, second, last in dates:
        if first <= 12 < second <= 31:
            orders.add(False)
        elif second <= 12 < first <= 31 and (last > 99 or (ends_in_year and last > 12)):
            orders.add(True)
    return orders.pop() if len(orders) == 1 else None


def in_order(text: str, *, day_first: bool) -> str:
    """The text with its date's month spelled out."""

    def spelled(date: re.Match[str]) -> str:
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        return f"{list(_MONTHS)[int(month) - 1]} {day} {date[4]}" if 1 <= int(month) <= 12 else date[0]

    return _NUMERIC_DATE.sub(spelled, text, count=1)


def _readings(value: Any) -> set[str]:
    """Minutes that agree can settle the order of day and month. A day alone may agree by chance."""
    if isinstance(value, str) and _HAS_CLOCK.search(value):
        return {in_order(value, day_first=order) for order in (True, False)}
    return {str(value)}


def _is_exact(value: Any) -> bool:
    return isinstance(value, _SPELLINGS) and bool(_EXACT.search(str(value)[-100:]))


def _agree(local: str, exact: Any) -> bool:
    """Whether the two differ by no more than a zone's offset, and the seconds or the clock that the first lacks."""
    try:
        gap = (time := read_time(local, UTC)) - read_time(exact, UTC)
    except UnreadableTime:
        return False
    if not _HAS_CLOCK.search(local):
        return timedelta(-1) < gap <= timedelta() or str(exact).startswith(str(time.date()))
    return abs(gap) <= timedelta(hours=14) and -gap % timedelta(minutes=15) < timedelta(minutes=1)


def _parse(text: str, zone: tzinfo) -> datetime:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    if parts := _TWITTER.fullmatch(text):
        return datetime.fromisoformat(f"{parts[5]}-{_MONTHS[parts[1]]}-{parts[2]}T{parts[3]}{parts[4]}")
    if parts := _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{parts[1]}T{parts[2] or '00'}{parts[3] or ''}")
    if _NUMBER.fullmatch(number := text.removeprefix("/Date(").removesuffix(")/")):
        return _from_epoch(Decimal(number))
    return _from_words(text, zone)


def _from_epoch(count: Decimal) -> datetime:
    """Seconds, milliseconds, microseconds and nanoseconds do not overlap from 1973 to 2128."""
    for unit in (1, 10**3, 10**6, 10**9):
        if 10**8 <= count / unit < 5 * 10**9:
            return _EPOCH + timedelta(microseconds=int(count * 10**6 / unit))
    raise ValueError


def _from_words(text: str, zone: tzinfo) -> datetime:
    from dateutil.parser import parse

    text = " ".join(unicodedata.normalize("NFKC", text).split())
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text, count=1)
    if not text.isascii():
        if _MIDNIGHT.search(text):
            return _from_words(_MIDNIGHT.sub("凌晨12", text), zone) + timedelta(1)
        text = _CHINESE_CLOCK.sub(_clock, text, count=1)
    _refuse_ambiguous(text)
    if (place := _IANA_ZONE.search(text)) and place[0][1:] in _iana_zones():
        return _from_words(text[: place.start()], zone).replace(tzinfo=ZoneInfo(place[0][1:]))
    # dateutil fills in what is missing from its default, so two defaults tell whether the date is whole.
    time = parse(text, default=datetime(2000, 1, 1), tzinfos=lambda name, offset: _zone(name, offset, zone))
    if (time.year == 2000 or 1 in (time.month, time.day)) and (
        parse(text, default=datetime(2004, 3, 3), ignoretz=True).date() != time.date()
    ):
        raise UnreadableTime("lacks its year, month or day")
    return time


def _refuse_ambiguous(text: str) -> None:
    if (date := _YEAR_FIRST.search(text)) and int(date[1]) > 12:
        raise ValueError
    if date := _NUMERIC_DATE.search(text):
        first, second = int(date[1]), int(date[3])
        if first != second and max(first, second) <= 12:
            raise AmbiguousDate("could have its day or its month first")
        if len(date[4]) < 4 and second <= 12:
            raise AmbiguousDate("could have its year first or last")


def _clock(clock: re.Match[str]) -> str:
    period, hour = clock[1], int(clock[2])
    if period in ("下午", "傍晚", "晚上", "晚间", "晚間", "中午") and hour < (6 if period == "中午" else 12):
        hour += 12
    elif period in ("凌晨", "上午") and hour == 12:
        hour = 0
    return f" {hour}:{clock[3] or (30 if clock[5] else 0):0>2}:{clock[4] or 0:0>2}"


def _zone(name: str | None, offset: int | None, local: tzinfo) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name is None:
        return None
    for month in (1, 7):  # CST is China's in Shanghai and America's in Chicago
        if (season := datetime(2024, month, 1, tzinfo=local)).tzname() == name:
            return timezone(season.utcoffset() or timedelta())
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    if name in _ZONE_NAMES:
        return ZoneInfo(_ZONE_NAMES[name])
    raise UnreadableTime(f"is in the zone {name}, which is unknown or stands for several")
