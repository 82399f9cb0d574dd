"""Find a page's title and times, wherever its site states them."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from preprocessing_assets.sources.drafts.envelopes import find_records
from preprocessing_assets.sources.fields.names import Record, first_text, name_of, text_of

if TYPE_CHECKING:
    from lxml.html import HtmlElement

# Best first, in lower case and without punctuation.
_TIME_NAMES = """articlepublishedtime ogpublishedtime ogarticlepublishedtime datepublished pubdate publishdate
parselypubdate sailthrudate articlepublished articlepublishdate publishedtime publishtime publisheddate publishedat
publicationdate originalpublicationdate firstpublishedtime cxenseparserecspublishtime cxenseparsepublishtime
bytedancepublishedtime weiboarticlecreateat ogreleasedate pubtime dcdateissued dctermsissued dctermscreated
dcdatecreated dctermsdate dcdate citationpublicationdate citationdate datecreated uploaddate date"""
_EDIT_NAMES = "articlemodifiedtime ogupdatedtime datemodified dctermsmodified"
_TIMES_IN_PAGE = (
    "//*[@itemprop='datePublished']/@datetime | //*[@itemprop='datePublished']/@content | //time[@pubdate]/@datetime"
    " | //time[contains(@class, 'publish')]/@datetime | //abbr[contains(@class, 'published')]/@title"
)
_TIME_IN_TEXT = re.compile(r"pub(?:lish(?:ed)?)?[_-]?(?:time|date)|datePublished", re.I)
_TIME_IN_SCRIPT = re.compile(
    r"(?<![\w-])(var ct|(?:ori_?)?create_?time|(?:date|first)_?published(?:_?at)?"
    r"|(?:article_?|first_?)?pub(?:lish(?:ed)?|lication)?_?(?:time(?:stamp)?|date|at))"
    r"""\\?["']?\s*+[:=]\s*+(?:\w++\()?\\?["']?"""
    r"""((?:\d{4}[-/年]|[a-z]{3,9},? \d)[^"'\\\n]{3,30}|1\d{9}(?:\d{3})?\b)""",
    re.I,
)
_FULL_DATE = r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?"
_CLOCK = r"\s?\d\d?:\d\d(?::\d\d)?"
_LABELLED_TIME = re.compile(rf"(?:发布|發布|發佈|发表|發表)(?:时间|時間|日期)[:：]\s*({_FULL_DATE}(?:{_CLOCK})?)")
_BARE_TIME = re.compile(rf"\s*(?:时间[:：]\s*)?({_FULL_DATE}{_CLOCK})\s*(?:$|来源|來源)")
_TITLE_BREAK = re.compile(r"\s+[-–—·»:]+\s+|\s*[|｜_]\s*|(?<=[^\0-\x7f])-+(?=[^\0-\x7f])")
_LOGOS = "//h1[contains(@class, 'logo') or contains(@class, 'site-')]"
_FRONT_PAGE = re.compile(r"(?:(?:https?:)?//[^/]+/?|/)(?:index\.\w+)?")
_IS_HEADING = "self::h1 or self::h2 or (self::div and not(.//p) and contains(@class, 'title'))"
_FIRST_PARAGRAPH = "//p[string-length(normalize-space()) > 40]"
_BANNERS = "//header[not(ancestor::article or ancestor::main)]//h1"
_ARTICLE_HEADING = "((//article | //main)//*[self::h1 or self::h2 or self::p])[1][not(self::p)] | (//article//h1)[1]"
_BYLINE_PARTS, _LONGEST_BYLINE = 6, 40
_LONGEST_NAME = 30  # bytes of a site's name


def stated_facts(tree: HtmlElement) -> Record:
    """What the page's JSON-LD and <meta> elements say, each name with its values."""
    stated: dict[str, list[Any]] = {}
    for meta in tree.iterfind(".//meta[@content]"):
        name = meta.get("property") or meta.get("name") or meta.get("itemprop") or ""
        stated.setdefault(re.sub("[^a-z]", "", name.lower()), []).append(meta.get("content"))
    for script in tree.xpath('//script[@type="application/ld+json"]/text()'):
        try:
            data = json.loads(script, strict=False)
        except ValueError, RecursionError:  # broken JSON-LD is common, and browsers pass over it too
            continue
        items = find_records(data, lambda item: "datePublished" in item or "headline" in item)
        for item in sorted(items, key=lambda item: "headline" not in item)[:1]:
            for key in ("datePublished", "dateCreated", "dateModified", "headline", "publisher"):
                stated.setdefault(key.lower(), []).append(item.get(key))
    return stated


