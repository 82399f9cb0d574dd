"""Read web and wiki pages: one saved as a file, or many in a WARC or in wikiextractor's output."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from preprocessing_assets.sources.drafts.draft import Draft
from preprocessing_assets.sources.markup.page import is_page, map_page
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.platforms.wiki import map_wikitext
from preprocessing_assets.sources.readers.decoding import (
    declared_encoding,
    decode,
    first_bytes,
    open_bytes,
    open_text,
    read_text,
)
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.json_stream import MAX_RECORD, TOO_LONG
from resources.errors import UserError

WIKITEXT = re.compile(r"\.(?:wikitext|wiki|mediawiki)(?:\.gz)?$", re.I)
_PACKINGS = ("", "identity", "none", "utf-8", "gzip", "x-gzip", "deflate", "br")  # servers misuse the header too
# wikiextractor does not escape the quotation marks in a title.
_DOC = re.compile(r'\s*<doc id="(?P<id>[^"]*)"(?: revid="[^"]*")?(?: url="(?P<url>[^"]*)")? title="(?P<title>.*)">\s*$')


def read_html(path: Path, origin: Origin) -> Entries:
    yield Entry(None, map_page(_whole_text(path)))


def read_wikitext(path: Path, origin: Origin) -> Entries:
    yield Entry(None, map_wikitext(_whole_text(path), WIKITEXT.sub("", origin.file.partition(f"{origin.folder}/")[2])))


def _whole_text(path: Path) -> str:
    if not (text := read_text(path, MAX_RECORD)).strip():
        raise UserError("the file is empty")
    return text


def read_warc(path: Path, origin: Origin) -> Entries:
    """The pages of a crawl. Its requests, redirects, error pages, pictures and scripts are passed over."""
    pages = 0
    with open_bytes(path) as stream:  # warcio would refuse a file that was gzipped as a whole
        for number, record in _warc_records(stream):
            if page := _page(record):
                pages += 1
                yield Entry(number, page)
    if not pages:
        raise UserError("the WARC holds no web page")


def _warc_records(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.exceptions import ArchiveLoadFailed

    number = 0
    try:
        for number, record in enumerate(ArchiveIterator(stream, arc2warc=True), 1):
            if record.length is None:  # it would take in the rest of the file
                raise UserError(f"the WARC is damaged: its record {number} has no length")
            yield number, record
    except ArchiveLoadFailed, AttributeError:  # the latter is how warcio fails on a response with no URL
        raise UserError(
            f"the WARC is damaged after its record {number}" if number else "the file is not a WARC"
        ) from None


def _page(record: Any) -> Draft | str | None:
    """The record's page, or why that cannot be read. None if it holds no page."""
    url, http = (record.rec_headers.get_header("WARC-Target-URI") or "").strip("<>"), record.http_headers
    if record.rec_type not in ("response", "resource", "conversion") or not url.startswith("http"):
        return None
    if http and http.get_statuscode() != "200":
        return None
    media_type = ((http or record.rec_headers).get_header("Content-Type") or "").lower()
    if "pdf" in media_type:
        return f"{url} is a PDF, which is not read inside a WARC"
    is_text = record.rec_type == "conversion"  # as in Common Crawl's WET files
    if media_type and "html" not in media_type and not is_text:
        return None
    if http and (packing := http.get_header("Content-Encoding", "").lower()) not in _PACKINGS:
        return f"{url} is compressed with {packing}, which cannot be read"
    body = record.content_stream().read(MAX_RECORD + 1)
    if len(body) > MAX_RECORD:
        return f"{url}: {TOO_LONG}"
    record.raw_stream.read(MAX_RECORD)  # past a chunked body's last line, to see whether the record is whole
    if record.raw_stream.limit:
        return f"{url}: the record is cut short"
    try:
        text = decode(body, declared_encoding(media_type.encode()) or declared_encoding(body))
    except UserError as error:
        return f"{url}: {error}"
    if not text.strip() or not (media_type or is_page(text)):
        return None
    draft = Draft({}, text=text) if is_text else map_page(text)
    draft.url = url
    return draft


def is_extracted_wiki(path: Path) -> bool:
    return first_bytes(path).lstrip().startswith(b"<doc id=")


def read_extracted_wiki(path: Path, origin: Origin) -> Entries:
    """wikiextractor's <doc> form, as the records that its JSON form has. It is not valid XML, so it is read by line."""
    opening, start, size, lines = None, 0, 0, list[str]()
    with open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_RECORD), ""), 1):
            if following := _DOC.match(line.lstrip("\ufeff")):
                if opening:
                    yield Entry(start, "the page has no </doc>")
                opening, start, size, lines = following, number, 0, []
            elif not opening:
                if line.strip("\0\x1a \t\n"):
                    yield Entry(number, "this line is outside any <doc>")
            elif line.strip() == "</doc>":
                yield Entry(start, _wiki_page(opening, lines) if size <= MAX_RECORD else TOO_LONG)
                opening = None
            elif (size := size + len(line)) <= MAX_RECORD:
                lines.append(line)
    if opening:
        yield Entry(start, "the file is cut short: the page has no </doc>")


def _wiki_page(opening: re.Match[str], lines: list[str]) -> dict[str, Any]:
    first, _, rest = (text := "".join(lines).strip()).partition("\n")
    repeats_title = html.unescape(first.strip()) == html.unescape(opening["title"])
    return opening.groupdict() | {"text": rest.strip() if repeats_title else text}
