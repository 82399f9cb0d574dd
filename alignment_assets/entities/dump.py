"""Importing people and organisations from a Wikidata JSON dump, or an extract of one."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import sqlalchemy as sa

from alignment_assets.entities.identity import Imported
from alignment_assets.entities.lookup import Named
from alignment_assets.entities.mentions import rename
from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.fingerprint.aliases.items import LANGUAGES, PROPERTIES
from alignment_assets.fingerprint.entities.bodies import is_national
from alignment_assets.fingerprint.entities.gazetteer import dominant, listed
from alignment_assets.fingerprint.entities.spelling import fold, key_of, spelling
from alignment_assets.fingerprint.lexicon import is_dictionary_word, word_lists
from alignment_assets.fingerprint.model import PLACE_KINDS, Kind
from alignment_assets.fingerprint.words import HAN, simplified
from preprocessing_assets.sources.readers.decoding import open_bytes, open_text
from preprocessing_assets.sources.readers.json_stream import json_values
from resources.errors import UserError
from resources.mysql.database import Database, chunks, execute_in, insert, rows_in
from resources.mysql.entity_schema import T_Wikidata_Name
from resources.progress import progress

HUMAN = "Q5"
# Common classes of organisation, for the items that have none of the properties which mark one.
ORGANISATIONS = {
    "Q43229": "organization",
    "Q4830453": "business",
    "Q783794": "company",
    "Q891723": "public company",
    "Q6881511": "enterprise",
    "Q22687": "bank",
    "Q163740": "nonprofit organization",
    "Q79913": "non-governmental organization",
    "Q484652": "international organization",
    "Q7278": "political party",
    "Q327333": "government agency",
    "Q192350": "ministry",
    "Q3918": "university",
    "Q875538": "public university",
    "Q11032": "newspaper",
}.keys()
MAX_PROBLEMS = 5  # that are reported in full
MAX_DETECTED = 50 << 20  # bytes. A larger file is read as UTF-8, since telling its encoding may take a pass of its own
_QID = re.compile(r"Q[1-9]\d{0,11}")


class _Name(NamedTuple):
    """A row of T_Wikidata_Name."""

    entity_key: str
    qid: str
    name: str
    name_zh: str | None
    kind: Kind
    articles: int


@dataclass
class Outcome:
    imported: int = 0
    obscure: int = 0  # people and organisations with too few articles
    others: int = 0  # items of other kinds, or with no usable name in English or Chinese
    unreadable: int = 0
    problems: list[str] = field(default_factory=list)

    def note(self, problem: str) -> None:
        self.unreadable += 1
        self.problems += [problem][: MAX_PROBLEMS - len(self.problems)]


def import_dump(db: Database, path: Path, min_articles: int = 1) -> Outcome:
    """Store the names in the file, in place of earlier ones of the same items, and give the home's entities QIDs."""
    outcome = Outcome()
    for chunk in progress(chunks(_items(path, min_articles, outcome), 5000), "Importing"):
        items = dict(chunk)
        rows = [row for names in items.values() for row in names]
        with db.lock(EVENTS_LOCK), db.write() as connection:
            keys = {row.entity_key for row in rows}
            # A namesake may take a name from the item that had it, and an item may have lost a name.
            keys |= {qid for (qid,) in rows_in(connection, sa.select(Imported.qid), Imported.entity_key, keys)}
            execute_in(connection, T_Wikidata_Name.delete(), Imported.qid, items)
            insert(connection, T_Wikidata_Name, (row._asdict() for row in rows))
            mentioned = rows_in(connection, sa.select(Named.entity_key), Named.entity_key, keys | items.keys())
            rename(connection, [key for (key,) in mentioned])
        outcome.imported += len(items)
    if not (outcome.imported or outcome.obscure or outcome.others):
        raise UserError(f"{path} has no Wikidata items: {(outcome.problems or ['it is empty'])[0]}.")
    return outcome