def times_of(tree: HtmlElement, stated: Record) -> tuple[list[Any], list[Any]]:
    """The times of publication and of editing, best first."""
    published, edited = (
        [time for name in names.split() for time in stated.get(name, ()) if time]
        for names in (_TIME_NAMES, _EDIT_NAMES)
    )
    # Other articles that the page lists have times too, so a kind of place counts only if it gives one time.
    for times in (tree.xpath(_TIMES_IN_PAGE), *_times_in_scripts(tree), _times_in_text(tree)):
        published += set(times) if len(set(times)) == 1 else ()
    published += tree.xpath("(//article//time/@datetime)[1]")
    if not published and len(times := tree.xpath("//time[not(ancestor::aside or ancestor::footer)]/@datetime")) == 1:
        published = times
    return published or _time_above_text(tree), edited


def _time_above_text(tree: HtmlElement) -> list[str]:
    """Chinese sites print the time with a label, or alone under the headline. Above that, it may be today's."""
    if len(labelled := set(_LABELLED_TIME.findall(tree.xpath("string(//body)")))) == 1:
        return list(labelled)
    lines = tree.xpath("(//h1)[last()]/following::text()[normalize-space()][position() <= $n]", n=_BYLINE_PARTS)
    above = takewhile(lambda line: len(line.strip()) < _LONGEST_BYLINE, lines)
    return [time[1] for line in above if (time := _BARE_TIME.match(line))][:1]


def _times_in_scripts(tree: HtmlElement) -> Iterator[list[str]]:
    found: dict[str, list[str]] = {}
    for script in tree.xpath("//script/text()"):
        for name, time in _TIME_IN_SCRIPT.findall(script):
            found.setdefault(name, []).append(time)
    yield from found.values()


def _times_in_text(tree: HtmlElement) -> list[str]:
    named = (
        node
        for node in tree.iter("span", "em", "div", "p", "time")
        if not len(node) and _TIME_IN_TEXT.search(f"{node.get('id')} {node.get('class')} {node.get('itemprop')}")
    )
    return [text for node in named if (text := (node.text or "").strip())]


def title_of(tree: HtmlElement, stated: Record, guess: str) -> str:
    """The headline. `guess` may be the site's name, or have it at one end."""
    if official := first_text(stated.get("articletitle", [])):  # China's government sites must state it
        return official
    window, own = "".join(_texts(tree, "(//title)[1]")), _texts(tree, _ARTICLE_HEADING)
    names = _site_names(tree, stated, window)
    if own and "ogtitle" not in stated:
        names |= set(_texts(tree, _BANNERS)) - set(own)
    headings = [
        *own,
        *map(text_of, stated.get("headline", ())),
        *_texts(tree, "//h1"),
        *_texts(tree, f"//*[{_IS_HEADING}]"),
    ]
    headings = [heading for heading in headings if heading and heading not in names]
    titles = [title for title in (guess, window) if title and title not in names]
    for title in titles:
        for heading in headings:
            if heading in title and len(heading) >= max(map(len, _TITLE_BREAK.split(title))):
                return heading
    if not titles:
        return headings[0] if headings else ""
    title, parts = titles[0], _TITLE_BREAK.split(window)
    if title in parts and len(title.encode()) <= _LONGEST_NAME:  # a name, if the page has a longer headline
        return max(title, *_texts(tree, "(//article//h1)[1]"), *(part for part in parts if part not in names), key=len)
    parts = _TITLE_BREAK.split(title)
    for name in names.intersection((parts[0], parts[-1])):
        title = (title.removesuffix(name) if name == parts[-1] else title.removeprefix(name)).strip(" -–—·»:|｜_")
    return title


def _site_names(tree: HtmlElement, stated: Record, window: str) -> set[str]:
    keys = ("ogsitename", "sitename", "applicationname", "publisher")
    names = {name_of(site) for key in keys for site in stated.get(key, ())} | set(_texts(tree, _LOGOS))
    for link in tree.xpath("//h1//a[@href]"):
        if _FRONT_PAGE.fullmatch(link.get("href")):
            names.update(_texts(link, "ancestor::h1"))
    # Where the window's title has a heading at each end, the banner is the one that the page shows first.
    parts = _TITLE_BREAK.split(window)
    above = _texts(tree, f"({_FIRST_PARAGRAPH})[1]/preceding::*[{_IS_HEADING}]")
    ends = [text for text in dict.fromkeys(above) if text in (parts[0], parts[-1])]
    if len(ends) == 2 and ends[1] not in names and ends[0] not in _texts(tree, _ARTICLE_HEADING):
        names.add(ends[0])
    return names


def _texts(tree: HtmlElement, path: str) -> list[str]:
    return [text for node in tree.xpath(path) if (text := " ".join(node.text_content().split()))]
