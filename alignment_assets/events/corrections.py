"""People's corrections. Each pins the sources of the events involved, so that no later run overrides it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from alignment_assets.events import writing
from alignment_assets.events.aligning import UNBOUND, settle_within
from alignment_assets.events.bindings import new_event_ids
from alignment_assets.events.evidence import find_source
from alignment_assets.events.exports import resolve_event
from alignment_assets.events.recall import descendants
from alignment_assets.events.revisions import BLOCK, EVENTS_LOCK
from resources.errors import UserError
from resources.models.text import TextModel
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, chunks, rows_in
from resources.mysql.schema import T_Correction, T_Derived, T_Event_Bind, T_Revision
from resources.settings import Settings

Bind = T_Event_Bind.c
type Made = tuple[int, str | None]  # the correction's number, and the event that received the sources
STANDING = sa.select(T_Correction).where(T_Correction.c.undone_at.is_(None)).order_by(T_Correction.c.id.desc())


def merge(db: Database, text_model: TextModel, event_ids: Sequence[str], author: str) -> Made:
    """Merge events into the first."""
    with _writing(db) as connection:
        target, *others = dict.fromkeys(resolve_event(connection, event_id).event_id for event_id in event_ids)
        if not others:
            raise UserError("A merge needs two different events.")
        moving = {row.source_id for row in _members(connection, others)}
        return _correct(text_model, connection, "merge", moving, target, author)


def split(db: Database, text_model: TextModel, event_id: str, source_ids: Sequence[str], author: str) -> Made:
    """Move some of an event's sources, with their replies, to a new event."""
    with _writing(db) as connection:
        event_id = resolve_event(connection, event_id).event_id
        members = {row.source_id for row in _members(connection, [event_id])}
        moving = _with_replies(connection, source_ids)
        if outside := moving - members:
            raise UserError(f"The source {min(outside)} is not in the event {event_id}.")
        if moving == members:
            raise UserError("A split must leave at least one source behind.")
        (target,) = new_event_ids([min(moving)], partial(writing.existing_events, connection))
        return _correct(text_model, connection, "split", moving, target, author)


def move(db: Database, text_model: TextModel, source_ids: Sequence[str], event_id: str | None, author: str) -> Made:
    """Move sources, with their replies, to an event or out of all events."""
    with _writing(db) as connection:
        target = None if event_id is None else resolve_event(connection, event_id).event_id
        return _correct(text_model, connection, "move", _with_replies(connection, source_ids), target, author)


def undo(db: Database, text_model: TextModel, settings: Settings, correction: int | None, author: str) -> int:
    """Undo a correction, by default the last, and return its number. Sources that came since are aligned again."""
    with _writing(db) as connection:
        standing = connection.execute(
            STANDING.where(T_Correction.c.id >= (correction or 0)).limit(None if correction else 1)
        ).all()
        if not standing or correction not in (None, standing[-1].id):
            raise UserError(f"There is no correction {f'{correction} ' if correction else ''}to undo.")
        *later, made = standing
        before = {binding["source_id"]: binding for binding in made.before}
        for other in later:
            if any(binding["source_id"] in before for binding in other.before):
                raise UserError(f"Correction {other.id} builds on {made.id}. Undo it first.")
        current = rows_in(connection, sa.select(T_Event_Bind), Bind.source_id, list(before))
        restored = [before[row.source_id] | {"stamp": row.stamp} for row in current]
        # What came since was aligned with the corrected events. It is taken out, so that it has no say in their ids.
        followers = _followers(connection, current)
        cause = f"undo of correction {made.id} by {author}"[:200]
        _rebind(
            text_model,
            connection,
            current + followers,
            restored + [row._asdict() | UNBOUND for row in followers],
            cause,
        )
        event_ids = sorted({binding["event_id"] for binding in restored if binding["event_id"]})
        unsettled = [row.source_id for row in followers]
        if connection.scalar(sa.select(T_Revision.c.revision).where(T_Revision.c.copied_at > made.at).limit(1)):
            # Others may have founded an event of their own, for want of the sources that had been moved away.
            unsettled += [row.source_id for row in current if row.event_id != before[row.source_id]["event_id"]]
        for block in chunks(unsettled, BLOCK):
            settle_within(connection, text_model, settings, block, event_ids, f"after the {cause}")
        connection.execute(T_Correction.update().where(T_Correction.c.id == made.id).values(undone_at=now()))
        return made.id


