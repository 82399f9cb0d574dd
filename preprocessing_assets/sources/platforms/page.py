"""Reduce an HTML page to its main text, with what its head says about it."""

import json
import re
import warnings
from typing import TYPE_CHECKING

from preprocessing_assets.sources.cleaning import clean_plain
from preprocessing_assets.sources.fields.names import Record, dig, name_of, records_in
from preprocessing_assets.sources.platforms.draft import Draft

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_PAGE_START = re.compile(r"[\s\ufeff]*+(?:<\?xml[^>]*+>\s*+)?<(?:!doctype html|html|head)\b", re.I)
# Some sites give their front page as the address of every page, which would make them all one source.
NAMES_A_PAGE = re.compile(r"//[^/]+/.")
_SHOWN_ESCAPE = re.compile("&(?=(?:lt|gt|amp);)")
_TIME_NAMES = (
    "article:published_time",
    "og:published_time",
    "datepublished",
    "pubdate",
    "publishdate",
    "dc.date",
    "date",
)
_EDIT_NAMES = ("article:modified_time", "og:updated_time", "datemodified")


def is_page(text: str) -> bool:
    return bool(_PAGE_START.match(text))


def map_page(html: str) -> Draft:
    """The page's title and its text, less menus, footers and the like."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # for downloads, which we never make
        import trafilatura

    # trafilatura refuses a fragment, and a declared encoding no longer applies to text.
    tree = trafilatura.load_html(html if "<html" in html[:4096].lower() else f"<html><body>{html}</body></html>")
    if tree is None:
        return Draft({}, text=html)
    # trafilatura's own date is a guess at the day. Only a time that the page states is taken.
    stated = _metadata(tree)
    about = trafilatura.extract_metadata(tree, extensive=False)
    for node in tree.iter():  # trafilatura decodes once more, which would spoil a page that shows an escape
        node.text, node.tail = (part and _SHOWN_ESCAPE.sub("&amp;", part) for part in (node.text, node.tail))
    text = trafilatura.extract(tree, include_comments=False, fast=True) or trafilatura.html2txt(tree)
    return Draft(
        {},
        title=about.title or "",
        text=text.replace("\n", "\n\n"),
        cleaner=clean_plain,
        times=[stated[name] for name in _TIME_NAMES if stated.get(name)],
        edited=[stated[name] for name in _EDIT_NAMES if stated.get(name)],
        url=about.url if about.url and NAMES_A_PAGE.search(about.url) else "",
        author=name_of(stated.get("author")) or about.author or "",
    )


def _metadata(tree: HtmlElement) -> Record:
    """What the page's JSON-LD, <meta> and <time> elements say, by lower-case name."""
    stated: Record = {"date": tree.xpath("string(//article//time/@datetime)")}
    for script in tree.xpath('//script[@type="application/ld+json"]/text()'):
        try:
            data = json.loads(script, strict=False)
        except ValueError, RecursionError:  # broken JSON-LD is common, and browsers pass over it too
            continue
        for item in records_in(dig(data, "@graph") or (data if isinstance(data, list) else [data])):
            stated |= {key.lower(): item[key] for key in ("datePublished", "dateModified") if key in item}
    for meta in tree.iterfind(".//meta[@content]"):
        stated[(meta.get("property") or meta.get("name") or meta.get("itemprop") or "").lower()] = meta.get("content")
    return stated
