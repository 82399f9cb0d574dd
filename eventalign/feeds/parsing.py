"""Parsing what a site sent. It runs in a worker, so that an answer that hangs a parser holds up no other feed."""

import html
import re

from preprocessing_assets.sources.cleaning import clean
from preprocessing_assets.sources.markup.page import is_page, map_page
from preprocessing_assets.sources.readers.decoding import declared_encoding, decode
from preprocessing_assets.sources.readers.formats.feeds import ParsedFeed, parse_feed
from resources.errors import UserError

MAX_CHARACTERS = 100_000_000  # of all records. Each repeats the feed's link and authors, so they can outgrow the feed.
_FEED_LINK = re.compile(r"""<link(?=[^<>]*(?:rss|atom)\+xml)[^<>]*\shref=["']?([^"'\s<>]+)""", re.I)


def feed_in(body: bytes, content_type: str, address: str) -> ParsedFeed:
    text = _text(body, content_type)
    if not (parsed := parse_feed(text, address)):
        if is_page(text) and (link := _FEED_LINK.search(text)):
            raise UserError(f"it is a web page, which gives its feed as {html.unescape(link[1])[:200]}")
        raise UserError("it is not RSS or Atom")
    if sum(len(str(record)) for record in parsed.records) > MAX_CHARACTERS:
        raise UserError(f"its items have more than {MAX_CHARACTERS:,} characters")
    return parsed


def main_text(body: bytes, content_type: str) -> str:
    """Empty if the page has none."""
    if content_type and "html" not in content_type.lower():
        raise UserError("it is not a web page")
    page = map_page(_text(body, content_type))
    return "" if page.problem else (page.cleaner or clean)(page.text)


def _text(body: bytes, content_type: str) -> str:
    """Servers call everything Latin-1 by default, so the document's own word comes first."""
    return decode(body, declared_encoding(body) or declared_encoding(content_type.encode()))
