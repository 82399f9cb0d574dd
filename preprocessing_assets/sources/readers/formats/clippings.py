"""Split a download from Nexis or Factiva into its articles. Both services write plain paragraphs in a fixed order."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile
from pathlib import Path

from preprocessing_assets.sources.fields.names import Record
from preprocessing_assets.sources.platforms.normalise import Origin
from preprocessing_assets.sources.readers.formats.entries import Entries, Entry
from preprocessing_assets.sources.readers.formats.paragraphs import read_paragraphs
from resources.errors import UserError

type Articles = Iterator[Record | str]  # a string is the reason why one cannot be read

_SECONDS_TO_TELL = 300
_CUT = "the file is cut short within this article"
_DATE = re.compile(
    r"(?:[^\W\d]+day,? )?((?:[^\W\d]{3,}\.? \d\d?,|\d\d?\.? [^\W\d]{3,}\.?) \d{4}|\d{4} ?年 ?\d\d? ?月 ?\d\d? ?日"
    r"|(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*,? \d{4})\b"
)
_CLOCK = re.compile(r"\b\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?(?: [A-Z]{2,4}\b(?:[+-][\d:]+)?)?")
_SPELLED_ZONE = re.compile(r"([ECP])(?:astern|entral|acific) Time")
_COPYRIGHT = re.compile(r"copyright|©|\(c\)|all rights reserved|版权|版權", re.I)
_BY = re.compile(r"(?:By |BY |作者[:：] ?)")

_NEXIS_END = re.compile(r"^End of Document$", re.M)
_NEXIS_BODY = re.compile(r"^Body$", re.M)
_NEXIS_COVER = re.compile(r"(?:Job Number|Search Terms|Search Type|Client/Matter):")
_NEXIS_TAIL = re.compile(r"Classification$|Load-Date:")
_NEXIS_FIELD = re.compile(r"([A-Z][\w-]+): ?(.*)")

_CLASSIC_START = re.compile(r"^(?:FOCUS - )?(?:\d+ of \d+ DOCUMENTS?|Dokument \d+ von \d+|Document \d+ de \d+)$", re.M)
_CLASSIC_HEAD = re.compile(r"(BYLINE|SECTION|LENGTH|DATELINE|HIGHLIGHT|HEADLINE|SOURCE|AUTOR|RUBRIK|LÄNGE): ?(.*)")
_CLASSIC_TAIL = re.compile(r"(?:LOAD-DATE|LANGUAGE|PUBLICATION-TYPE|DOCUMENT-TYPE|JOURNAL-CODE|URL|UPDATE|SPRACHE): ")

_FACTIVA_END = re.compile(r"^(?:AN )?(?:Do[ck]ument[eo]?|文[件档檔書]) ?((?=\w*\d{8})[A-Za-z0-9]{20,25})$", re.M)
_WORD_COUNT = re.compile(r"(?:WC )?[\d,. ]+ ?(?:words?|字|Wörter|mots|palabras|parole|語)$")
_FACTIVA_CODES = "SE|HD|BY|CR|WC|PD|ET|SN|SC|NGC|GC|ED|PG|VOL|CLM|LA|CY|LP|TD|CT|RF|ART|CO|IN|NS|RE|IPC|IPD|PUB|AN"
_FACTIVA_FIELD = re.compile(rf"({_FACTIVA_CODES})(?: (.*))?")
_FACTIVA_FURNITURE = re.compile(r".*Factiva, Inc\. All rights reserved\.?$|.*\.{4} ?\d+$|(?:Factiva|Dow Jones)$")
_LANGUAGE = re.compile(r"(?:English|Chinese.*|中文.*|.体中文|.體中文|英文|英语|Deutsch|German|Français|French)$")


def is_download(path: Path) -> bool:
    return bool(_splitter(read_paragraphs(path, _SECONDS_TO_TELL)))


def read_download(path: Path, origin: Origin) -> Entries:
    if not (articles := _splitter(read_paragraphs(path, origin.parse_seconds))):
        raise UserError("the file is not a download from Nexis or Factiva; save a document as .docx or .pdf")
    for number, article in enumerate(articles, 1):
        yield Entry(number, article)


def _splitter(text: str) -> Articles | None:
    if _NEXIS_END.search(text) and _NEXIS_BODY.search(text):
        return _nexis(text)
    if _CLASSIC_START.search(text) and re.search(r"^(?:LENGTH|LOAD-DATE|LÄNGE): ", text, re.M):
        return map(_classic_article, _CLASSIC_START.split(text)[1:])
    if _FACTIVA_END.search(text) and any(line == "PD" or _WORD_COUNT.match(line) for line in text.split("\n")):
        return _factiva(text)
    return None


def _lines(text: str) -> list[str]:
    return [line for line in text.split("\n") if line]


def _time(date: str, clock: str) -> str:
    """The date and the time of day, less the weekday and the edition that stand around them."""
    parts = _DATE.match(date), _CLOCK.search(_SPELLED_ZONE.sub(r"\1T", clock))
    return f"{parts[0][1] if parts[0] else date} {parts[1][0] if parts[1] else ''}".strip()


def _nexis(text: str) -> Articles:
    """Title, publication, date, fields, "Body", the text, "End of Document". A cover page may come first."""
    *articles, rest = _NEXIS_END.split(text)
    for article in articles:
        before, *after = _NEXIS_BODY.split(article, maxsplit=1)
        head, body = _lines(before), _lines("".join(after))
        dates = [n for n, line in enumerate(head) if n and _DATE.match(line) and not _COPYRIGHT.search(head[n - 1])]
        if not dates:
            yield "the article has no line with its date"
            continue
        titles, publication = head[: dates[-1] - 1], head[dates[-1] - 1]
        fields = {found[1]: found[2] for line in head[dates[-1] :] if (found := _NEXIS_FIELD.match(line))}
        body = list(takewhile(lambda line: not _NEXIS_TAIL.match(line), body))
        yield {
            "title": " ".join(titles[-1:] if any(map(_NEXIS_COVER.match, titles)) else titles),
            "publication": publication,
            "date": _time(head[dates[-1]], head[dates[-1]]),
            "byline": _BY.sub("", fields.get("Byline", ""), count=1),
            "lead": fields.get("Highlight"),
            "body": "\n\n".join(line for line in body if line not in ("Graphic", "Notes")),
        }
    if _NEXIS_BODY.search(rest):
        yield _CUT


def _classic_article(article: str) -> Record | str:
    """Nexis until 2019: publication, date, title, FIELDS, the text, more FIELDS. Its text files wrap their lines."""
    blocks = [" ".join(block.split()) for block in article.split("\n\n") if block.strip()]
    date = next((n for n, block in enumerate(blocks[:6]) if _DATE.match(block)), None)
    start = next((n for n, block in enumerate(blocks) if _CLASSIC_HEAD.match(block)), None)
    if date is None or start is None:
        return "the article has no line with its date, or none with its length"
    head = list(takewhile(_CLASSIC_HEAD.match, blocks[start:]))
    fields = {name: value.strip() for name, _, value in (block.partition(":") for block in head)}
    body = list(takewhile(lambda block: not _CLASSIC_TAIL.match(block), blocks[start + len(head) :]))
    tail = blocks[start + len(head) + len(body) :]
    return {
        "title": fields.get("HEADLINE") or "".join(blocks[date + 1 : start][-1:]),
        "publication": blocks[date - 1] if date else None,
        "date": _time(blocks[date], blocks[date]),
        "byline": _BY.sub("", fields.get("BYLINE") or fields.get("AUTOR", ""), count=1),
        "lead": fields.get("HIGHLIGHT"),
        "body": "\n\n".join(body),
        "url": next((block[5:].replace(" ", "") for block in tail if block.startswith("URL: http")), None),
    }


def _factiva(text: str) -> Articles:
    """Each article ends with its accession number. With "indexing", its parts are marked by codes such as HD."""
    *parts, rest = _FACTIVA_END.split(text)
    for article, number in zip(parts[::2], parts[1::2], strict=True):
        lines = [line for line in _lines(article) if not _FACTIVA_FURNITURE.match(line)]
        has_codes = any(line.partition(" ")[0] == "PD" for line in lines[:200]) and any(
            line.partition(" ")[0] in ("WC", "SN") for line in lines[:200]
        )
        record = _coded_article(lines) if has_codes else _plain_article(lines)
        yield {"id": number} | record if record else "the article has no line with its count of words"
    if any(map(_WORD_COUNT.match, _lines(rest))):
        yield _CUT


def _coded_article(lines: list[str]) -> Record:
    fields: dict[str, list[str]] = {}
    code = ""
    for line in lines:
        is_text = code in ("LP", "TD") or fields.get(code) == []
        if (found := _FACTIVA_FIELD.fullmatch(line)) and (not is_text or _is_code(found[1], found[2])):
            code, line = found[1], found[2]
        fields.setdefault(code, []).extend(filter(None, [line]))
    joined = {code: " ".join(values) for code, values in fields.items()}
    return {
        "headline": joined.get("HD"),
        "publication": joined.get("SN"),
        "date": _time(joined.get("PD", ""), joined.get("ET", "")),
        "byline": _BY.sub("", joined.get("BY", ""), count=1),
        "body": "\n\n".join(fields.get("LP", []) + fields.get("TD", [])),
    }


def _is_code(code: str, value: str | None) -> bool:
    """Where text is due, a line that starts with "IN" or "BY" may be just that."""
    if code in ("CO", "IN", "NS", "RE"):  # these list "code : name"
        return not value or bool(re.match(r"\w+ ?: ", value))
    return code in ("TD", "CT", "RF", "ART", "IPC", "IPD", "PUB", "AN") if value else True


def _plain_article(lines: list[str]) -> Record | None:
    """Section, headline and byline, of which only the headline is sure; words, date, source, copyright; the text."""
    count = next(
        (n for n, line in enumerate(lines[:-1]) if _WORD_COUNT.match(line) and _DATE.match(lines[n + 1])), None
    )
    if count is None:
        return None
    head, date, rest = lines[max(count - 3, 0) : count], lines[count + 1], lines[count + 2 :]
    marked = {line[:2]: line[3:] for line in head if line.startswith(("HD ", "BY "))}
    title = marked.get("HD") or max(head, key=lambda line: (not _BY.match(line), len(line)), default="")
    byline = marked.get("BY") if "HD" in marked else "".join(list(dropwhile(title.__ne__, head))[1:][-1:])
    clock = rest.pop(0) if rest and _CLOCK.match(rest[0]) else ""
    # The copyright follows the language at once. A later line that has the word is text.
    language = next((n + 1 for n, line in enumerate(rest[:8]) if _LANGUAGE.match(line)), None)
    ends = (n + 1 for n, line in enumerate(rest[: (language or 7) + 1]) if _COPYRIGHT.search(line))
    return {
        "headline": title,
        "publication": rest[0] if rest else None,
        "date": _time(date, clock),
        "byline": _BY.sub("", byline or "", count=1),
        "body": "\n\n".join(rest[max(next(ends, 0), language or 0) or 2 :]),
    }
