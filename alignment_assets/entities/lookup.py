"""From a name as a person types it to the keys of entities, and from keys to names in the reader's language."""

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

import sqlalchemy as sa

from alignment_assets.entities.identity import CORRECTIONS, Correction, Imported, Link, identities
from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.analysis import Text, analyse, names_with
from alignment_assets.fingerprint.entities.bodies import is_national, of_country
from alignment_assets.fingerprint.entities.gazetteer import (
    PROMINENT,
    Candidates,
    Entry,
    Names,
    dominant,
    entries,
    entry_of,
    listed,
    namesakes,
)
from alignment_assets.fingerprint.entities.resolution import ambiguous
from alignment_assets.fingerprint.entities.spelling import fold, key_of, spelling
from alignment_assets.fingerprint.model import PLACE_KINDS, Alias
from alignment_assets.fingerprint.words import HAN
from resources.errors import UserError
from resources.mysql.database import Condition, Database, Query, rows_in
from resources.mysql.schema import T_Entity_Bind, T_Mention

Named = T_Entity_Bind.c
MAX_SUGGESTED_FROM = 20_000  # names of the home that are compared with an unknown one
_ARTICLE = re.compile(r"^the\s+", re.I)
_UNIT = re.compile(r"(?<=..)[省市县区州]$| (?:city|county|district|prefecture|province|region|state)$")


class UnknownNameError(UserError):
    def __init__(self, what: str, text: str, suggestions: list[str]) -> None:
        hint = f" Did you mean {' or '.join(suggestions)}?" if suggestions else ""
        super().__init__(f"No {what} is known as '{text[:100]}'.{hint}")
        self.text, self.suggestions = text, suggestions


def find_keys(db: Database, text: str, *, place: bool = False) -> set[str]:
    """The keys that a name, QID or key stands for. With `place`, only those of places.

    Of namesakes, it is the one that far outweighs the others if the home mentions that one, and otherwise all.
    """
    text = " ".join(text.split())
    aliases = learned.load(db)
    names = names_with(aliases)
    candidates = tuple(e for e in _listed_as(text, names) if not place or e.kind in PLACE_KINDS)
    with db.read() as connection:
        stored = _stored_as(connection, text, place)
        if (likeliest := dominant(candidates)) and _keys_where(connection, Named.entity_key == likeliest.key):
            stored -= {entry.key for entry in candidates}
            candidates = (likeliest,)
        keys = stored | {entry.key for entry in candidates}
        # Yilan is a town, and also the county around it.
        keys |= {e.region for e in candidates if e.region.startswith(f"{key_of(e.name.removesuffix(' City'))}_")}
        if not place:
            keys |= _national_bodies(connection, text, keys, aliases)
        spelt = {key_of(text), key_of(_ARTICLE.sub("", text))}
        joined = identities(connection, keys | spelt)
        keys |= {found.key for key, found in joined.items() if key in keys or not place or found.kind in PLACE_KINDS}
        keys = keys or _displayed_as(connection, text, place)
        # An event's place keeps its own key when a person merges that place into another.
        keys |= {row.entity_key for row in rows_in(connection, CORRECTIONS, Correction.same_as, keys) if place}
        if not keys:
            raise UnknownNameError("place" if place else "entity", text, _suggestions(connection, text, place))
    return keys


def mentioning(db: Database, text: str, *, inside: bool = False) -> Query:
    """The ids of the sources that mention an entity. With `inside`, it is a place, and those in it count too."""
    keys = find_keys(db, text, place=inside)
    if inside and any(entry.kind != "place" for entry in filter(None, map(entry_of, keys))):
        places = sa.select(Named.entity_key).where(Named.kind.in_(PLACE_KINDS))
        keys |= {key for (key,) in db.all(places) if not keys.isdisjoint(_containers(key))}
    return sa.select(T_Mention.c.source_id).where(T_Mention.c.entity_key.in_(keys))


@lru_cache(1 << 17)
def _containers(key: str) -> tuple[str, ...]:
    """The region and country of a place. For a bare name, those that its likely namesakes share."""
    if entry := entry_of(key):
        return entry.containers
    if home := entry_of(key.partition("@")[2]):
        return (home.key, *home.containers)
    return ambiguous(found).within if (found := namesakes(key)) else ()


def _listed_as(text: str, names: Names) -> Candidates:
    """What the gazetteer has for a key, a QID, or a name with or without its region."""
    if entry := entry_of(text):
        return (entry,)
    name, _, home = _ARTICLE.sub("", text).replace("，", ",").partition(",")
    for form in (text.upper(), spelling(text), spelling(_ARTICLE.sub("", text)), spelling(text.upper())):
        if found := names.get(form):
            return found
    if home := home.partition(",")[0].strip():
        homes = {entry.key for entry in names.get("," + spelling(home.upper())) + names.get("," + fold(home))}
        homes |= {entry.key for entry in _listed_as(home, names)}
        return tuple(entry for entry in names.get(spelling(name)) if homes & {entry.key, *entry.containers})
    return tuple(entry for entry in names.get(_UNIT.sub("", fold(name))) if entry.kind in PLACE_KINDS)


