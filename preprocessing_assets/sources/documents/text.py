"""Read plain text, Markdown and HTML files."""

import re
from pathlib import Path

from preprocessing_assets.sources.cleaning import clean_plain, clean_post
from preprocessing_assets.sources.documents.content import Content, from_markdown
from preprocessing_assets.sources.documents.latexml import is_paper, read_paper
from preprocessing_assets.sources.markup.page import map_page
from preprocessing_assets.sources.readers.decoding import read_text
from resources.errors import UserError

MAX_TEXT_BYTES = 50 << 20
_FRONT_MATTER = re.compile(r"\s*+---[ \t]*+\n(?=[\w-]++:)(.{0,5000}?)\n---[ \t]*+\n", re.S)
_FIELD = re.compile(r"^(\w++):(.*)", re.M)
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1a\ufffd]")


def read_plain(path: Path) -> Content:
    text = clean_post(_decode(path))
    first, more, _ = text.partition("\n")
    is_title = more and len(first) <= 100 and not first.endswith((".", "。", ",", "，"))
    return Content("text", "It is plain text.", text, title=first if is_title else None)


def read_markdown(path: Path) -> Content:
    markdown = _decode(path)
    front = _FRONT_MATTER.match(markdown)
    stated = {name.lower(): value.strip(" \t'\"") for name, value in _FIELD.findall(front[1] if front else "")}
    markdown = markdown[front.end() if front else 0 :].lstrip("\n")
    if (title := stated.get("title")) and markdown.partition("\n")[0].strip("# ") != title:
        markdown = f"# {title}\n\n{markdown}"
    content = from_markdown("markdown", "It is Markdown.", {None: markdown})
    content.author, content.time = stated.get("author"), stated.get("date")
    return content


def read_html(path: Path) -> Content:
    if is_paper(html := _decode(path)):
        return read_paper(html, path.name)
    page = map_page(html)
    title, text = clean_plain(page.title), clean_plain(page.text)
    if not text.startswith(title):
        text = f"{title}\n\n{text}".strip()
    time = str(page.times[0]) if page.times else None
    return Content("trafilatura", "It is a web page.", text, title=title, author=page.author, url=page.url, time=time)


def _decode(path: Path) -> str:
    text = read_text(path, MAX_TEXT_BYTES)
    start = text.rstrip("\0")[:10_000]
    if len(_NOT_TEXT.findall(start)) > max(3, len(start) / 20):
        raise UserError("it holds binary data, not text")
    return text