@contextmanager
def _writing(db: Database) -> Iterator[sa.Connection]:
    with db.lock(EVENTS_LOCK), db.write() as connection:
        yield connection


def _members(connection: sa.Connection, event_ids: Sequence[str]) -> list[Row]:
    return rows_in(connection, sa.select(T_Event_Bind), Bind.event_id, event_ids)


def _with_replies(connection: sa.Connection, source_ids: Sequence[str]) -> set[str]:
    if not source_ids:
        raise UserError("Choose at least one source.")
    chosen = {find_source(connection, source_id) for source_id in source_ids}
    rows = rows_in(connection, sa.select(Bind.source_id, Bind.event_id), Bind.source_id, sorted(chosen))
    for event_id in {row.event_id for row in rows}:  # a reply that is in another event stays there
        parents = [row.source_id for row in rows if row.event_id == event_id]
        chosen.update(descendants(connection, parents, Bind.event_id.is_not_distinct_from(event_id)))
    return chosen


def _followers(connection: sa.Connection, corrected: Sequence[Row]) -> list[Row]:
    """The bindings made while a correction stood: in its events, and of replies to the sources that it unbound."""
    event_ids = sorted({row.event_id for row in corrected if row.event_id})
    unbound = [row.source_id for row in corrected if not row.event_id]
    replies = descendants(connection, unbound, ~Bind.pinned)
    rows = _members(connection, event_ids) + rows_in(connection, sa.select(T_Event_Bind), Bind.source_id, replies)
    return list({row.source_id: row for row in rows if not row.pinned}.values())


def _correct(
    text_model: TextModel, connection: sa.Connection, kind: str, moving: set[str], target: str | None, author: str
) -> Made:
    movers = rows_in(connection, sa.select(T_Event_Bind), Bind.source_id, sorted(moving))
    event_ids = [event_id for event_id in dict.fromkeys([target, *(row.event_id for row in movers)]) if event_id]
    staying = [row for row in _members(connection, event_ids) if row.source_id not in moving]
    voices = rows_in(connection, sa.select(*T_Derived.c["source_id", "voice"]), T_Derived.c.source_id, moving)
    reports = {row.source_id for row in voices if row.voice == "report"}
    cause = f"{kind} by {author}"[:200]
    after = [row._asdict() | {"pinned": True} for row in staying] + [
        row._asdict()
        | {"event_id": target, "pinned": True, "score": 1.0 if target else None, "reason": f"corrected: {cause}"}
        | {"role": target and ("core" if row.source_id in reports else "association")}
        | dict.fromkeys(("runner_up", "runner_up_score", "duplicate_of"))
        for row in movers
    ]
    _rebind(text_model, connection, staying + movers, after, cause)
    before = [row._asdict() for row in staying + movers]
    values = {"kind": kind, "author": author[:255], "at": now(), "event_ids": event_ids, "before": before}
    connection.execute(T_Correction.insert().values(values))
    return connection.execute(sa.select(sa.func.max(T_Correction.c.id))).scalar_one(), target


def _rebind(
    text_model: TextModel, connection: sa.Connection, old: Sequence[Row], new: Sequence[dict[str, Any]], cause: str
) -> None:
    moves = [(row, binding) for row, binding in zip(old, new, strict=True) if row.event_id != binding["event_id"]]
    changes = [
        {
            "source_id": row.source_id,
            "from_event": row.event_id,
            "to_event": to["event_id"],
            "role": to["role"],
            "cause": cause,
        }
        for row, to in moves
    ]
    writing.write_bindings(connection, new, changes)
    went: dict[str, str | None] = {}
    for row, binding in moves:
        if row.event_id:
            went[row.event_id] = binding["event_id"] or went.get(row.event_id)
    # An event that is left empty leads on to where its sources went.
    emptied = {
        a: b
        for a, b in went.items()
        if not connection.scalar(sa.select(Bind.source_id).where(Bind.event_id == a).limit(1))
    }
    writing.retire_events(connection, emptied, cause)
    involved = went.keys() | {binding["event_id"] for binding in new if binding["event_id"]}
    writing.refresh_events(connection, sorted(involved - emptied.keys()), text_model)
