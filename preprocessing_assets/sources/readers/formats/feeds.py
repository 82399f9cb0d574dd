"""Read RSS and Atom feeds."""

import io
import re
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.decoding import declared_encoding, decode, first_bytes, open_bytes
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from resources.errors import UserError

MAX_BYTES = 100 << 20
MAX_EXPANSION = 10_000_000  # characters that a feed's own entities may stand for
_ROOT = re.compile(rb"<(?:\w+:)?(?:rss|feed|RDF)[\s>]")
_ITEM_TAG = re.compile(r"<(/?)(?:\w+:)?(?:item|entry)[\s>]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-f]{4,})|([0-9]{5,4000}));", re.I)
_ADDRESS_AND_NAME = re.compile(r"[^\s@]+@\S+ \((.+)\)")  # feedparser mangles it if the domain has a long ending
_ENTITY = re.compile(r"""<!ENTITY\s+(\w+)\s+"([^"]*)""")
_ENTITY_USE = re.compile(r"&(\w+)")
_END = re.compile(r"</(?:\w+:)?(?:rss|feed|RDF)\s*>")


class ParsedFeed(NamedTuple):
    title: str
    records: list[Record]
    is_cut: bool


def is_feed(path: Path) -> bool:
    return bool(_ROOT.search(first_bytes(path)))


def read_feed(path: Path, origin: Origin) -> Entries:
    with open_bytes(path) as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"the feed is larger than {MAX_BYTES >> 20} MB, the limit")
    if not (feed := parse_feed(decode(data, declared_encoding(data)))):
        raise UserError("the file is not an RSS or Atom feed")
    if not feed.records and not feed.is_cut:
        raise UserError("the feed has no items")
    for number, record in enumerate(feed.records, 1):
        yield Entry(number, record)
    if feed.is_cut:
        yield Entry(len(feed.records) + 1, "the feed is cut short")


def parse_feed(text: str, address: str = "") -> ParsedFeed | None:
    """None if the text is no feed. Relative links count from the feed's site, and that from its `address`."""
    import feedparser

    _require_small_entities(text)
    # feedparser is given a stream, since it would fetch a string that looks like a URL. Markup is cleaned later.
    feed = feedparser.parse(
        io.BytesIO(_without_bad_references(text.lstrip()).encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not feed.entries and not feed.get("version"):
        return None
    if address:
        with suppress(ValueError):  # a malformed address stays as it is
            feed.feed["link"] = urljoin(address, feed.feed.get("link", ""))
    entries, is_cut = feed.entries, feed.bozo and not _END.search(text)
    if is_cut and _ITEM_TAG.findall(text)[-1:] != ["/"]:
        entries = entries[:-1]
    is_atom = feed.get("version", "").startswith("atom")
    records = [_record(entry, feed.feed, is_atom=is_atom) for entry in entries]
    return ParsedFeed(feed.feed.get("title", ""), records, bool(is_cut))


def _require_small_entities(text: str) -> None:
    """feedparser writes an entity out wherever it is used, so a small feed could fill the memory."""
    if declared := _ENTITY.findall(text):
        uses = Counter(_ENTITY_USE.findall(text))
        if sum(len(value) * uses[name] for name, value in declared) > MAX_EXPANSION:
            raise UserError(f"its XML entities stand for more than {MAX_EXPANSION:,} characters")


def _without_bad_references(text: str) -> str:
    """Some programs write an emoji as two surrogates, as in &#55357;&#56832;, on which feedparser fails."""

    def mend(reference: re.Match[str]) -> str:
        code = int(reference[1], 16) if reference[1] else int(reference[2])
        return chr(code) if 0xD800 <= code <= 0xDFFF else "\ufffd" if code > sys.maxunicode else reference[0]

    return _REFERENCE.sub(mend, text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _record(entry: Any, feed: Any, *, is_atom: bool) -> Record:
    stated = dict(entry)  # feedparser's own look-up answers for missing keys with the values of others
    link = stated.get("link") or ""
    if link.startswith("/") or link not in ("", stated.get("id")):
        with suppress(ValueError):  # a malformed address stays as it is
            link = urljoin(feed.get("link", ""), link)
    contents = [content["value"] for content in stated.get("content", ())]
    inherited = feed.get("authors", ()) if is_atom else ()  # in RSS, this is the site's editor
    names = [author["name"] for author in stated.get("authors") or inherited if author.get("name")]
    signed = _ADDRESS_AND_NAME.fullmatch(stated.get("author", ""))
    return {
        "id": stated.get("id"),
        "feed": feed.get("link") or feed.get("title"),
        "title": stated.get("title"),
        "link": link if "/" in link else None,  # a guid that is no address is offered as the link too
        "summary": stated.get("summary"),
        "content": max(contents, key=len, default=None),
        "published": stated.get("published") or stated.get("created") or stated.get("updated"),
        "updated": stated.get("updated"),
        "author": signed[1] if signed else names or stated.get("author"),
        "in_reply_to": stated.get("thr_in-reply-to", {}).get("ref"),
        "links": [enclosure.get("href") for enclosure in entry.get("enclosures", ())],
    }
