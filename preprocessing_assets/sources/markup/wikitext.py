"""Reduce MediaWiki's markup to the text that a reader sees, in a few linear passes.

mwparserfromhell is not used: it has no wheel for Python 3.14, and takes seconds on 16 KB of unclosed templates.
"""

import re
from collections.abc import Callable

_SIGNS = re.compile(r"\[\[|\{\{|'''|<ref[ >]|\n==|-\{")
_HIDDEN = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(ref|references|gallery|math|timeline|score|imagemap|templatestyles)\b[^<>]*+"
    r"(?:(?<=/)>|>(?:[^<]++|<(?!/?\1\b))*+</\1\s*>|>))",
    re.I | re.S,
)
_MAX_NESTING = 40
_BRACES = re.compile(r"(\{\{|\}\}|\[\[|\]\])")
_NOT_TEXT = re.compile(
    r"\s*(?:(?i:file|image|category|media|datei|bild|kategorie|fichier|catégorie|archivo|categoría)"
    r"|文件|档案|檔案|图像|圖像|图片|圖片|分类|分類|[a-z]{2,3}(?:-[a-z]+)*)\s*:"
)
_LAST_ARGUMENT = re.compile(
    r"lang(?:x|-.+)?|nowrap|nobr|small|big|transl|flag(?:country|u)?|lj|nobold|center|em|strong"
)
_LINKS = ("w", "wp", "wikipedia", "wikt", "wiktionary", "pslink", "annotated link")  # a page's name, and maybe a label
_LISTS = re.compile(r"ubl|unbulleted list|bulleted list|ordered list|[hb]list|(?:plain|flat) ?list|columns-list")
_SHIPS = re.compile(r"uss|hms|hmas|hmcs|mv|ms|ss|rms")
_NAMED_TEXT = re.compile(r"\s*(?:\d+|text|quote|content)\s*=")
_LABEL = re.compile(r"\|\s*lt\s*=([^|]++)")
_FIRST_ARGUMENT = re.compile(
    r"ill[m2]?|interlanguage link(?: multi)?|ilh|\w\w-link|lk|nihongo|abbr|(?:block|c)?quote|zh|us\$|sic"
)
_DATE = re.compile(r"(?:start|end|birth|death)[ -]date.*|dts|date|as of")
_RANGE_WORDS = ("to", "and", "or", "by", "x", "-", "–")
_SIGN_TEMPLATES = {"ndash": "–", "mdash": "—", "snd": " – ", "spaced ndash": " – ", "nbsp": " ", "'": "’", "'s": "’s"}
_TABLE = re.compile(r"\n:*+\{\|.*?(?:\n\|\}|\Z)", re.S)
_CELL = re.compile(r"\n[|!]\+?|\|\||!!")
_TABLE_RULE = re.compile(r"\n(?::*+\{\||\|-|\|\})[^\n]*+")
_VARIANTS = re.compile(r"-\{(?:([A-Z])\|)?(?:\s*+zh[\w-]*+:([^;{}]*+)[^{}]*+|([^{}]*+))\}-")
_MARKS = [
    (re.compile(pattern), keep)
    for pattern, keep in (
        (r"\[(?:https?:)?//[^\s\[\]]++ ?([^\[\]\n]*+)\]", r"\1"),
        (r"''++", ""),
        (r"\n=++([^\n=]++(?:=[^\n=]++)*?)=++[ \t]*+(?=\n)", r"\n\n\1\n"),
        (r"\n[*#:;]++", "\n"),
        (r"__[A-Z]++__|<(?:nowiki|poem|onlyinclude|includeonly|noinclude) ?/?>", ""),
        (r"[(（][ ,;，；]*+[)）]", ""),
    )
]
_BOLD = re.compile(r"'''([^'\n][^\n]{0,200}?)'''")


def is_wikitext(text: str) -> bool:
    return bool(_SIGNS.search(text))


def subject_of(wikitext: str) -> str:
    """A page's first bold words are its title, by convention."""
    bold = _BOLD.search(_expand(wikitext))
    return bold[1].strip("'") if bold else ""


def plain_text(wikitext: str) -> str:
    """The text less templates, references, files and categories. HTML is left for `clean_html`."""
    text = _TABLE.sub(_cells, f"\n{_expand(wikitext)}\n")
    if "-{" in text:
        text = _VARIANTS.sub(lambda forms: "" if forms[1] in ("H", "T") else forms[2] or forms[3] or "", text)
    for pattern, keep in _MARKS:
        text = pattern.sub(keep, text)
    return text


def _expand(wikitext: str) -> str:
    """Templates and links replaced by their text, innermost first. An unmatched bracket loses nothing."""
    closers: dict[str, tuple[str, Callable[[str], str]]] = {"}}": ("{{", _template), "]]": ("[[", _link)}
    parts: list[str] = []
    opened: list[tuple[str, int]] = []
    for token in _BRACES.split(_HIDDEN.sub("", wikitext)):
        if token in ("{{", "[["):
            if len(opened) < _MAX_NESTING:
                opened.append((token, len(parts)))
        elif token not in closers:
            parts.append(token)
        elif opened:
            opener, resolve = closers[token]
            while token == "}}" and len(opened) > 1 and opened[-1][0] != opener:
                opened.pop()
            if opened[-1][0] == opener:
                start = opened.pop()[1]
                parts[start:] = [resolve("".join(parts[start:]))]
    return "".join(parts)


def _link(inside: str) -> str:
    target, _, label = inside.partition("|")
    is_interwiki = bool(label) and target[:3].islower() and not target.lower().startswith(("file", "image", "category"))
    return "" if _NOT_TEXT.match(target) and not is_interwiki else label or target.lstrip(":")


def _template(inside: str) -> str:
    """Most templates are boxes and citations. A few stand for words in a sentence."""
    name, _, rest = inside.partition("|")
    name = name.strip().lower()
    if name.startswith("formatnum:"):
        return name.partition(":")[2]
    arguments = (_NAMED_TEXT.sub("", value) if _NAMED_TEXT.match(value) else value for value in rest.split("|"))
    values = [value.strip() for value in arguments if "=" not in value and value.strip()]
    if not values:
        return _SIGN_TEMPLATES.get(name, "")
    if label := _LABEL.search(inside):
        return label[1].strip()
    if name in _LINKS:
        return values[:2][-1]
    if name in ("tsl", "translink"):  # language, name there, name here, label
        return values[:4][-1]
    if name.startswith(("link-", "internal link helper")) or name == "le":  # name here, name there, label
        return values[2] if len(values) > 2 else values[0]
    if _LISTS.fullmatch(name):
        return "\n" + "\n".join(values) + "\n"
    if _SHIPS.fullmatch(name):
        return f"{name.upper()} {values[0]}"
    if name == "ship":
        return " ".join(values[:2])
    if name in ("convert", "cvt"):
        return " ".join(values[: 4 if values[1:2] and values[1] in _RANGE_WORDS else 2])
    if _DATE.fullmatch(name):
        return "As of " * (name == "as of") + "-".join(value.zfill(2) for value in values[:3])
    if _LAST_ARGUMENT.fullmatch(name):
        return values[-1]
    return values[0] if _FIRST_ARGUMENT.fullmatch(name) else ""


def _cells(table: re.Match[str]) -> str:
    rows = _TABLE_RULE.split(table[0])
    return "\n" + "\n".join(" ".join(cell.rpartition("|")[2].strip() for cell in _CELL.split(row)) for row in rows)
