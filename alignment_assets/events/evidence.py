"""Why a source is where it is: what it shares with its event and with the runner-up, and its history."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

import sqlalchemy as sa

from alignment_assets.events.exports import resolve_event
from alignment_assets.events.loading import load_items
from alignment_assets.matching.items import Item
from resources.errors import UserError
from resources.mysql.columns import iso
from resources.mysql.database import rows_in
from resources.mysql.schema import T_Bind_Change, T_Derived, T_Event_Bind, T_Source

Bind = T_Event_Bind.c
MAX_COMPARED = 200  # sources of an event that are compared with the one explained


class Comparison(TypedDict):
    event_id: str
    title: str
    score: float | None
    days_apart: float | None  # from the nearest of the event's other sources
    shared: dict[str, list[str]]  # by kind of term


class Explanation(TypedDict):
    source_id: str
    headline: str
    role: str | None
    reason: str
    pinned: bool
    duplicate_of: str | None
    event: Comparison | None
    runner_up: Comparison | None
    history: list[dict[str, str | None]]  # rows of T_Bind_Change


def find_source(connection: sa.Connection, wanted: str) -> str:
    """The id of an aligned source, given that or an original id that only one source has."""
    aligned = sa.select(Bind.source_id).join(T_Source, T_Source.c.source_id == Bind.source_id)
    for column in (T_Source.c.source_id, T_Source.c.original_id):
        found = connection.scalars(aligned.where(column == wanted).limit(5)).all()
        if len(found) > 1:
            raise UserError(f"Several sources have the original id {wanted}. Choose one: {', '.join(found)}.")
        if found:
            return found[0]
    raise UserError(f"There is no aligned source {wanted}. `eventalign export bindings` lists them.")


def explain_source(connection: sa.Connection, wanted: str) -> Explanation:
    source_id = find_source(connection, wanted)
    (item,) = load_items(connection, [source_id])
    binding = connection.execute(sa.select(T_Event_Bind).where(Bind.source_id == source_id)).one()
    changes = sa.select(*T_Bind_Change.c["at", "from_event", "to_event", "role", "cause"]).order_by(T_Bind_Change.c.id)
    runner_up = None
    with suppress(UserError):  # it may have been removed since
        runner_up = _compare_with_event(connection, item, binding.runner_up, binding.runner_up_score)
    return {
        "source_id": source_id,
        "headline": item.headline,
        "role": binding.role,
        "reason": binding.reason,
        "pinned": binding.pinned,
        "duplicate_of": binding.duplicate_of,
        "event": _compare_with_event(connection, item, binding.event_id, binding.score),
        "runner_up": runner_up if runner_up and runner_up["event_id"] != binding.event_id else None,
        "history": [
            row._asdict() | {"at": iso(row.at)}
            for row in connection.execute(changes.where(T_Bind_Change.c.source_id == source_id))
        ],
    }


def _compare_with_event(
    connection: sa.Connection, item: Item, event_id: str | None, score: float | None
) -> Comparison | None:
    if not event_id:
        return None
    event = resolve_event(connection, event_id)
    query = sa.select(Bind.source_id).where(Bind.event_id == event.event_id, Bind.source_id != item.source_id)
    others = load_items(connection, connection.scalars(query.order_by(Bind.source_id).limit(MAX_COMPARED)))
    keywords = rows_in(connection, sa.select(T_Derived.c.keywords), T_Derived.c.source_id, [item.source_id])[0].keywords
    entities = Counter(entity.key for other in others for entity in other.entities)
    shared = [entity for entity in item.entities if entities[entity.key]]
    times = [other.published_at for other in others if other.published_at]
    apart = [abs((item.published_at - time).total_seconds()) / 86400 for time in times] if item.published_at else []
    return {
        "event_id": event.event_id,
        "title": event.title,
        "score": score,
        "days_apart": round(min(apart), 1) if apart else None,
        "shared": {
            "places": [entity.name for entity in shared if entity.is_place],
            "names": [entity.name for entity in shared if not entity.is_place],
            "words": _shared_terms(keywords, [other.words.split() for other in others]),
            "hashtags": _shared_terms(item.hashtags, [other.hashtags for other in others]),
            "dates": _shared_terms(item.dates, [other.dates for other in others]),
            "links": _shared_terms(item.links, [other.links for other in others]),
        },
    }


def _shared_terms(own: Sequence[str], others: Sequence[list[str]]) -> list[str]:
    seen = {term.lower() for terms in others for term in terms}
    return [term for term in dict.fromkeys(own) if term.lower() in seen]