def _items(path: Path, min_articles: int, outcome: Outcome) -> Iterator[tuple[str, list[_Name]]]:
    """Each person's and organisation's QID, with its rows of T_Wikidata_Name."""
    for line, entity in _entities(path, outcome):
        try:
            kind = _kind(entity) if _QID.fullmatch(entity["id"]) else None
            rows = _rows(entity, kind) if kind else []
        except AttributeError, KeyError, TypeError:
            outcome.note(f"line {line}: not an entity in Wikidata's JSON format, with an id, labels and claims")
            continue
        if not rows:
            outcome.others += 1
        elif "sitelinks" in entity and rows[0].articles < min_articles:
            outcome.obscure += 1
        else:
            yield entity["id"], rows


def _entities(path: Path, outcome: Outcome) -> Iterator[tuple[int, Any]]:
    try:
        with _opened(path) as stream:
            for line, value in json_values(stream):
                if isinstance(value, str):
                    outcome.note(f"line {line}: {value}")
                elif isinstance(value, dict) and isinstance(answer := value.get("entities"), dict):  # the API's answer
                    yield from ((line, entity) for entity in answer.values())
                else:
                    yield line, value
    except UserError as error:  # what came before the damage is kept
        outcome.note(str(error))


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    if path.stat().st_size <= MAX_DETECTED:
        with open_text(path) as text:
            yield text
    else:
        with open_bytes(path) as stream:
            yield io.TextIOWrapper(stream, "utf-8-sig", errors="replace")


def _kind(entity: dict[str, Any]) -> Kind | None:
    claims = entity.get("claims") or {}
    classes = set(map(_class, claims.get("P31", ())))
    if HUMAN in classes or (not classes and not PROPERTIES["person"].isdisjoint(claims)):
        return "person"
    return "organisation" if classes & ORGANISATIONS or not PROPERTIES["organisation"].isdisjoint(claims) else None


def _class(claim: Any) -> str:
    """The item that a claim names. Simplified extracts have the bare QID, and old dumps only its number."""
    if isinstance(claim, str):
        return claim
    value = claim["mainsnak"].get("datavalue", {}).get("value", {})
    return str(value.get("id") or f"Q{value.get('numeric-id')}")


def _rows(entity: dict[str, Any], kind: Kind) -> list[_Name]:
    labels, aliases = entity.get("labels") or {}, entity.get("aliases") or {}
    names = [name for code in LANGUAGES if code in labels and fold(name := _text(labels[code]))]
    if not names:
        return []
    chinese = next((simplified(name) for name in names if HAN.search(name)), None)
    articles = len(entity.get("sitelinks") or ())
    names += [_text(alias) for code in LANGUAGES for alias in aliases.get(code, ())]
    keys = sorted({key for name in names for key in _keys(name, kind)})
    return [_Name(key, entity["id"], names[0], chinese, kind, articles) for key in keys]


def _text(term: Any) -> str:
    text = " ".join((term if isinstance(term, str) else term["value"]).replace("\0", " ").split())
    return text[:255].encode(errors="replace").decode()


def _keys(name: str, kind: Kind) -> set[str]:
    """The keys that a text would give to the name, unless it is as likely to mean something else."""
    words, known = fold(name).split(), listed(spelling(name))
    entry = dominant(known)
    if entry and entry.kind == kind and not entry.qid and not is_national(entry.key):
        return {entry.key} if kind != "person" or len(words) > 1 or not name.isascii() else set()
    if not words or is_national(key_of(name)) or any(entry.kind in PLACE_KINDS for entry in known):
        return set()
    if len(words) == 1:
        _, given_names, surnames = word_lists()
        word = words[0]
        personal = word.isascii() and (kind == "person" or word in given_names or word in surnames)
        if personal or len(word) < (3 if word.isascii() else 2) or is_dictionary_word(word):
            return set()
    without_initials = [word for word in words if len(word) > 1 or not word.isascii()]
    return {key_of(name), *([key_of(" ".join(without_initials))] if kind == "person" and without_initials[1:] else [])}
