"""Queries about entities: who or what they are, and where they are mentioned."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import sqlalchemy as sa
from pydantic import Field

from alignment_assets.briefs.model import LANGUAGES
from alignment_assets.entities.corrections import joined_names
from alignment_assets.entities.identity import identities
from alignment_assets.entities.lookup import UnknownNameError, find_keys, names_in
from eventalign.event_filters import Text
from eventalign.web.parameters import Paging
from eventalign.web.queries import corrections
from eventalign.web.queries.corrections import Correction
from eventalign.web.responses import Model, Page, page_of, page_rows
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Row
from resources.mysql.schema import T_Entity_Bind, T_Mention

Named, Mention = T_Entity_Bind.c, T_Mention.c
ENTITIES = sa.select(Named.entity_key.label("key"), Named.name, Named.kind, Named.qid)


class Entity(Model):
    key: str
    name: str
    kind: str
    qid: str | None
    name_en: str | None = Field(None, description="Its name in English or, if it has none, in Chinese.")
    name_zh: str | None = Field(None, description="And the other way round.")


class EntityDetail(Entity):
    sources: int
    joined: dict[str, str] = Field(description="The other names that count as this entity, by their own keys.")
    corrections: list[Correction]


class EntityParams(Paging):
    name: Text = Field("", description="A part of its name, or the whole of any of its names.")


def local_names(connection: sa.Connection, keys: Collection[str]) -> dict[str, dict[str, str]]:
    """Each entity's fields `name_en` and `name_zh`."""
    found: dict[str, dict[str, str]] = {key: {} for key in keys}
    for language in LANGUAGES:
        for key, name in names_in(connection, keys, language).items():
            found[key][f"name_{language}"] = name
    return found


def named(connection: sa.Connection, rows: Sequence[Row]) -> list[Entity]:
    """Rows of ENTITIES, with their names in both languages."""
    names = local_names(connection, {row.key for row in rows})
    return [Entity.model_validate(row._asdict() | names[row.key]) for row in rows]


def list_entities(home: Home, params: EntityParams) -> Page[Entity]:
    query = ENTITIES.order_by(Named.entity_key)
    if params.name:
        wanted = Named.name.icontains(params.name, autoescape=True)
        with suppress(UnknownNameError):
            wanted |= Named.entity_key.in_(find_keys(home.db, params.name))
        # Sorting by an expression makes SQLite read the table straight through, which is quicker than by its index.
        query = ENTITIES.where(wanted).order_by(Named.entity_key + "")
    with home.db.read() as connection:
        rows, more = page_rows(connection, query, params)
        return page_of(named(connection, rows), params, more)


def get_entity(home: Home, key: str) -> EntityDetail:
    """The entity with this key, or the one that it was joined to."""
    with home.db.read() as connection:
        key = next((identity.key for identity in identities(connection, [key]).values()), key)
        for entity in named(connection, connection.execute(ENTITIES.where(Named.entity_key == key)).all()):
            return EntityDetail(
                **dict(entity),
                sources=connection.execute(sa.select(sa.func.count()).where(Mention.entity_key == key)).scalar_one(),
                joined=joined_names(connection, key),
                corrections=corrections.of_entity(connection, key),
            )
    raise UserError(f"There is no entity {key}.")