def _stored_as(connection: sa.Connection, text: str, place: bool) -> set[str]:
    """The home's entities with this key, or with the key that a text would give to this name."""
    spelt = {key_of(text), key_of(_ARTICLE.sub("", text))}
    named = sa.or_(Named.entity_key.in_({text, text.upper(), *spelt}), *(_anywhere(connection, key) for key in spelt))
    if "," in text:  # a village that only the home knows
        name, _, home = text.partition(",")
        forms = spelling(home.strip()), "," + spelling(home.strip().upper()), "," + fold(home)
        named |= Named.entity_key.in_({key_of(name, entry.key) for form in forms for entry in listed(form)})
    return _keys_where(connection, named, place)


def _displayed_as(connection: sa.Connection, text: str, place: bool) -> set[str]:
    """The home's entities with this name or QID. It reads the whole table, so it comes last."""
    names = {text.lower(), _ARTICLE.sub("", text).lower()}
    return _keys_where(connection, sa.func.lower(Named.name).in_(names) | (Named.qid == text.upper()), place)


def _anywhere(connection: sa.Connection, name: str) -> Condition:
    """The keys that are this one followed by a region or country."""
    if connection.dialect.name == "sqlite":  # whose LIKE ignores case, and so uses no index
        return Named.entity_key.between(f"{name}@", f"{name}A")
    return Named.entity_key.startswith(f"{name}@", autoescape=True)


def _keys_where(connection: sa.Connection, condition: Condition, place: bool = False) -> set[str]:
    query = sa.select(Named.entity_key).where(condition)
    return set(connection.scalars(query.where(Named.kind.in_(PLACE_KINDS)) if place else query))


def _national_bodies(connection: sa.Connection, text: str, keys: set[str], aliases: tuple[Alias, ...]) -> set[str]:
    """That of one country for "China's Foreign Ministry", and those of all for "Foreign Ministry"."""
    if bare := [key for key in keys | {key_of(text)} if is_national(key)]:
        return _keys_where(connection, sa.or_(*(_anywhere(connection, key) for key in bare)))
    read = analyse([Text(text)], aliases)[0].entities
    return {entity.key for entity in read if "@" in entity.key and entity.kind == "organisation"}


def _suggestions(connection: sa.Connection, text: str, place: bool) -> list[str]:
    """The nearest of the home's names, or else of well-known ones."""
    form = fold(text[:100])
    query = sa.select(Named.entity_key, Named.name).where(sa.func.length(Named.name) <= 2 * len(form) + 20)
    if connection.scalar(sa.select(Named.entity_key).offset(MAX_SUGGESTED_FROM).limit(1)):
        # A large home has too many names to compare, so take those that start alike and the ones that follow.
        query = query.where(Named.entity_key >= form[:2]).order_by(Named.entity_key)
    rows = connection.execute((query.where(Named.kind.in_(PLACE_KINDS)) if place else query).limit(MAX_SUGGESTED_FROM))
    known = (e for e in entries(PROMINENT) if not place or e.kind in PLACE_KINDS)
    chinese = bool(HAN.search(form))
    own = [(entry and chinese and entry.name_zh) or row.name for row in rows for entry in [entry_of(row.entity_key)]]
    for names in (own, [entry.name_zh if chinese else entry.name for entry in known]):
        by_form = {fold(name): name for name in names}
        if close := get_close_matches(form, by_form, 3, 0.5 if chinese else 0.75):
            return [by_form[match] for match in close]
    return []


def names_in(connection: sa.Connection, keys: Iterable[str], language: Literal["en", "zh"]) -> dict[str, str]:
    """Each entity's name in the language, or in the other if it has none. An unknown key is left out."""
    keys = set(keys)
    names: dict[str, list[str | None]] = defaultdict(list)
    for key in keys:
        base, _, container = key.partition("@")
        if entry := entry_of(key):
            names[key] += entry.name, entry.name_zh
        elif is_national(base) and (country := entry_of(container)):
            body = entry_of(base) or Entry(base, base, "organisation", name_zh=base if HAN.search(base) else "")
            names[key].append(of_country(body, country).name_zh)
    for key, name in rows_in(connection, sa.select(Named.entity_key, Named.name), Named.entity_key, keys):
        # A ministry with only a Chinese name is stored with its country in English.
        names[key].insert(len(names[key]) if language == "zh" else 0, name)
    imported = sa.select(Imported.qid, Imported.name_zh).distinct()
    for qid, name in rows_in(connection, imported, Imported.qid, keys):
        names[qid].append(name)
    linked = sa.select(Link.entity_key, Link.name_zh).order_by(Link.entity_key)
    merged = sa.select(Correction.entity_key, Correction.own_name).order_by(Correction.id)
    joined = rows_in(connection, linked.distinct(), Link.same_as, keys)
    joined += rows_in(connection, merged, Correction.same_as, keys)
    ends = identities(connection, (own for own, _ in joined))  # a name may have been parted since
    for own, name in joined:
        if own in ends and ends[own].key in keys:
            names[ends[own].key].append(name)
    for key in keys & names.keys():
        if not entry_of(key) and len(chinese := {entry.name_zh for entry in namesakes(key)} - {""}) == 1:
            names[key] += chinese
    found = {key: [text for text in texts if text] for key, texts in names.items()}
    return {
        key: min(texts, key=lambda text: bool(HAN.search(text)) != (language == "zh"))
        for key, texts in found.items()
        if texts
    }
