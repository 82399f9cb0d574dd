"""The catalogue of a language, and translating messages that were raised or stored in English."""

import re
from functools import cache
from pathlib import Path

import yaml

_CLAUSE_BREAK = re.compile(r"(?<=[.;]) ")
_CLOSING = {".": "。", ";": "；", "": ""}
_LONGEST = 500  # characters of a clause; a longer one is somebody's data


@cache
def catalogue(language: str) -> dict[str, str]:
    return {} if language == "en" else yaml.safe_load(Path(__file__).with_name(f"{language}.yaml").read_bytes())


def translate(message: str, language: str) -> str:
    """Clause by clause, since messages are joined in many ways. A clause that the catalogue lacks stays as it is."""
    clauses: list[str] = []
    for clause in _CLAUSE_BREAK.split(message):
        if clauses and not _entry(clause, language) and _entry(f"{clauses[-1]} {clause}", language):
            clauses[-1] += f" {clause}"  # the break was inside a gap, as in "St. Ives"
        else:
            clauses.append(clause)
    parts = []
    for clause in clauses:
        template, gaps = _entry(clause, language) or ("{clause} ", {"clause": clause})
        if "message" in gaps:
            gaps["message"] = translate(gaps["message"], language)
        parts.append(template.format_map(gaps))
    return "".join(parts).removesuffix(" ")


def _entry(clause: str, language: str) -> tuple[str, dict[str, str]] | None:
    """The clause's translation, and what stands in its gaps."""
    end = clause[-1] if clause.endswith((".", ";")) else ""
    clause = clause.removesuffix(end)
    if "{" not in clause and (translation := catalogue(language).get(clause)):
        return translation + _CLOSING[end], {}
    for pattern, translation in _patterns(language) if len(clause) <= _LONGEST else ():
        if match := pattern.fullmatch(clause):
            return translation + _CLOSING[end], match.groupdict()
    return None


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The entries that have {gaps}, in the catalogue's order."""
    return [
        (re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(english))), translation)
        for english, translation in catalogue(language).items()
        if "{" in english
    ]
