"""Reduce text to its words: no HTML, Markdown marks, URLs or characters that cannot be stored.

Each pattern runs only if a character that it needs is there, so plain text costs a few substring searches.
"""

import html
import re
import unicodedata
from typing import Any

from preprocessing_assets.sources.radicals import without_radicals

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# The end of the pattern takes in the rest of a terminal's colour code.
_ODD = re.compile("[\0-\t\v-\x1f\x7f-\xa0\xad\u200b\u2028\u2029\ufeff\ud800-\udfff](?:(?<=\x1b)\\[[0-9;]*+m)?")
# Control characters from 0x80 up are Windows quotation marks and dashes that somebody read as Latin-1.
_REPLACEMENTS = {chr(byte): bytes([byte]).decode("cp1252", "ignore") for byte in range(0x80, 0xA0)} | {"\u2029": "\n\n"}
_REPLACEMENTS |= dict.fromkeys("\t\xa0\x1c\x1d\x1e\x1f", " ") | dict.fromkeys("\r\v\f\x85\u2028", "\n")

# The first two bytes of a UTF-8 character, as Latin-1 or Windows-1252 shows them.
_MISREAD = re.compile("[\xc2-\xf4][\x80-\xbfŒœŠšŸŽžƒˆ˜–-›€™]")

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|caption|center|details|dl|div|figcaption|figure|footer|form|h[1-6]|head|header|hr"
    "|html|main|nav|ol|p|pre|section|summary|table|title|ul"
)
_OTHER_TAGS = (
    "a|abbr|audio|b|bdi|big|br|button|cite|code|dd|del|dt|em|font|i|iframe|img|input|ins|kbd|label|li|mark|noscript|o:p"
    "|picture|q|s|script|small|span|strike|strong|style|sub|sup|svg|tbody|td|tfoot|th|thead|time|tr|tt|u|video|wbr"
)
# In "a<b and c>d" and "<Breaking>" there is no tag: it takes a known name alone, an attribute's value or a slash.
_TAG = re.compile(
    rf"""<(?:({_BLOCK_TAGS}|{_OTHER_TAGS})\s*+/?|/([a-z][\w:-]*+)\s*+|(?:!doctype|\?xml)[^<>]*+"""
    r"""|([a-z][\w:-]*+)\s[\w\s:-]++=(?:"[^"<]*+"|[^<>])*+)>""",
    re.I | re.A,
)
# People write about tags too, so tags are taken out only of a text that shows a sign of being HTML.
_SIGNS_IN_POSTS = (
    # a working link or picture
    r"""<(?:a|img|iframe)\s[^<>]*?(?:href|src)=["']?(?:https?:|/|[^\s<>]{0,300}\.(?:jpe?g|png|gif|webp|html?)\b)""",
    # a line break, unless it is a word
    r"<br ?/?>(?:(?<! <br>)(?!标签|標籤|元素)|(?! )(?!标签|標籤|元素)|(?=[^<]*+<br))",
    r"<(?<! <)(?!script|style)([a-z]\w{0,9}+)\b[^<>]*+>(?! )[^<]*+</\1>",  # an element that no space sets apart
    r"\A\s*+<(p|div|span)\b.*</\2>\s*+\Z",  # an element around the whole text
)
_SIGNS_IN_ARTICLES = (
    r"</(?!script|style)(?:(?<! </)[a-z][\w:-]*+\s*+>|[a-z][\w:-]*+>(?! \w))",  # an end tag, unless it stands as a word
    r"""<(?<![a-z] <)[a-z]++\s[\w\s:-]++=["']""",  # a quoted attribute, unless its tag follows a word
    rf"\A\s*+<(?:{_BLOCK_TAGS}|b|script|style)>(?! tag)|<(?:p|li)>(?![\s,.]|标签|標籤|元素)",  # an end cut or left out
    r"<(?<=[!-~\n]<)script>(?! )|<style>[^<{]*+\{",  # a page's own code
    r"<!doctype html|<!--(?:(?!<!--).)*?-->",
)
_HTML_POST = re.compile("|".join(_SIGNS_IN_POSTS), re.I | re.S)
_HTML_ARTICLE = re.compile("|".join(_SIGNS_IN_POSTS + _SIGNS_IN_ARTICLES), re.I | re.S)
# Some feeds deliver an article's whole HTML escaped.
_ESCAPED_HTML = re.compile(
    rf"\s*+&lt;(?:{_BLOCK_TAGS}|a|b|img|span|strong)\b(?=.*&lt;(?:/(?!script)[a-z]|br\b))"
    r"|.*(?:&lt;/p&gt;\s*+&lt;p|\S&lt;br|&lt;a href=(?:\"|&quot;)https?)\b",
    re.I | re.S,
)
# Feeds also escape punctuation twice. It is safe to undo, since these entities cannot make a tag.
_TWICE_ESCAPED = re.compile(r"&amp;(?=(?:quot|apos|nbsp|[lr][sd]quo|[mn]dash|hellip|#0?3[49]|#160|#82\d\d);)")
_HIDDEN = re.compile(r"<(?:!--.*?(-->|\Z)|(script|style)\b[^<>]*+>.*?(</\2\s*>|\Z))", re.I | re.S)
_TAG_BREAKS = dict.fromkeys(_BLOCK_TAGS.replace("h[1-6]", "h1|h2|h3|h4|h5|h6").split("|"), "\n\n")
_TAG_BREAKS |= dict.fromkeys(("br", "li", "tr", "dd", "dt"), "\n") | dict.fromkeys(("td", "th", "img"), " ")
# html.unescape alone would also read the "&reg" of "A&region".
_ENTITY = re.compile(r"&#?\w{1,32};")

