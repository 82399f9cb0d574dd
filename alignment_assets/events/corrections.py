"""People's corrections. Each pins the sources of the events involved, so that no later run overrides it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from types import EllipsisType
from typing import NamedTuple

import sqlalchemy as sa

from alignment_assets.events import writing
from alignment_assets.events.aligning import align_in_transaction
from alignment_assets.events.bindings import new_ids
from alignment_assets.events.evidence import find_source
from alignment_assets.events.exports import resolve_event
from alignment_assets.events.recall import descendants
from alignment_assets.events.records import Binding, BindingChange
from alignment_assets.events.revisions import EVENTS_LOCK
from alignment_assets.stories.updating import update_stories
from resources.errors import UserError
from resources.models.text import TextModel
from resources.mysql.columns import now
from resources.mysql.database import Database, Query, Row, rows_in
from resources.mysql.schema import T_Correction, T_Derived, T_Event_Bind, T_Revision
from resources.settings import Settings

Bind = T_Event_Bind.c
IN_FORCE = sa.select(T_Correction).where(T_Correction.c.undone_at.is_(None)).order_by(T_Correction.c.id.desc())
_OUT_OF_DATE = "What you saw was out of date, so nothing was changed."


class OutOfDateError(UserError):
    """The events have changed since the person who corrects them looked."""


class Applied(NamedTuple):
    number: int  # of the correction
    event_id: str | None  # that received the sources


def merge(
    db: Database, text_model: TextModel, event_ids: Sequence[str], author: str, *, as_seen: bool = False
) -> Applied:
    """Merge events into the first. With `as_seen`, refuse if that one has itself been merged."""
    with _locked_transaction(db, text_model) as connection:
        if as_seen:
            require_unmerged(connection, event_ids[0])
        target, *others = dict.fromkeys(resolve_event(connection, event_id).event_id for event_id in event_ids)
        if not others:
            raise UserError("A merge needs two different events.")
        moving = {row.source_id for row in _bindings(connection, Bind.event_id, others)}
        return _correct(text_model, connection, "merge", moving, target, author)


def split(
    db: Database, text_model: TextModel, event_id: str, source_ids: Sequence[str], author: str, *, as_seen: bool = False
) -> Applied:
    """Move some of an event's sources, with their replies, to a new event. With `as_seen`, not from its successor."""
    with _locked_transaction(db, text_model) as connection:
        if as_seen:
            _require_in(connection, source_ids, event_id)
        event_id = resolve_event(connection, event_id).event_id
        members = {row.source_id for row in _bindings(connection, Bind.event_id, [event_id])}
        moving = _with_replies(connection, source_ids)
        if outside := moving - members:
            raise UserError(f"The source {min(outside)} is not in the event {event_id}.")
        if moving == members:
            raise UserError("A split must leave at least one source behind.")
        (target,) = new_ids("e", [min(moving)], partial(writing.existing_events, connection))
        return _correct(text_model, connection, "split", moving, target, author)


def move(
    db: Database,
    text_model: TextModel,
    source_ids: Sequence[str],
    event_id: str | None,
    author: str,
    *,
    origin: str | EllipsisType | None = ...,
) -> Applied:
    """Move sources, with their replies, to an event or out of all events.

    With `origin`, refuse unless they are all still in that event or, for None, in no event.
    """
    with _locked_transaction(db, text_model) as connection:
        if origin is not ...:
            _require_in(connection, source_ids, origin)
        target = None if event_id is None else resolve_event(connection, event_id).event_id
        return _correct(text_model, connection, "move", _with_replies(connection, source_ids), target, author)


def undo(db: Database, text_model: TextModel, settings: Settings, correction: int | None, author: str) -> int:
    """Undo a correction, by default the last, and return its number. Sources that came since are aligned again."""
    with _locked_transaction(db, text_model) as connection:
        made = undoable(connection, IN_FORCE, correction, lambda made: {row["source_id"] for row in made.before})
        before = {binding["source_id"]: Binding(**binding) for binding in made.before}
        current = _bindings(connection, Bind.source_id, before)
        restored = [before[row.source_id]._replace(stamp=row.stamp) for row in current]
        # Unbind the sources that joined the corrected events later, so that they cannot outvote the old event ids.
        newcomers = _bound_since(connection, current)
        unbound = [Binding(row.source_id, row.stamp, row.reason) for row in newcomers]
        cause = f"undo of correction {made.id} by {author}"[:200]
        _rebind(text_model, connection, current + newcomers, restored + unbound, cause)
        event_ids = sorted({binding.event_id for binding in restored if binding.event_id})
        realign = [row.source_id for row in newcomers]
        if connection.scalar(sa.select(T_Revision.c.revision).where(T_Revision.c.copied_at > made.at).limit(1)):
            # While these were away, later sources may have founded an event that they should now merge with.
            realign += [row.source_id for row in current if row.event_id != before[row.source_id].event_id]
        align_in_transaction(connection, text_model, settings, realign, event_ids, f"after the {cause}")
        connection.execute(T_Correction.update().where(T_Correction.c.id == made.id).values(undone_at=now()))
        return made.id


def require_unmerged(connection: sa.Connection, event_id: str) -> None:
    if (event := resolve_event(connection, event_id)).event_id != event_id:
        raise OutOfDateError(f"{_OUT_OF_DATE} The event has been merged into “{event.title}”.")


