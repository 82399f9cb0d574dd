"""Cutting a text into sentences, and telling them from the boilerplate of a page: dates, bylines and menus."""

import re
from collections.abc import Iterator

from alignment_assets.fingerprint.language import language
from alignment_assets.fingerprint.lexicon import STOP_WORDS
from alignment_assets.fingerprint.words import HAN_CHARACTER, letter_runs, simplified

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*ry|ch|il|e|y|ust|t|[a-z]{0,3}b?er)?"
_ABBREVIATIONS = (
    "Mr Mrs Ms Dr Prof St ST Mt Ft Jr Sr Gov Sen Rep Gen Col Lt Sgt Cpl Capt Det Rev Supt Insp No vs Inc Corp Co Ltd "
    "Ave Blvd Rd Mon Tue Tues Wed Thu Thurs Fri Jan Feb Aug Sept Sep Oct Nov Dec "
    "Calif Fla Ill Mass Mich Pa Va Ga Ky La Md Mo Ala Ariz Colo Conn Ind Tenn"
)
_ABBREVIATED = re.compile(rf"(?:\b(?:{'|'.join(_ABBREVIATIONS.split())}|[A-Z])|\b[A-Za-z] ?\. ?[A-Za-z]) ?\.$")
_GLUED = r"|\.(?<=[a-z]{3}\.)(?=[A-Z][a-z]+ )"  # paragraphs that lost the break between them
_END = re.compile(r"""[.!?](?<! \.(?= \d))["”’']*(?= +["“‘]?[A-Z\d\u3400-\u9fff])|[。！？]+[”」』）]?""" + _GLUED)
_ADDRESSEES = re.compile(r"^(?:(?:RT|MT|via)\s+|[\"“.]?@\w+:?\s*)+", re.I)
_WORD = re.compile(r"[\u3400-\u9fff]|[a-zA-ZÀ-ɏ]+|[^\W\d_\u3400-\u9fff]{1,6}")  # Thai, for one, has no spaces
_LATIN_WORD = re.compile("[a-zA-ZÀ-ɏ]+")
_TIMES = re.compile(
    rf"\b(?:{MONTH}|(?:mon|tues?|wed(?:nes)?|thur?s?|fri|sat(?:ur)?|sun)(?:day)?|[ap] ?\.? ?m|[a-z]{{1,2}}[sd]t|"
    r"gmt|utc|[ecmp]t|published|posted|updated?|modified|created|last|first|story|date|on|at|ago|hours?|minutes?|mins?|"
    r"st|nd|rd|th)\b|[年月日时時分秒]|(?:星期|周|週)[一二三四五六日天]|[发發][布佈表]于?|更新|[时時][间間]|[上下]午",
    re.I,
)
# Wording that belongs to a site and not to its news, at the start of a line and anywhere in it.
_OPENS_BOILERPLATE = re.compile(
    r"\W*(?:(?:written |posted |reported |reporting |story )?by (?-i:[A-Z][\w.'-]+ [A-Z][\w.'-]*(?: [A-Z][\w'-]+)?)"
    r"(?: ?[,|/-]| and | on |$)(?!.* (?-i:[a-z]+ [a-z]+ [a-z]+))|"
    r"(?:photos?|image|video|file photo|source|tags?|related|read|see also|read more|filed under|editor.s note) ?:|"
    r"(?:click|tap) (?:here|to)|sign (?:up|in) (?:for|to)|log ?in to|subscribe|follow (?:us|@)|share (?:this|on)|"
    r"skip to|(?:home ?page|home|untitled(?: document)?|breaking news|latest news|top stories|just a moment|loading|"
    r"access denied|forbidden|advertisement|press release|for immediate release|"
    r"\d* ?(?:page )?not found|error \d+)\W*$|"
    r"copyright (?:©|\d|\(c)|this (?:story|article|post) (?:has been|was|will be) (?:updated|corrected)|"
    r"(?:原标题|原標題|来源|來源|作者|记者|記者|(?:责任|責任)?(?:编辑|編輯)|责编|图片?|圖片?|摄影)[:：/]|"
    r"(?:首页|首頁|登录|登入|无标题|新闻中心|最新消息)\W*$|点击|點擊|扫码|掃描)",
    re.I,
)
_BOILERPLATE = re.compile(
    r"©|all rights reserved|uses? cookies|javascript (?:is|must|to)|enable javascript|your browser|our newsletter|"
    r"\((?:file )?photo[: ]|^image \d+ of \d+|(?:[图圖]源|[图圖]片[来來]源|[资資]料[图圖]片?)[:：]|"
    r"page (?:not|cannot be|could not be) found|版权所有|版權所有|未经授权|不得转载|页面不存在|您的浏览器|您的瀏覽器"
)
_SITE = (
    r"(?:[\w.'’&-]+ ){0,4}(?:News|Times|Post|Herald|Tribune|Journal|Gazette|Daily|Online|Press|Guardian|Telegraph|"
    r"Independent|Chronicle|Observer|Reuters|Wikipedia(?:, the free encyclopedia)?|YouTube|CNN|BBC|NPR|Al Jazeera)"
    r"|(?:\w+ ?\. ?)+(?:com|org|net|cn|co\.uk|tv)|[\w ]{1,8}"
    r"(?:(?<![落法触上断])[网網]|(?<![通警预举汇回])[报報]|新闻|新聞|频道|頻道|百科|通讯社)"
)
SITE = re.compile(rf"(?:{_SITE})$")
_DATELINE = re.compile(
    r"(?:[A-Z][A-Z.' ]{3,30}(?:, [A-Z][\w. ]{1,20})?(?:\([^()]{2,25}\))?|[\w.,' ]{0,40}\([A-Z][^()]{1,25}\))?"
    r" ?(?:[–—―]+|--| -) ?(?=[A-Z\d“\"])"
    r"|[^，。：]{2,24}?(?:日电|日電|[网報报網快]讯|[報網快]訊)(?![视視影话話力])[ ，：]*"
    r"(?:[(（][^()（）]{2,30}[)）])? *"
    r"|[(（【〔\[][^()（）【】〔〕]{0,30}(?:记者|記者|报道|報導|日电|日電)[^()（）【】〔〕]{0,20}[)）】〕\]] *"
)
_TERM = re.compile(r"[a-z]{3,}|\d+")
_HAN_RUN = re.compile("(?:(?![的了在是和与及等也都将已对为])[\u3400-\u9fff])+")


