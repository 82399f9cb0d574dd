"""Reduce an HTML page to its main text, with what it says about itself."""

import re
import warnings
from typing import TYPE_CHECKING

from preprocessing_assets.sources.cleaning import clean_html, clean_plain, mend_encoding
from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.drafts.non_records import ERROR_TITLE
from preprocessing_assets.sources.fields.names import name_of
from preprocessing_assets.sources.fields.times import exact_first
from preprocessing_assets.sources.markup.page_facts import stated_facts, times_of, title_of

if TYPE_CHECKING:
    from lxml.html import HtmlElement

_PAGE_START = re.compile(r"[\s\ufeff]*+(?:<\?xml[^>]*+>\s*+)?<(?:!doctype html|html|head)\b", re.I)
# Some sites give their front page as the address of every page, which would make them all one source.
NAMES_A_PAGE = re.compile(r"//[^/]+/.")
_SHOWN_ESCAPE = re.compile("&(?=(?:lt|gt|amp);)")
_DROPPED = ("div", "section", "ul", "ol", "dl", "li", "dt", "dd", "h2", "h3", "h4")
_BLOCKS = (*_DROPPED, "p", "table", "blockquote", "pre", "figure", "h1")
_MIN_PARAGRAPH = 30  # characters
# Sections of bare text, lists beside paragraphs, and other blocks between paragraphs.
_AMONG_PARAGRAPHS = f"""
    //section[not(.//p or ancestor::nav or ancestor::aside or ancestor::footer)]
    | //*[p[string-length(normalize-space()) > {_MIN_PARAGRAPH}]]/*[
        self::ul or self::ol or self::dl
        or ((self::div or self::h2 or self::h3 or self::h4) and preceding-sibling::p[1] and following-sibling::p[1])
    ]"""
_LONGEST_ERROR_PAGE = 1000


def is_page(text: str) -> bool:
    return bool(_PAGE_START.match(text))


def map_page(html: str) -> Draft:
    """The page's title and its text, less menus, footers and the like."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "SOCKS support")  # for downloads, which we never make
        import trafilatura
    from lxml.html import tostring

    html = mend_encoding(html)
    # trafilatura refuses a fragment, and a declared encoding no longer applies to text.
    tree = trafilatura.load_html(html if "<html" in html[:4096].lower() else f"<html><body>{html}</body></html>")
    if tree is None:
        return Draft({}, text=html)
    # trafilatura's own date is a guess at the day. Only a time that the page states is taken.
    stated = stated_facts(tree)
    published, edited = times_of(tree, stated)
    draft = Draft({}, cleaner=clean_plain, times=exact_first(published), edited=exact_first(edited))
    about = trafilatura.extract_metadata(tree, extensive=False)
    draft.title = title_of(tree, stated, about.title or "")
    draft.url = about.url if about.url and NAMES_A_PAGE.search(about.url) else ""
    # WeChat marks its account and its text, which it keeps hidden until a script has run.
    account = tree.xpath("normalize-space(//*[@id='js_name'])")
    draft.author = account or name_of(stated.get("author", [])[-1:]) or about.author or ""
    if content := tree.xpath("//*[@id='js_content']"):
        draft.text, draft.cleaner = tostring(content[0], encoding="unicode", with_tail=False), clean_html
        return draft
    _mark_paragraphs(tree)
    for node in tree.iter():  # trafilatura decodes once more, which would spoil a page that shows an escape
        node.text, node.tail = (part and _SHOWN_ESCAPE.sub("&amp;", part) for part in (node.text, node.tail))
    text = trafilatura.extract(tree, include_comments=False, fast=True) or trafilatura.html2txt(tree)
    draft.text = text.replace("\n", "\n\n")
    if len(text) < _LONGEST_ERROR_PAGE and (ERROR_TITLE.fullmatch(draft.title) or 'class="weui-msg' in html):
        draft.problem = "a site's error page, not an article"
    return draft


def _mark_paragraphs(tree: HtmlElement) -> None:
    """Make a <p> of each piece of text that trafilatura would drop for being in a section or a short item."""
    for block in tree.xpath(_AMONG_PARAGRAPHS):
        before = block.xpath("normalize-space(preceding-sibling::*[1][self::p])")
        if len(before) > _MIN_PARAGRAPH and before.endswith((":", "：")):  # it introduces the list, links and all
            for link in block.iter("a"):
                link.tag = "span"
        if 2 * sum(len(link.text_content()) for link in block.iter("a")) > len("".join(block.text_content().split())):
            continue  # a menu
        for node in list(block.iter(*_DROPPED)):
            node.tag = "p" if next(node.iterdescendants(*_BLOCKS), None) is None else "div"
