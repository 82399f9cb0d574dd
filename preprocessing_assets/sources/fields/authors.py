"""Read a paper's authors, however a list writes them."""

import re
from typing import Any

from preprocessing_assets.sources.cleaning import storable
from resources.errors import UserError

MAX_AUTHORS = 20_000
_ANNOTATION = re.compile(r"[(（][^()（）]*+[)）]|\bet al\b\.?|[*†‡]")
_LIST_SEPARATOR = re.compile(r"[;；|\n]")
_AND = re.compile(r"\band |&")
_COMMA = re.compile("[,，、]")
_INITIALS = re.compile(r"(?:[^\W\da-z_]\.[ -]?)++|[A-Z]|[JS]r\.?")
_NO_AUTHOR = re.compile(r"anonymous(?: authors?)?|others|unknown|none|null|n/a|匿名|佚名|\W*", re.I)


def read_authors(value: Any) -> list[str]:
    """Names with the given name first, where the writing shows which that is."""
    names = _split(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    if len(names) > MAX_AUTHORS:
        raise UserError(f"it has more than {MAX_AUTHORS:,} authors")
    tidy = (storable(" ".join(_name(name).split())) for name in names)
    return [name for name in tidy if not _NO_AUTHOR.fullmatch(name)]


def _name(name: Any) -> str:
    if isinstance(name, dict):
        name = name.get("name") or name.get("fullname") or [name.get("family"), name.get("given")]
    if isinstance(name, str):
        name = _COMMA.split(name)
    if not isinstance(name, list):
        return ""
    # arXiv's order: family name, given names, suffix, then affiliations.
    return " ".join([part for part in name[1::-1] + name[2:3] if isinstance(part, str)])


def _split(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]"):  # a list that a data frame wrote into a cell
        return [single or double for single, double in re.findall(r"""'([^']*+)'|"([^"]*+)\"""", text)]
    text = _ANNOTATION.sub("", _ANNOTATION.sub("", text))
    if "\n" in text and "," in text and ";" not in text and not all(map(_is_inverted, text.strip().split("\n"))):
        text = text.replace("\n", " ")  # these line breaks only wrap a long list
    groups = [group for part in _LIST_SEPARATOR.split(text) for group in _AND.split(part) if group.strip()]
    if len(groups) > 1 and (_LIST_SEPARATOR.search(text) or all(len(_COMMA.findall(group)) == 1 for group in groups)):
        return [group.strip(" ,") for group in groups]
    names: list[str] = []
    for group in groups:
        if _is_inverted(group):
            names.append(group)
            continue
        for part in map(str.strip, _COMMA.split(group)):
            if names and _INITIALS.fullmatch(part):
                names[-1] += f" {part}" if part[1:2] == "r" else f", {part}"
            else:
                names.append(part)
    return names


def _is_inverted(text: str) -> bool:
    """Whether this is one name, as in "Lovelace, Ada". "Ada Lovelace, Alan Turing" and "张伟, 李娜" are two."""
    parts = text.split(",")
    return len(parts) == 2 and len(parts[0].split()) == 1 and max(text) < "\u2e80"
