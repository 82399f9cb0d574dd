"""A user's alias table, as a spreadsheet saves it."""

import re
from pathlib import Path
from typing import get_args

from alignment_assets.fingerprint.entities.spelling import fold
from alignment_assets.fingerprint.model import Alias, Kind
from preprocessing_assets.sources.readers.tables import read_table
from resources.errors import UserError

MAX_NAME = 200
COLUMNS = {
    "alias": "alias",
    "qid": "qid",
    "name": "name",
    "kind": "kind",
    "别名": "alias",
    "名称": "name",
    "类型": "kind",
}
KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
KINDS |= {"": "name", "organization": "organisation", "org": "organisation", "location": "place"}
KINDS |= {
    "国家": "country",
    "地区": "region",
    "城市": "city",
    "地点": "place",
    "人物": "person",
    "组织": "organisation",
}
_QID = re.compile(r"(?:https?://(?:www\.|m\.)?wikidata\.org/(?:wiki|entity)/)?(Q[1-9]\d{0,11})", re.I | re.A)


def read_aliases(path: Path) -> list[Alias]:
    """The rows of a CSV or TSV file with the columns alias, and qid or name or both, and optionally kind."""
    aliases = []
    for line, row in read_table(path, lambda name: COLUMNS.get(fold(name), ""), _is_header, "alias,qid,name,kind"):
        try:
            aliases.append(_alias(row))
        except ValueError as error:
            raise UserError(f"{path}: line {line}: {error}.") from None
    return list(dict.fromkeys(aliases))


def _is_header(columns: set[str]) -> bool:
    return "alias" in columns and not columns.isdisjoint({"qid", "name"})


def _alias(cells: dict[str, str]) -> Alias:
    alias, qid, name, kind = (" ".join(cells.get(column, "").split()) for column in ("alias", "qid", "name", "kind"))
    if not fold(alias):
        raise ValueError("the alias is empty")
    if not qid and not fold(name):
        raise ValueError(f"'{alias[:50]}' has neither a QID nor a name")
    if max(len(alias), len(name)) > MAX_NAME:
        raise ValueError(f"a name is longer than {MAX_NAME} characters")
    match = _QID.fullmatch(qid)
    if qid and not match:
        raise ValueError(f"'{qid[:50]}' is not a QID, which is a Q and a number")
    if fold(kind) not in KINDS:
        raise ValueError(f"'{kind[:50]}' is not a kind. Use one of: {', '.join(get_args(Kind))}")
    return Alias(alias, match[1].upper() if match else None, name or alias, KINDS[fold(kind)])
