"""The days that a text names, outright or counted from the day of publication."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import MAXYEAR, MINYEAR, UTC, date, datetime, timedelta
from operator import itemgetter

from ahocorasick_rs import AhoCorasick, MatchKind

from alignment_assets.fingerprint.entities.gazetteer import entry_of
from alignment_assets.fingerprint.model import Entity

CLOCK_LEAD = 1  # hours by which clocks tend to be ahead of the sun, as in summer
CHINA_HOURS = 8  # ahead of UTC
DATE_LINE = 180  # the longitude at which each day begins
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_MONTH = {name[:size]: number for number, name in enumerate(_MONTHS, 1) for size in (3, 9)} | {"sept": 9}
_OFFSETS = {
    **dict.fromkeys(["today", "tonight", "this morning", "this afternoon", "this evening"], 0),
    **{"yesterday": -1, "last night": -1, "day before yesterday": -2, "tomorrow": 1, "day after tomorrow": 2},
}
_CUES = [*_MONTH, *WEEKDAYS, *_OFFSETS, " days ago"]
# A search for the words, then a regex only where one stands, is several times faster than one regex.
_SEARCH = AhoCorasick(_CUES, matchkind=MatchKind.LeftmostLongest)
_YEAR = r"(?: ?,? ((?:1[89]|20)\d\d)\b)?"
_DAY_AFTER = re.compile(rf"(?: ?\.)? (?:the )?(\d\d?)(?:st|nd|rd|th)?\b(?![:%]|[.,]\d{{1,3}}\b){_YEAR}")
_DAY_BEFORE = re.compile(r"(?<![\w:.,$])(\d\d?)(?:st|nd|rd|th)? (?:of )?$")
_YEAR_AFTER = re.compile(rf"\.?{_YEAR}")
_DATE_FOLLOWS = re.compile(rf" ?,? (?:\d\d?(?:st|nd|rd|th)? )?(?:{'|'.join(_MONTH)})\b\.?(?: \d|,|$)")
_NO_DAY = re.compile(r"(?:every|each|black|good|super|cyber|usa|russia|india) $")
_FUTURE = re.compile(
    r"\b(?:will|scheduled|expected to|due to \w+|set for|plans? to|planned for|until|coming)\b[^.,;]*$"
)
_COUNTS = {"two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "ten": 10} | {str(n): n for n in range(2, 31)}
_NUMERIC = re.compile(r"\d(?<![\d./-]\d)(\d{0,3})([-/.])(\d\d?)\2(\d{1,4})(?![\d/]|[.-]\d)")
_MAY_BE_NUMERIC = re.compile(r"[-/.]\d\d?[-/.]\d")  # much quicker to look for

_NUMERAL = r"(?:\d{1,2}|[一二三四五六七八九十]{1,3})"
_CHINESE = re.compile(
    rf"(?=[\d一二三四五六七八九十去今明上本这下大前昨后周星礼])(?<!\d)(?:"
    rf"(?:(?P<year>\d{{3,4}}|[去今明]) ?年 ?)?(?P<month>{_NUMERAL}|[上本下]个?) ?月 ?(?P<day>{_NUMERAL}) ?[日号]"
    r"|(?<![第\d.])(?P<bare>\d{1,2}) ?日(?![内元圆游均线本])"
    r"|(?<!每)(?P<week>上上|[上本这下])?个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])(?![次直起样个些定般])"
    r"|(?P<near>大前天|(?<![目之以此日提眼当空年月])前[天晚]|昨[天日晚夜晨]|(?<![如至当])今[天日晚夜晨早](?!头条)"
    r"|(?<![说证表声聪文发透光黎])明[天日晚早]|(?<![之以最然此前随今落午])后天))"
)
_NEAR = {"大": -3, "前": -2, "昨": -1, "今": 0, "明": 1, "后": 2}
_STEPS = {"上上": -2, "上": -1, "去": -1, "本": 0, "这": 0, "今": 0, "下": 1, "明": 1}
_CHINESE_FUTURE = re.compile("(?:将|定于|拟|预计|计划)[^，。；]{0,6}$")
_MINGUO = 1911  # Taiwan counts years from 1912


def dates(text: str, time: datetime | None, entities: Sequence[Entity], *, chinese: bool) -> list[str]:
    """The days named in a text, whose Chinese is simplified, in order of first mention. `time` is its publication."""
    published = time.date() if time and is_countable(time) else None

    def weekday(number: int, future: bool) -> date:
        """Tomorrow's name means tomorrow, not last week, if that day has begun where the text is set."""
        assert time and published
        ahead = _weekday(number, published, future=True)
        has_begun = (ahead - published).days == 1 and ahead <= local_day(time, _longitude(entities), chinese=chinese)
        return ahead if has_begun else _weekday(number, published, future)

    found = [*_english(text, published, weekday), *_numeric(text)]
    if chinese:
        found += _chinese(text, published, weekday)
    found.sort(key=itemgetter(0))
    return list(dict.fromkeys([day.isoformat() for _, day in found if day])) if found else []


def is_countable(time: date) -> bool:
    """Whether days can be counted from it. The first and last years are placeholders, with no days on one side."""
    return MINYEAR < time.year < MAXYEAR


def local_day(time: datetime, longitude: float | None, *, chinese: bool) -> date:
    """The day that it is at a longitude, or in China for a Chinese text, or in UTC: whichever is furthest ahead."""
    hours = max(0 if longitude is None else longitude / 15 + CLOCK_LEAD, CHINA_HOURS if chinese else 0)
    return (time.astimezone(UTC) + timedelta(hours=hours)).date()