# Chinese follows a URL with no space, so a URL ends with ASCII, except for an encyclopedia's page name.
_URL_TAIL = r"(?:(?<=/wiki/|/item/)\w++|[!#-'*-.0-;=?-Z\\^-z~]++|/|\([\w%.,'-]*+\))++"
_URL = re.compile(
    r"[hHfwp](?:(?:(?<=[hH])(?i:ttps?)|(?<=f)tp):(?://|/(?= ?(?:…|\.\.\.)))"
    r"|(?<=w)(?<![a-zA-Z]w)ww\.(?=\w)|(?<=p)ic\.(?:twitter|x)\.com/)"
    rf"(?:{_URL_TAIL})?…?"
)
_SENTENCE_MARKS = ".,;:!?'*"

# Stars mask the rest of a name or a number, or the name before a word such as "street": 赵**, 138***5678, **路.
_SURNAMES = (
    "王李张張刘劉陈陳杨楊黄黃赵趙吴吳周徐孙孫马馬朱胡郭何高林罗羅郑鄭梁谢謝宋唐许許韩韓冯馮邓鄧曹彭曾肖蕭田董袁潘于蒋蔣蔡余杜叶葉程苏蘇"
    "魏吕呂丁任沈姚卢盧姜崔钟鍾谭譚陆陸汪范金石廖贾賈夏韦韋付傅方白邹鄒孟熊秦邱江尹薛闫阎段雷侯龙龍史陶黎贺賀顾顧毛郝龚龔邵万萬钱錢严嚴"
    "覃武戴莫孔向汤湯常温溫康施文牛樊葛邢安齐齊易乔喬伍庞龐颜顏倪庄莊聂章鲁魯岳翟殷詹申欧歐阳陽耿关兰焦俞左柳甘祝包宁尚符舒阮柯纪梅童凌"
    "毕单季裴霍涂成苗谷盛曲翁冉骆蓝路游辛靳管柴蒙鲍华喻祁蒲房滕屈饶解牟艾尤穆农司卓古吉缪简车项连芦麦褚娄窦戚岑景党宫费卜冷晏席卫米柏宗赖賴洪"
    "仇佟栾巫邝敖冼甄麻桑边隋官池朴迟明荣全楼甲乙丙小老阿某省市区區县縣镇鎮"
)
_AFTER_MASK = r"[省市区區县縣镇鎮乡村路街号號室某]|小区|公司|有限|先生|女士|\d{4,}+(?!\*)"
_MASK = rf"(?:(?<=[\da-zA-Z{_SURNAMES}])\*++|\*++(?={_AFTER_MASK}))"
_TWO_MASKS = re.compile(rf"(?<!\*){_MASK}[^*\n]++{_MASK}")


def _unless_masks(emphasis: re.Match[str]) -> str:
    return emphasis[0] if _TWO_MASKS.match(emphasis.string, emphasis.start()) else emphasis[1]


_MAY_BE_MARKDOWN = re.compile(r"[\n\[`|*_~]")
_LINE_MARKS = ("#", ">", "-", "=")
# Each rule has a mark and a string that it needs. One character is found many times faster than several.
_MARKDOWN: list[tuple[str, str, re.Pattern[str], Any]] = [
    (needs.strip()[0], needs, re.compile(pattern), keep)
    for needs, pattern, keep in (
        ("![", r"!(?=\[[^\[\]]*+\]\()", ""),
        ("](", r"""\[([^\[\]]*+)\]\((?:[^\s()]*?[/.#:](?:[^\s()]|\([^\s()]*+\))*+){1}+(?: "[^"\n]*+")?\)""", r"\1"),
        ("]: ", r"\n\[[^\[\]\n]++\]: (?=https?://)", "\n"),
        ("`", r"\n *+```[\w+-]*+(?=\n)", "\n"),
        ("`", r"`(?<!\w`)(?<!``)`?+`?+([^`\n]++)`{1,3}", r"\1"),
        ("\n#", r"\n#{1,6} ++(?:([^\n#]++)#++(?<= ##)(?=\n))?", r"\n\1"),
        ("\n>", r"\n(?:> ?+)++(?!\d)", "\n"),
        ("|", r"\n(?=[|: -]*?---)[|: -]++(?=\n)", ""),
        ("\n---", r"\n-{3,}+ *+(?=\n)", "\n"),
        ("\n===", r"\n={3,}+ *+(?=\n)", "\n"),
        ("*", r"\n *+\*(?:[ *]*+(?=\n)| )", "\n"),
        ("\n- ", r"\n- (?:\[[ x]\] )?(?!\d)", "\n"),
        ("*", r"\*(?<![a-zA-Z0-9*]\*)([^\s*][^*\n]*+)(?<!\s)\*(?![a-zA-Z0-9*])", _unless_masks),
        ("**", r"\*\*(?<![a-zA-Z*]\*\*)\*?+([^\s*][^*\n]*+)\*{2,3}", _unless_masks),
        ("\n**", r"\*\*(?<=\n..)([^\s*](?:[^*\n]|\n(?!\n))*+)(?<!\s)\*\*", _unless_masks),  # bold over several lines
        ("_", r"_(?<![\w@#/]_)_?+([^\s_][^_\n]*+)(?<!\s)__?+(?!\w)", r"\1"),
        ("~~", r"~~([^\s~][^~\n]*+)~~", r"\1"),
    )
]
_TABLE_ROW = re.compile(r"\n\|[^\n]*+(?<=\|)")
_SPACES = re.compile("  +")
_BLANK_LINES = re.compile("\n\n\n+")


