"""A query's filters, as SQL."""

from collections import defaultdict
from datetime import datetime
from functools import lru_cache

import sqlalchemy as sa

from alignment_assets.fingerprint import model
from alignment_assets.fingerprint.aliases import learned
from alignment_assets.fingerprint.analysis import names_with
from alignment_assets.fingerprint.entities.gazetteer import dominant
from alignment_assets.fingerprint.entities.spelling import key_of, spelling
from alignment_assets.fingerprint.model import PLACE_KINDS
from eventalign.search.collections import LIVE, find_collection
from eventalign.search.query import Query
from resources.home import Home
from resources.mysql import database
from resources.mysql.schema import T_Derived, T_Entity_Bind, T_Mention, T_Source
from resources.mysql.search_schema import T_Document

Source, Entity = T_Source.c, T_Entity_Bind.c
_containers: dict[str, list[str]] = {}  # the regions and country around each place; they never change, so they are kept


def conditions(home: Home, query: Query) -> list[sa.ColumnElement[bool]]:
    """What a row of T_Source must satisfy. A source with no time fails any limit on time."""

    def instant(time: datetime) -> datetime:
        return time if time.tzinfo else time.replace(tzinfo=home.settings.timezone)

    found = []
    if query.since:
        found.append(Source.published_at >= instant(query.since))
    if query.until:
        found.append(Source.published_at < instant(query.until))
    if query.source_type:
        found.append(Source.source_type == query.source_type)
    if query.collection:
        of_collection = T_Document.c.collection == find_collection(home, query.collection)
        found.append(Source.source_id.in_(sa.select(T_Document.c.source_id).select_from(LIVE).where(of_collection)))
    if query.entity:
        found.append(Source.source_id.in_(mentioning(home, query.entity)))
    if query.place:
        found.append(Source.source_id.in_(mentioning(home, query.place, inside=True)))
    return found


def mentioning(home: Home, name: str, *, inside: bool = False) -> database.Query:
    """The ids of the sources that mention an entity, by name, QID or key. With `inside`, places in it count too."""
    likeliest = dominant(names_with(learned.load(home.db)).get(spelling(name)))
    keys = {name, name.upper(), key_of(name), likeliest.key if likeliest else name}
    named = Entity.entity_key.in_(keys) | (sa.func.lower(Entity.name) == name.lower())
    keys.update(key for (key,) in home.db.all(sa.select(Entity.entity_key).where(named)))
    if inside:
        places = sa.select(sa.func.aggregate_strings(Entity.entity_key, " ")).where(Entity.kind.in_(PLACE_KINDS))
        contents = _places_by_container(home.db, home.db.scalar(places) or "")
        keys = keys.union(*(contents.get(key, ()) for key in keys))
    return sa.select(T_Mention.c.source_id).where(T_Mention.c.entity_key.in_(keys))


@lru_cache(maxsize=1)
def _places_by_container(db: database.Database, places: str) -> dict[str, list[str]]:
    """Which of these places lie in each region and country. Only fingerprints say so: one is read for each place."""
    keys = set(places.split())
    first_source = sa.select(sa.func.min(T_Mention.c.source_id)).where(T_Mention.c.entity_key == Entity.entity_key)
    query = sa.select(T_Derived.c.entities).select_from(T_Entity_Bind)
    query = query.join(T_Derived, T_Derived.c.source_id == first_source.correlate(T_Entity_Bind).scalar_subquery())
    with db.read() as connection:
        for (stored,) in database.rows_in(connection, query, Entity.entity_key, keys - _containers.keys()):
            entities = map(model.Entity.from_json, stored)
            _containers.update((entity.key, list(entity.within)) for entity in entities if entity.is_place)
    contents = defaultdict(list)
    for key in keys:
        for container in _containers.get(key, ()):
            contents[container].append(key)
    return contents
