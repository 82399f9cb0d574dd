"""Loading sources from SQL as the aligner's items."""

from collections.abc import Iterable

import sqlalchemy as sa

from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Derived, T_Event_Bind, T_Picture, T_Revision, T_Source

ITEMS = (
    sa.select(
        sa.exists().where(T_Picture.c.source_id == T_Source.c.source_id),
        # From here on, in the order of Item's fields.
        *T_Source.c["source_id", "source_type", "published_at", "parent_source_id", "relation", "links"],
        sa.func.substr(sa.func.coalesce(T_Source.c.title, T_Source.c.tweet_topic), 1, 300),
        *T_Derived.c["language", "voice", "dates", "entities", "hashtags", "words", "stamp"],
        sa.select(T_Revision.c.copied_at).where(T_Revision.c.revision == T_Source.c.revision).scalar_subquery(),
        T_Source.c.revision,
        sa.case((T_Source.c.source_type == "document", T_Source.c.details["saved_on"].as_string())),
        *T_Event_Bind.c["event_id", "role", "pinned"],
    )
    .select_from(T_Source)
    .join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    .outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
)
HASHES = sa.select(*T_Picture.c["source_id", "phash"]).order_by(T_Picture.c.id)


def load_items(connection: sa.Connection, source_ids: Iterable[str]) -> list[Item]:
    items, with_pictures = [], {}
    for has_pictures, *fields in rows_in(connection, ITEMS, T_Source.c.source_id, sorted(source_ids)):
        items.append(item := Item(*fields))
        item.entities = list(map(Entity.from_json, item.entities))
        if has_pictures:
            with_pictures[item.source_id] = item
    for source_id, phash in rows_in(connection, HASHES, T_Picture.c.source_id, with_pictures):
        with_pictures[source_id].pictures.append(phash)
    return sorted(items, key=Item.order)
