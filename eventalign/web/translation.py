"""The languages of the pages, and their gettext catalogues."""

import io
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from babel import Locale, negotiate_locale
from babel.messages import Catalog
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.support import Translations

LOCALES = {"en": Locale("en", "GB"), "zh": Locale("zh")}  # how each language writes dates and numbers
_CLAUSE_BREAK = re.compile(r"(?<=[.;]) ")
_CLOSING = {".": "。", ";": "；", "": ""}
_LONGEST_CLAUSE = 500  # a longer one is users' data, and slow to match


class _Match(NamedTuple):
    translation: str
    values: dict[str, str]  # of its placeholders


def negotiate_language(chosen: str, accept_language: str) -> str:
    """The one that the reader chose, else the first of ours that the browser lists."""
    listed = (tag.partition(";")[0].strip() for tag in accept_language.lower().split(","))
    return negotiate_locale([chosen.lower(), *listed], LOCALES, sep="-") or "en"


@cache
def catalogue(language: str, domain: str) -> Catalog:
    """A domain's entries from all of its files, such as pages.po and search.pages.po. English has none."""
    merged = Catalog(language)
    for path in sorted((Path(__file__).with_name("locales") / language).glob(f"*{domain}.po")):
        with path.open("rb") as file:
            for entry in read_po(file, abort_invalid=True):
                if entry.id:
                    merged[entry.id] = entry
    return merged


def page_translations(language: str) -> Translations:
    """The templates' texts. They are compiled in memory, so there is no .mo file to build or to go stale."""
    write_mo(compiled := io.BytesIO(), catalogue(language, "pages"))
    return Translations(io.BytesIO(compiled.getvalue()))


@cache
def stored_texts(language: str) -> dict[str, str]:
    """The translations of values and messages that are stored or raised in English."""
    return {str(entry.id): str(entry.string) for entry in catalogue(language, "messages") if entry.id}


def translate(message: str, language: str) -> str:
    """Translate a stored message clause by clause. A clause that the catalogue lacks stays in English.

    gettext cannot do this, because the message's values were filled in before it was stored.
    """
    clauses: list[str] = []
    for clause in _CLAUSE_BREAK.split(message):
        if clauses and not _match(clause, language) and _match(f"{clauses[-1]} {clause}", language):
            clauses[-1] += f" {clause}"  # the break was inside a value, as in "St. Ives"
        else:
            clauses.append(clause)
    parts = []
    for clause in clauses:
        translation, values = _match(clause, language) or _Match("{clause} ", {"clause": clause})
        if "message" in values:
            values["message"] = translate(values["message"], language)
        parts.append(translation.format_map(values))
    return "".join(parts).removesuffix(" ")


def _match(clause: str, language: str) -> _Match | None:
    end = clause[-1] if clause.endswith((".", ";")) else ""
    clause = clause.removesuffix(end)
    if "{" not in clause and (translation := stored_texts(language).get(clause)):
        return _Match(translation + _CLOSING[end], {})
    for pattern, translation in _patterns(language) if len(clause) <= _LONGEST_CLAUSE else ():
        if found := pattern.fullmatch(clause):
            return _Match(translation + _CLOSING[end], found.groupdict())
    return None


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The entries that have {placeholders}, in the catalogue's order."""
    return [
        (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(english))), translation)
        for english, translation in stored_texts(language).items()
        if "{" in english
    ]
