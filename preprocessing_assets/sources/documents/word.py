"""Read a Word document, with its tables, footnotes, embedded files and pictures."""

import codecs
import email
import io
import posixpath
import re
import zipfile
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import cast
from urllib.parse import unquote
from uuid import uuid4
from xml.etree import ElementTree

from preprocessing_assets.sources.cleaning import clean_plain
from preprocessing_assets.sources.documents.content import Content, choose_pictures, from_markdown
from preprocessing_assets.sources.readers.decoding import declared_encoding, decode
from preprocessing_assets.sources.readers.word_package import WORD, check_package, open_package, parse_part
from resources.errors import UserError

# A tag takes up to 30 microseconds and 1 KB to convert. Either limit is about 2,000 pages as Word saves them.
MAX_TAGS = 1_000_000
MAX_MARKUP_BYTES = 25 << 20
_MAX_EMBEDDING = 3
_MAIN, _MAIN_LINKS = "word/document.xml", "word/_rels/document.xml.rels"
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_HEAD = re.compile(r"\A.{0,200000}?</head>|<\?xml[^>]*>|<!doctype[^>]*>", re.I | re.S)
_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp")


@dataclass
class _Conversion:
    """What a file and all that are embedded in it add up to."""

    warnings: list[str]
    tags: int = 0
    size: int = 0

    def within_limits(self, markup: bytes) -> bytes:
        self.tags += markup.count(b"<")
        self.size += len(markup)
        if self.tags > MAX_TAGS or self.size > MAX_MARKUP_BYTES:
            limits = f"{MAX_MARKUP_BYTES >> 20} MB or {MAX_TAGS:,} tags"
            raise UserError(f"its text and formatting pass {limits}, the limit; split it, or save it as PDF")
        return markup


def read_word(path: Path) -> Content:
    from markdownify import markdownify

    warnings: list[str] = []
    with open_package(path) as package:
        html = _to_html(package, _Conversion(warnings))
        # Word styles parts of words, where Markdown's marks would stay in the text. The arrow ends each footnote.
        markdown = markdownify(
            html.replace(">↑</a>", "></a>"),
            strip=["a", "strong", "em", "b", "i", "img"],
            heading_style="atx",
            table_infer_header=True,
        )
        content = from_markdown("mammoth", "It is a Word document.", {None: markdown}, _words)
        # Shorter names first puts image2 before image10.
        names = sorted(package.namelist(), key=lambda name: (len(Path(name).stem), name))
        pictures = [name for name in names if "media/" in name and name.lower().endswith(_PICTURE_SUFFIXES)]
        content.pictures, content.warnings = choose_pictures(map(package.read, pictures), warnings), warnings
        if "docProps/core.xml" in names:
            properties = ElementTree.fromstring(package.read("docProps/core.xml"))
            content.title = content.title or properties.findtext(f"{_DUBLIN_CORE}title")
            content.author = properties.findtext(f"{_DUBLIN_CORE}creator")
            content.saved = properties.findtext("{http://purl.org/dc/terms/}modified")
    return content


def _words(markdown: str) -> str:
    """A tag in this Markdown is one that the author typed, and only stars and underscores are escaped."""
    return clean_plain(markdown.replace("\\*", "*").replace("\\_", "_"))


def _to_html(package: zipfile.ZipFile, conversion: _Conversion, depth: int = 0) -> str:
    """Programs that make Word files often embed a page or another file whole, which mammoth would leave out."""
    import mammoth
    from lxml import etree

    names = (name for name in package.namelist() if name.endswith((".xml", ".rels")))
    parts = {name: conversion.within_limits(package.read(name)) for name in names}
    chunks: dict[str, str] = {}  # by the word that stands in for each
    if b"altChunk" in parts.get(_MAIN, b""):
        document = parse_part(package, _MAIN)
        targets = {link.get("Id"): link.get("Target") for link in parse_part(package, _MAIN_LINKS)}
        for chunk in list(document.iter(f"{WORD}altChunk")):
            part = posixpath.join("word", unquote(targets.get(chunk.get(_LINK_ID)) or "")).lstrip("/")
            chunks[mark := uuid4().hex] = _embedded_html(package, posixpath.normpath(part), conversion, depth)
            chunk.clear()
            chunk.tag = f"{WORD}p"
            etree.SubElement(etree.SubElement(chunk, f"{WORD}r"), f"{WORD}t").text = mark
        parts[_MAIN] = etree.tostring(document)
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as copy:
        for name, data in parts.items():
            copy.writestr(name, data)
    # Pictures are taken from the package instead, so that a linked one is never fetched.
    html = mammoth.convert_to_html(
        stream, style_map="p.Title => h1:fresh", include_embedded_style_map=False, convert_image=lambda image: []
    ).value
    return re.sub("<p>([0-9a-f]{32})</p>", lambda found: chunks.get(found[1], found[0]), html) if chunks else html


def _embedded_html(package: zipfile.ZipFile, part: str, conversion: _Conversion, depth: int) -> str:
    """An embedded HTML, MHTML, Word, RTF or text file as HTML."""
    from striprtf.striprtf import rtf_to_text

    if part not in package.namelist() or depth == _MAX_EMBEDDING:
        conversion.warnings.append(f"the embedded file {part} is missing, or nested more than {_MAX_EMBEDDING} deep")
        return ""
    data, charset = package.read(part), None
    if data.startswith(b"PK"):
        with check_package(zipfile.ZipFile(io.BytesIO(data))) as inner:
            return _to_html(inner, conversion, depth + 1)
    if re.search(rb"(?im)^content-type: *(?:multipart|text)/", data[:2000]):
        message = email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())
        if page := next((item for item in message.walk() if item.get_content_type() == "text/html"), None):
            data, charset = cast(bytes, page.get_payload(decode=True)), page.get_content_charset()
    text = decode(conversion.within_limits(data), charset or declared_encoding(data))
    if text.startswith("{\\rtf"):
        text = rtf_to_text(text, errors="replace")
    elif not part.endswith(".txt"):
        return f"<div>{_HEAD.sub('', text)}</div>"
    return "".join(f"<p>{escape(line)}</p>" for line in text.split("\n"))
