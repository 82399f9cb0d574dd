"""Give the paragraphs of a Word, RTF, HTML or text file, with no formatting."""

import re
from pathlib import Path

from preprocessing_assets.sources.readers.decoding import first_bytes, read_text
from preprocessing_assets.sources.readers.word_package import WORD, open_package, parse_part
from resources.errors import UserError

MAX_CHARACTERS = 100 << 20
_BLOCKS = ("p", "div", "td", "th", "li", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "hr", "blockquote")
_GAP = re.compile(r"[^\S\n]{2,}|[^\S\n ]")


def read_paragraphs(path: Path) -> str:
    """The text, with an empty line between paragraphs, and no spaces around a line."""
    start = first_bytes(path).lstrip()
    if start.startswith(b"PK"):
        text = _from_word(path)
    elif start.startswith(b"{\\rtf"):
        text = _from_rtf(path)
    else:
        text = read_text(path, MAX_CHARACTERS)
        text = _from_html(text) if start.startswith(b"<") else text
    return "\n".join(line.strip(" \ufeff\x1a") for line in _GAP.sub(" ", text).split("\n"))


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
    import lxml.html

    # Nexis hides marks for programs in comments, and breaks its source lines anywhere.
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = lxml.html.document_fromstring(f"<html>{text}".replace("\n", " ").encode(), parser=parser)
    for node in page.xpath("//head|//script|//style"):
        node.drop_tree()
    # Factiva's pages mark the headline and the byline. Give them the codes that its other layout has.
    for code, place in (("HD", '//div[@id="hd"]'), ("BY", '//div[contains(@class, "Article")]/div[@class="author"]')):
        for node in page.xpath(place):
            node.text = f"{code} {node.text or ''}"
    for node in page.iter("br", *_BLOCKS):
        gap = "\n" if node.tag == "br" else "\n\n"
        node.text, node.tail = gap + (node.text or ""), gap[1:] * 2 + (node.tail or "")
    return page.text_content()