def sentences(text: str, stops: str = ".。!！?？") -> Iterator[str]:
    """The sentences and lines of a text, without the @names that a post opens with. Sentences end at `stops`."""
    for line in _ADDRESSEES.sub("", text.lstrip()).split("\n"):
        start = 0
        for end in _END.finditer(line):
            if end[0][0] in stops and not _ABBREVIATED.search(line, max(0, end.start() - 8), end.start() + 1):
                yield " ".join(line[start : end.end()].split())
                start = end.end()
        if rest := " ".join(line[start:].split()):
            yield rest


def length(text: str) -> float:
    """In words. Two Chinese characters say about as much as one English word."""
    if text.isascii():
        return len(_LATIN_WORD.findall(text))
    return len(_WORD.findall(text)) - len(HAN_CHARACTER.findall(text)) / 2


def is_boilerplate(line: str) -> bool:
    """Whether a line is only a date, a site's name, a byline, or wording that any page might have."""
    if _OPENS_BOILERPLATE.match(line) or _BOILERPLATE.search(line.lower()):
        return True
    if len(line) > 100:
        return False
    return (length(line) <= 4 and bool(SITE.match(line))) or length(_TIMES.sub(" ", line)) < 2


def is_written_in(code: str, line: str) -> bool:
    """Whether a line has the script of Chinese or English. A source may have a headline or a quotation in another."""
    if code == "zh":
        return language(line, letter_runs(line.lower())) == "zh"
    return code != "en" or line.isascii() or 2 * len(_LATIN_WORD.findall(line)) > length(line)


def without_dateline(sentence: str) -> str:
    """Without an opening such as "DENVER (AP) – " or "新华社北京5月6日电（记者王明）"."""
    found = _DATELINE.match(sentence)
    return sentence[found.end() :] if found else sentence


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning. Chinese gives pairs of characters, which needs no dictionary."""
    found = {word[:5] for word in _TERM.findall(text.lower()) if word not in STOP_WORDS}
    if not text.isascii():
        runs = _HAN_RUN.findall(simplified(text))
        found.update(run[start : start + 2] for run in runs for start in range(len(run) - 1))
    return found