def _require_in(connection: sa.Connection, source_ids: Sequence[str], event_id: str | None) -> None:
    for row in _bindings(connection, Bind.source_id, {find_source(connection, source) for source in source_ids}):
        if row.event_id != event_id:
            place = f"the event “{resolve_event(connection, row.event_id).title}”" if row.event_id else "no event"
            raise OutOfDateError(f"{_OUT_OF_DATE} A source that you chose is now in {place}.")


def undoable(
    connection: sa.Connection, query: Query, correction: int | None, involved: Callable[[Row], set[str]]
) -> Row:
    """Of the corrections in force that the query gives, that one or the last.

    It is refused if a later one involves any of the same things.
    """
    number = query.selected_columns.id
    query = query.where(number >= (correction or 0)).order_by(None).order_by(number.desc())
    in_force = connection.execute(query.limit(None if correction else 1)).all()
    if not in_force or correction not in (None, in_force[-1].id):
        raise UserError(f"There is no correction {f'{correction} ' if correction else ''}to undo.")
    *later, made = in_force
    for other in later:
        if involved(made) & involved(other):
            raise UserError(f"Correction {other.id} builds on {made.id}. Undo it first.")
    return made


@contextmanager
def _locked_transaction(db: Database, text_model: TextModel) -> Iterator[sa.Connection]:
    with db.lock(EVENTS_LOCK):
        with db.write() as connection:
            yield connection
        update_stories(db, text_model)


def _bindings(connection: sa.Connection, column: sa.ColumnElement[str], values: Iterable[str]) -> list[Binding]:
    return [Binding(*row) for row in rows_in(connection, sa.select(*T_Event_Bind.c[Binding._fields]), column, values)]


def _with_replies(connection: sa.Connection, source_ids: Sequence[str]) -> set[str]:
    if not source_ids:
        raise UserError("Choose at least one source.")
    chosen = {find_source(connection, source_id) for source_id in source_ids}
    rows = rows_in(connection, sa.select(Bind.source_id, Bind.event_id), Bind.source_id, sorted(chosen))
    for event_id in {row.event_id for row in rows}:  # a reply that is in another event stays there
        parents = [row.source_id for row in rows if row.event_id == event_id]
        chosen.update(descendants(connection, parents, Bind.event_id.is_not_distinct_from(event_id)))
    return chosen


def _bound_since(connection: sa.Connection, corrected: Sequence[Binding]) -> list[Binding]:
    """The bindings made after a correction: in its events, and of replies to the sources that it unbound."""
    event_ids = sorted({row.event_id for row in corrected if row.event_id})
    replies = descendants(connection, [row.source_id for row in corrected if not row.event_id], ~Bind.pinned)
    rows = _bindings(connection, Bind.event_id, event_ids) + _bindings(connection, Bind.source_id, replies)
    return list({row.source_id: row for row in rows if not row.pinned}.values())


def _correct(
    text_model: TextModel, connection: sa.Connection, kind: str, moving: set[str], target: str | None, author: str
) -> Applied:
    movers = _bindings(connection, Bind.source_id, sorted(moving))
    event_ids = [event_id for event_id in dict.fromkeys([target, *(row.event_id for row in movers)]) if event_id]
    staying = [row for row in _bindings(connection, Bind.event_id, event_ids) if row.source_id not in moving]
    voices = rows_in(connection, sa.select(*T_Derived.c["source_id", "voice"]), T_Derived.c.source_id, moving)
    reports = {row.source_id for row in voices if row.voice == "report"}
    cause = f"{kind} by {author}"[:200]
    after = [row._replace(pinned=True) for row in staying]
    for row in movers:
        role, score = ("core" if row.source_id in reports else "association", 1.0) if target else (None, None)
        after.append(Binding(row.source_id, row.stamp, f"corrected: {cause}", target, role, score, pinned=True))
    _rebind(text_model, connection, staying + movers, after, cause)
    before = [row._asdict() for row in staying + movers]
    values = {"kind": kind, "author": author[:255], "at": now(), "event_ids": event_ids, "before": before}
    connection.execute(T_Correction.insert().values(values))
    return Applied(connection.execute(sa.select(sa.func.max(T_Correction.c.id))).scalar_one(), target)


def _rebind(
    text_model: TextModel, connection: sa.Connection, old: Sequence[Binding], new: Sequence[Binding], cause: str
) -> None:
    changes = [
        BindingChange(before.source_id, before.event_id, after.event_id, after.role, cause)
        for before, after in zip(old, new, strict=True)
        if before.event_id != after.event_id
    ]
    writing.write_bindings(connection, new, changes)
    successors: dict[str, str | None] = {}
    for change in changes:
        if change.from_event:
            successors[change.from_event] = change.to_event or successors.get(change.from_event)
    # The id of an emptied event leads to where its sources went.
    member = sa.select(Bind.source_id).limit(1)
    emptied = {a: b for a, b in successors.items() if not connection.scalar(member.where(Bind.event_id == a))}
    writing.retire_events(connection, emptied, cause)
    involved = successors.keys() | {binding.event_id for binding in new if binding.event_id}
    writing.refresh_events(connection, sorted(involved - emptied.keys()), text_model)