def _longitude(entities: Sequence[Entity]) -> float:
    """That of the first place named. A text that names none may come from anywhere."""
    places = (entry_of(key) for entity in entities for key in (entity.key, *entity.within))
    return next((place.point[1] for place in places if place and place.point), DATE_LINE)


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year + (month - 1) // 12, (month - 1) % 12 + 1, day)
    except ValueError:  # there is no 30 February
        return None


def _nearest(days: list[date | None], published: date, future: bool) -> date | None:
    """News mostly looks back, so that a day ahead counts as further away than one behind."""
    ahead, behind = (1, 3) if future else (3, 1)
    return min(
        filter(None, days), key=lambda d: max((d - published).days * ahead, (published - d).days * behind), default=None
    )


def _calendar(year: int | None, month: int, day: int, published: date | None, future: bool = False) -> date | None:
    if not 1 <= month <= 12:
        return None
    if year:
        return _day(year, month, day)
    return published and _nearest([_day(published.year + n, month, day) for n in (-1, 0, 1)], published, future)


def _weekday(number: int, published: date, future: bool) -> date:
    back = (published.weekday() - number) % 7
    return published + timedelta(-back % 7 if future else -back)


def _english(
    text: str, published: date | None, weekday: Callable[[int, bool], date]
) -> Iterator[tuple[int, date | None]]:
    lower = text.replace("İ", "I").lower()  # the one capital whose lower case is longer
    for index, start, end in _SEARCH.find_matches_as_indexes(lower):
        cue = _CUES[index]
        if (
            "a" <= lower[end : end + 1] <= "z"
            or "0" <= lower[end : end + 1] <= "9"
            or ("a" <= lower[start - 1 : start] <= "z" and cue[0] != " ")
        ):
            continue
        before = lower[max(0, start - 50) : start]
        if cue in _MONTH:
            if cue in ("may", "march", "mar") and text[start].islower():
                continue
            if after := _DAY_AFTER.match(lower, end):
                day, year = after.groups()
            elif (ahead := _DAY_BEFORE.search(before, max(0, len(before) - 9))) and (
                after := _YEAR_AFTER.match(lower, end)
            ):
                day, year = ahead[1], after[1]
            else:
                continue
            future = not year and bool(_FUTURE.search(before))
            yield start, _calendar(int(year) if year else None, _MONTH[cue], int(day), published, future)
        elif not published or _NO_DAY.search(before[-8:]) or before.endswith(("#", "@")):
            continue
        elif cue in _OFFSETS:
            yield start, published + timedelta(_OFFSETS[cue])
        elif cue in WEEKDAYS and not _DATE_FOLLOWS.match(lower, end) and not lower.startswith(" times", end):
            number = WEEKDAYS.index(cue)
            if step := -1 if before.endswith("last ") else 1 if before.endswith("next ") else 0:
                yield start, _weekday(number, published + timedelta(step), future=step > 0)
            else:
                yield start, weekday(number, bool(_FUTURE.search(before)))
        elif cue == " days ago" and (count := _COUNTS.get(before.rpartition(" ")[2])):
            yield start, published - timedelta(count)


def _numeric(text: str) -> Iterator[tuple[int, date | None]]:
    if not _MAY_BE_NUMERIC.search(text):
        return
    for match in _NUMERIC.finditer(text):
        head, middle, tail = match[0].split(match[2])
        first, second, last = int(head), int(middle), int(tail)
        if len(head) == 4 and 1800 <= first < 2100:
            yield match.start(), _calendar(first, second, last, None)
        # 03/04/2024 is March in Boston and April in London.
        elif len(tail) == 4 and 1800 <= last < 2100 and (first == second or max(first, second) > 12):
            yield match.start(), _calendar(last, min(first, second), max(first, second), None)


def _number(numeral: str) -> int:
    if numeral.isdecimal():
        return int(numeral)
    tens, ten, ones = numeral.rpartition("十")
    value = {digit: number for number, digit in enumerate("一二三四五六七八九", 1)}
    return (value.get(tens, 1) * 10 if ten else 0) + value.get(ones, 0)


def _chinese(
    text: str, published: date | None, weekday: Callable[[int, bool], date]
) -> Iterator[tuple[int, date | None]]:
    day, last_end = None, 0
    for match in _CHINESE.finditer(text):
        start = match.start()
        future = bool(_CHINESE_FUTURE.search(text, max(0, start - 9), start))
        if match["day"]:
            day = _chinese_calendar(match, published, future)
        elif match["bare"] and day and start - last_end <= 1:  # 4月22日至23日
            day = _day(day.year, day.month + (int(match["bare"]) < day.day), int(match["bare"]))
        elif not published or (
            match["weekday"] and day and text[last_end:start].strip() in ("", "(", "（")
        ):  # 5日（周二）
            continue
        elif match["bare"]:
            days = [_day(published.year, published.month + n, int(match["bare"])) for n in (-1, 0, 1)]
            day = _nearest(days, published, future)
        elif match["weekday"]:
            number = min("一二三四五六日天".index(match["weekday"]), 6)
            day = weekday(number, future)
            if match["week"]:
                day = published + timedelta(number - published.weekday() + 7 * _STEPS[match["week"]])
        else:
            day = published + timedelta(_NEAR[match["near"][0]])
        last_end = match.end()
        yield start, day


def _chinese_calendar(match: re.Match[str], published: date | None, future: bool) -> date | None:
    year, month, day = match["year"] or "", match["month"], _number(match["day"])
    if month[0] in _STEPS:
        return published and _day(published.year, published.month + _STEPS[month[0]], day)
    if year in _STEPS:
        return published and _calendar(published.year + _STEPS[year], _number(month), day, None)
    number = int(year) + (_MINGUO if len(year) == 3 and int(year) < 200 else 0) if year else None
    return _calendar(number, _number(month), day, published, future)
