"""Give the paragraphs of a Word, RTF, HTML or text file, with no formatting."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from preprocessing_assets.sources.readers.decoding import first_bytes, read_text
from preprocessing_assets.sources.readers.word_package import WORD, open_package, parse_part
from resources.errors import UserError
from resources.workers import run

MAX_CHARACTERS = 100 << 20
_BLOCKS = ("p", "div", "td", "th", "li", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "hr", "blockquote")
_GAP = re.compile(r"[^\S\n]{2,}|[^\S\n ]")


def read_paragraphs(path: Path, seconds: float) -> str:
    """The text, with an empty line between paragraphs, and no spaces around a line."""
    start = first_bytes(path).lstrip()
    if start.startswith(b"PK"):
        text = run(seconds, _from_word, path.absolute())
    elif start.startswith(b"{\\rtf"):
        text = run(seconds, _from_rtf, path.absolute())
    else:
        text = read_text(path, MAX_CHARACTERS)
        text = _from_html(text) if start.startswith(b"<") else text
    text = unicodedata.normalize("NFC", _GAP.sub(" ", text))
    return "\n".join(line.strip(" \ufeff\x1a") for line in text.split("\n"))


def _from_word(path: Path) -> str:
    marks = {f"{WORD}p": "\n\n", f"{WORD}br": " ", f"{WORD}tab": " ", f"{WORD}noBreakHyphen": "-"}
    with open_package(path) as package:
        nodes = parse_part(package, "word/document.xml").iter(f"{WORD}t", *marks)
        return "".join(marks.get(node.tag) or node.text or "" for node in nodes)


def _from_rtf(path: Path) -> str:
    from striprtf.striprtf import rtf_to_text

    if path.stat().st_size > MAX_CHARACTERS:
        raise UserError(f"the file is larger than {MAX_CHARACTERS >> 20} MB, the limit")
    # striprtf would end a paragraph like a line, put a bar after each cell, and spell out the address of each link.
    rtf = re.sub(r"(?<!\\)\\(?:par|cell)(?![a-z])", r"\\par\\par", read_text(path)).replace("HYPERLINK", "")
    return rtf_to_text(rtf, errors="replace")


def _from_html(text: str) -> str:
    page = parse_html(text)
    # Factiva's pages mark the headline and the byline. Give them the codes that its other layout has.
    codes = dict.fromkeys(page.xpath('//div[@id="hd"]'), "HD ")
    codes |= dict.fromkeys(page.xpath('//div[contains(@class, "Article")]/div[@class="author"]'), "BY ")
    return element_text(page, codes)


def parse_html(text: str) -> Any:
    """Line feeds in HTML's source are only spaces. Nexis hides marks for programs in comments."""
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    return etree.fromstring(f"<html>{text}".replace("\n", " ").encode(), parser)


def element_text(element: Any, prefixes: Mapping[Any, str] = {}) -> str:
    from lxml import etree

    parts = []
    for event, node in etree.iterwalk(element, ("start", "end")):
        parts.append("\n\n" if node.tag in _BLOCKS else "\n" if node.tag == "br" and event == "start" else "")
        if event == "start" and node.tag not in ("title", "script", "style"):
            parts += prefixes.get(node, ""), node.text or ""
        elif event == "end" and node is not element:
            parts.append(node.tail or "")
    return "".join(parts)
