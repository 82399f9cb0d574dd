"""Loading sources from SQL as the aligner's items."""

from collections.abc import Iterable

import sqlalchemy as sa

from alignment_assets.fingerprint.model import Entity
from alignment_assets.matching.items import Item
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Derived, T_Event_Bind, T_Picture, T_Source

ITEMS = (
    sa.select(
        T_Derived.c.entities,
        *T_Source.c["source_id", "source_type", "published_at", "parent_source_id", "relation", "links"],
        sa.func.substr(sa.func.coalesce(T_Source.c.title, T_Source.c.tweet_topic), 1, 300).label("headline"),
        *T_Derived.c["language", "voice", "dates", "hashtags", "words", "stamp"],
        *T_Event_Bind.c["event_id", "role", "pinned"],
    )
    .select_from(T_Source)
    .join(T_Derived, T_Derived.c.source_id == T_Source.c.source_id)
    .outerjoin(T_Event_Bind, T_Event_Bind.c.source_id == T_Source.c.source_id)
)
FIELDS = ITEMS.selected_columns.keys()
HASHES = sa.select(*T_Picture.c["source_id", "phash"]).order_by(T_Picture.c.id)


def load_items(connection: sa.Connection, source_ids: Iterable[str]) -> list[Item]:
    items = {}
    for row in rows_in(connection, ITEMS, T_Source.c.source_id, sorted(source_ids)):
        fields = dict(zip(FIELDS, row, strict=True))
        fields["entities"] = list(map(Entity.from_json, fields["entities"]))
        items[fields["source_id"]] = Item(**fields)
    for source_id, phash in rows_in(connection, HASHES, T_Picture.c.source_id, list(items)):
        items[source_id].pictures.append(phash)
    return sorted(items.values(), key=Item.order)
