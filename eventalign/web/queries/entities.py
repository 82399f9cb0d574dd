"""Queries about entities: who or what they are, and where they are mentioned."""

import sqlalchemy as sa
from pydantic import Field

from eventalign.event_filters import Text
from eventalign.web.parameters import Paging
from eventalign.web.responses import Model, Page, read_page
from resources.errors import UserError
from resources.home import Home
from resources.mysql.schema import T_Entity_Bind, T_Mention

Named, Mention = T_Entity_Bind.c, T_Mention.c
ENTITIES = sa.select(Named.entity_key.label("key"), Named.name, Named.kind, Named.qid)


class Entity(Model):
    key: str
    name: str
    kind: str
    qid: str | None


class EntityDetail(Entity):
    sources: int


class EntityParams(Paging):
    name: Text = Field("", description="A part of the name.")


def list_entities(home: Home, params: EntityParams) -> Page[Entity]:
    query = ENTITIES.where(Named.name.icontains(params.name, autoescape=True)).order_by(Named.entity_key)
    return read_page(home.db, query, params, Entity)


def get_entity(home: Home, key: str) -> EntityDetail:
    sources = sa.select(sa.func.count()).where(Mention.entity_key == key).scalar_subquery().label("sources")
    for row in home.db.all(ENTITIES.add_columns(sources).where(Named.entity_key == key)):
        return EntityDetail.model_validate(row)
    raise UserError(f"There is no entity {key}.")
