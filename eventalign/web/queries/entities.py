"""Queries about entities: who or what they are, and where they are mentioned."""

import sqlalchemy as sa

from alignment_assets.events.exports import EVENTS
from eventalign.web.parameters import EntityParams, Paging
from eventalign.web.responses import Entity, EntityDetail, EntityEvent, Page, read_page
from resources.errors import UserError
from resources.home import Home
from resources.mysql.schema import T_Entity_Bind, T_Event, T_Event_Bind, T_Mention

Named, Mention = T_Entity_Bind.c, T_Mention.c
ENTITIES = sa.select(Named.entity_key.label("key"), Named.name, Named.kind, Named.qid)


def list_entities(home: Home, params: EntityParams) -> Page[Entity]:
    query = ENTITIES.where(Named.name.icontains(params.name, autoescape=True)).order_by(Named.entity_key)
    return read_page(home.db, query, params, Entity)


def get_entity(home: Home, key: str) -> EntityDetail:
    sources = sa.select(sa.func.count()).where(Mention.entity_key == key).scalar_subquery().label("sources")
    for row in home.db.all(ENTITIES.add_columns(sources).where(Named.entity_key == key)):
        return EntityDetail.model_validate(row)
    raise UserError(f"There is no entity {key}.")


def entity_events(home: Home, key: str, paging: Paging) -> Page[EntityEvent]:
    """The events that mention it, those that do so most first."""
    counted = (
        sa.select(T_Event_Bind.c.event_id, sa.func.count().label("mentions"))
        .join(T_Mention, Mention.source_id == T_Event_Bind.c.source_id)
        .where(Mention.entity_key == key)
        .group_by(T_Event_Bind.c.event_id)
        .subquery()
    )
    query = EVENTS.add_columns(counted.c.mentions).join(counted, counted.c.event_id == T_Event.c.event_id)
    return read_page(home.db, query.order_by(counted.c.mentions.desc(), T_Event.c.event_id), paging, EntityEvent)
