"""Reading the list of subscriptions that a feed reader exports."""

from html.parser import HTMLParser
from pathlib import Path
from typing import NamedTuple

from eventalign.feeds.addresses import address
from preprocessing_assets.sources.readers.decoding import declared_encoding, decode
from resources.errors import UserError

MAX_BYTES = 10 << 20


class Subscriptions(NamedTuple):
    urls: list[str]
    problems: list[str]


class _Outlines(HTMLParser):
    """Exports are often not valid XML, with a bare & in an address. HTML's parser reads them as they were meant."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path, self.found, self.is_whole = path, Subscriptions([], []), False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        stated = {name: (value or "").strip() for name, value in attrs}
        is_feed = stated.get("type", "").lower() in ("rss", "atom")
        url = stated.get("xmlurl") or (stated.get("url", "") if is_feed else "")
        if tag.rpartition(":")[2] == "outline" and (url or is_feed) and stated.get("iscomment") != "true":
            try:
                self.found.urls.append(address(url))
            except UserError as error:
                cause = error if url else "the feed has no xmlUrl."
                self.found.problems.append(f"{self.path}, line {self.getpos()[0]}: {cause}")

    def handle_endtag(self, tag: str) -> None:
        self.is_whole |= tag.rpartition(":")[2] == "opml"


def read_opml(path: Path) -> Subscriptions:
    """The feeds in all of its folders. An entry that cannot be used costs no other."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MB.")
    outlines = _Outlines(path)
    outlines.feed(decode(data, declared_encoding(data)).replace("\r\n", "\n").replace("\r", "\n"))
    if not any(outlines.found):
        raise UserError(f"{path} lists no feeds. It should be OPML, with an xmlUrl in each <outline>.")
    if not outlines.is_whole:
        outlines.found.problems.append(f"{path} is cut short, so feeds after line {outlines.getpos()[0]} are missing.")
    return outlines.found
