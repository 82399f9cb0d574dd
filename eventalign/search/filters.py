"""A query's filters, as SQL."""

from datetime import datetime

import sqlalchemy as sa

from alignment_assets.entities import lookup
from eventalign.search.collections import LIVE, find_collection
from eventalign.search.query import Query
from resources.home import Home
from resources.mysql import database
from resources.mysql.schema import T_Mention, T_Source
from resources.mysql.search_schema import T_Document

Source = T_Source.c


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
    """The ids of the sources that mention an entity, or with `inside` a place in it. An unknown name has none."""
    try:
        return lookup.mentioning(home.db, name, inside=inside)
    except lookup.UnknownNameError:
        return sa.select(T_Mention.c.source_id).where(sa.false())
