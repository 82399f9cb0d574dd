"""Briefs, as outside programs see them."""

from collections.abc import Iterator

import orjson

from alignment_assets.briefs.model import Brief
from alignment_assets.briefs.storage.reading import read_briefs
from alignment_assets.events.exports import event_chunks, heading_item
from resources.mysql.database import Condition, Database, Row


def briefs(db: Database, *conditions: Condition) -> Iterator[dict[str, object]]:
    for connection, events in event_chunks(db, *conditions):
        for event, brief in zip(events, read_briefs(connection, events), strict=True):
            yield {**heading_item(event), **brief_fields(event, brief)}


def brief_fields(event: Row, brief: Brief) -> dict[str, object]:
    """As plain values. `cited` has the source of each part of the heading."""
    cited = (event.cited or {}) | ({"place": event.place["source_id"]} if event.place else {})
    return {"cited": cited} | orjson.loads(orjson.dumps(brief, option=orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS))