def storable(text: str) -> str:
    """The text less NUL and lone surrogates."""
    return text if text.isprintable() else _UNSTORABLE.sub("", text)


def mend_encoding(text: str) -> str:
    """The text as it was written, if its UTF-8 has been read as Latin-1."""
    if text.isascii() or not _MISREAD.search(text):
        return text
    from ftfy import fix_encoding

    return fix_encoding(text)


def clean(text: str) -> str:
    """The words of a text that may be HTML, with its paragraph breaks, hashtags and mentions."""
    if "&" in text:
        is_escaped = "&lt;" in text and "<" not in text and _ESCAPED_HTML.match(text)
        text = _unescaped(text) if is_escaped else _TWICE_ESCAPED.sub("&", text)
    return _clean(text, "<" in text and bool(_HTML_ARTICLE.search(text)))


def clean_post(text: str) -> str:
    """The words of a post or a text file, where a tag is more likely quoted than meant."""
    return _clean(text, "<" in text and bool(_HTML_POST.search(text)))


def clean_html(text: str) -> str:
    """The words of a text in which every tag is markup."""
    return _clean(text, "<" in text)


def _clean(text: str, has_tags: bool) -> str:
    if has_tags:
        text = _without_tags(text)
    return clean_plain(_unescaped(text) if "&" in text else text)


def clean_plain(text: str) -> str:
    """The words of a text that a parser has already taken out of its markup."""
    text = mend_encoding(text)
    if not text.isprintable():
        text = _without_odd_characters(text)
    text = _without_markdown(text)
    if _may_hold_url(text):
        text = _URL.sub(_sentence_end, text).replace("<>", "").replace("()", "")
    return _tidy(unicodedata.normalize("NFC", without_radicals(text)))


def _tidy(text: str) -> str:
    """Single spaces, and at most one empty line in a row."""
    if "  " in text:
        text = _SPACES.sub(" ", text)
    if "\n" in text:
        text = _BLANK_LINES.sub("\n\n", text.replace(" \n", "\n").replace("\n ", "\n"))
    return text.strip()


def find_urls(text: str) -> list[str]:
    """The URLs that `clean` takes out, less those cut short."""
    if not _may_hold_url(text):
        return []
    urls = [url.rstrip(_SENTENCE_MARKS).replace("&amp;", "&") for url in _URL.findall(text) if url[-1] != "…"]
    return [url for url in urls if "." in url]


def _may_hold_url(text: str) -> bool:
    return ("/" in text and (":/" in text or ".com/" in text)) or "www." in text


def _without_odd_characters(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return _ODD.sub(lambda odd: _REPLACEMENTS.get(odd[0], ""), text)


def _without_tags(text: str) -> str:
    return _TAG.sub(_tag_break, _HIDDEN.sub(_drop_if_closed, text))


def _drop_if_closed(hidden: re.Match[str]) -> str:
    """A "<script>" that never ends is being talked about, and what follows it is text."""
    return " " if hidden[1] or hidden[3] else hidden[0]


def _tag_break(tag: re.Match[str]) -> str:
    gap = _TAG_BREAKS.get((tag[1] or tag[2] or tag[3] or "").lower(), "")
    return "" if tag[2] and gap == "\n" else gap


def _unescaped(text: str) -> str:
    return _ENTITY.sub(_character, text)


def _character(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character if len(character) <= 2 else entity[0]


def _sentence_end(url: re.Match[str]) -> str:
    marks = url[0][len(url[0].rstrip(_SENTENCE_MARKS)) :]
    return marks if len(marks) == 1 else ""


def _without_markdown(text: str) -> str:
    if not text.startswith(_LINE_MARKS) and not _MAY_BE_MARKDOWN.search(text):
        return text
    text = f"\n{text}\n"  # a pattern that starts with a line feed is found far faster than one with ^
    for mark, needs, pattern, keep in _MARKDOWN:
        if mark in text and needs in text:
            text = pattern.sub(keep, text)
    if "|" in text:
        text = _TABLE_ROW.sub(lambda row: row[0].replace("|", " "), text)
    return text
