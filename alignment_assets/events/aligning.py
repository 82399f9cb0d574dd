"""Aligning new or changed sources together with recalled history, and committing the outcome."""

from collections.abc import Container, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
import sqlalchemy as sa

from alignment_assets.entities.mentions import resolve_names
from alignment_assets.events import writing
from alignment_assets.events.deciding import decide
from alignment_assets.events.recall import Recalled, recall
from alignment_assets.events.records import Binding, BindingChange
from alignment_assets.events.splitting import unsettled_members
from alignment_assets.events.summaries import summarise
from alignment_assets.matching.aligner import Alignment, align
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import load_scorer
from resources.milvus.vectors import Vectors
from resources.models.text import TextModel
from resources.mysql.database import Database, chunks, execute_in
from resources.mysql.schema import T_Event
from resources.settings import Settings

BLOCK = 30_000  # sources that are aligned together


def align_sources(
    db: Database, vectors: Vectors, text_model: TextModel, settings: Settings, ids: Sequence[str], when: str
) -> None:
    """Cluster these sources together with the members of recalled events, which merges, splits and moves in one go.

    `when` is appended to the recorded cause of each change, as in "merged while aligning batch-7".
    """
    with db.read() as connection:
        recalled = recall(connection, vectors, text_model, ids)
    alignment = align_recalled(recalled, text_model, settings)
    with db.write() as connection:
        for item in recalled.items:
            if item.pinned and item.source_id in recalled.fresh:
                writing.renew_binding(connection, item)
        if alignment:
            unsettled = unsettled_members(connection, alignment, recalled)
            event_ids = _commit(connection, alignment, recalled, when)
            align_in_transaction(connection, text_model, settings, unsettled, event_ids, when)


def align_in_transaction(
    connection: sa.Connection,
    text_model: TextModel,
    settings: Settings,
    source_ids: Sequence[str],
    event_ids: Sequence[str],
    when: str,
) -> None:
    """Align sources inside the caller's transaction, with these events among the candidates.

    Samples of large events stay together, so that one split does not set off another.
    """
    free = set(source_ids)
    for block in chunks(source_ids, BLOCK):
        recalled = recall(connection, None, text_model, block, writing.open_events(connection, event_ids))
        held = {item.source_id for item in recalled.items if item.event_id in recalled.sampled} - free
        if alignment := align_recalled(recalled, text_model, settings, held):
            _commit(connection, alignment, recalled, when)


def align_recalled(
    recalled: Recalled, text_model: TextModel, settings: Settings, held: Container[str] = ()
) -> Alignment | None:
    """Pinned sources, and those `held`, stay with the others of their event."""
    items = [item for item in recalled.items if item.event_id or not item.pinned]  # leave out what a person unbound
    must_link = {i.source_id: i.event_id for i in items if i.event_id and (i.pinned or i.source_id in held)}
    return align(items, text_model.words, load_scorer(settings.scorer), must_link) if items else None


def _commit(connection: sa.Connection, alignment: Alignment, recalled: Recalled, when: str) -> list[str]:
    """Write the clusters that fresh sources touched, and return the events that took in parts of sampled ones."""
    items, rows = alignment.items, alignment.rows_by_cluster()
    decision = decide(alignment, recalled.fresh, recalled.sampled, partial(writing.existing_events, connection))
    ids, successors = decision.event_ids, decision.successors
    resolved = resolve_names(connection, decision.members)
    bound = {cluster: resolved[cluster] for cluster in decision.cores}
    events = {c: summarise(ids[c], core.source_id, bound[c]) for c, core in decision.cores.items()}
    changed = _write_bindings(connection, decision.bindings, recalled, successors, when)

    former = {item.event_id for item, _ in decision.bindings if item.event_id}
    gone = sorted(former - set(ids.values()) - (recalled.sampled.keys() - successors.keys()))
    writing.retire_events(connection, {event_id: successors.get(event_id) for event_id in gone}, f"merged {when}"[:255])
    # A sampled event has sources that were not recalled, so its size and time span must come from SQL.
    large = {successors.get(event_id, event_id) for event_id in former & recalled.sampled.keys()}
    events = {c: writing.recount(connection, event) if ids[c] in large else event for c, event in events.items()}
    changed |= large & set(successors.values())
    execute_in(connection, T_Event.update().values(stale=True), T_Event.c.event_id, large - set(ids.values()))
    anchored = [events[c] for c in bound if any(item.pinned for item in bound[c])]
    writing.mark_cores(connection, anchored)  # pinned bindings were not rewritten

    written = [cluster for cluster in events if ids[cluster] in changed]
    groups = np.full(len(items), -1)
    for number, cluster in enumerate(written):
        groups[rows[cluster]] = number
    writing.write_events(connection, [events[cluster] for cluster in written], items, alignment.description, groups)
    return [ids[c] for c in bound if any(item.event_id in recalled.sampled for item in bound[c])]


def _write_bindings(
    connection: sa.Connection,
    decided: Iterable[tuple[Item, Binding]],
    recalled: Recalled,
    successors: Mapping[str, str],
    when: str,
) -> set[str | None]:
    """Write the bindings that are not pinned, and return the events that changed."""
    rows, items, changes = [], [], []
    changed: set[str | None] = set()
    for item, binding in decided:
        differs = item.pinned is None or (binding.event_id, binding.role) != (item.event_id, item.role)
        if differs or item.source_id in recalled.fresh:
            changed |= {item.event_id, binding.event_id}
        if item.pinned or (item.event_id in recalled.sampled and not differs and item.source_id not in recalled.fresh):
            continue
        rows.append(binding)
        items.append(item)
        if differs:
            cause = f"{_cause(item, binding, successors)} {when}"[:255]
            changes.append(BindingChange(item.source_id, item.event_id, binding.event_id, binding.role, cause))
    writing.write_bindings(connection, rows, changes, items)
    return changed


def _cause(item: Item, binding: Binding, successors: Mapping[str, str]) -> str:
    if binding.event_id is None:
        return "left unbound"
    if item.event_id is None:
        return binding.reason.partition(":")[0]
    if binding.event_id == item.event_id:
        return "given another role"
    return "merged" if successors.get(item.event_id) == binding.event_id else "split off or moved"
