"""Aligning one block of fresh sources with what history recalls, and committing the outcome."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import sqlalchemy as sa

from alignment_assets.events import bindings, writing
from alignment_assets.events.loading import load_items
from alignment_assets.events.recall import Recalled, recall
from alignment_assets.events.summaries import summarise
from alignment_assets.events.writing import Values
from alignment_assets.matching.aligner import Alignment, align
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import load_scorer
from resources.models.text import TextModel
from resources.mysql.database import Database, execute_in
from resources.mysql.schema import T_Event, T_Event_Bind
from resources.settings import Settings

RELATED = 0.05  # the least score of two events that are called related
UNBOUND: Values = dict.fromkeys(("event_id", "role", "score", "runner_up", "runner_up_score", "duplicate_of"))


def settle(db: Database, text_model: TextModel, settings: Settings, source_ids: Sequence[str], when: str) -> None:
    """Recalled events are opened and formed anew with the fresh sources, which merges, splits and moves in one go.

    `when` ends the cause that each change of a binding is recorded with.
    """
    with db.read() as connection:
        recalled = recall(connection, load_items(connection, source_ids))
    items, alignment = _align(recalled, text_model, settings)
    with db.write() as connection:
        if alignment:
            _commit(connection, items, alignment, recalled, when)
        for item in recalled.items:
            if item.pinned and item.source_id in recalled.fresh:
                connection.execute(T_Event_Bind.update().filter_by(source_id=item.source_id).values(stamp=item.stamp))


def settle_within(
    connection: sa.Connection,
    text_model: TextModel,
    settings: Settings,
    source_ids: Sequence[str],
    event_ids: Sequence[str],
    when: str,
) -> None:
    """Settle sources inside the caller's transaction, with these events among those that they may join."""
    recalled = recall(connection, load_items(connection, source_ids), event_ids)
    items, alignment = _align(recalled, text_model, settings)
    if alignment:
        _commit(connection, items, alignment, recalled, when)


def _align(recalled: Recalled, text_model: TextModel, settings: Settings) -> tuple[list[Item], Alignment | None]:
    items = [item for item in recalled.items if item.event_id or not item.pinned]
    held = {item.source_id: item.event_id for item in items if item.event_id and recalled.holds(item)}
    return items, align(items, text_model.words, load_scorer(settings.scorer), held) if items else None


def _commit(
    connection: sa.Connection, items: Sequence[Item], alignment: Alignment, recalled: Recalled, when: str
) -> None:
    """Write the clusters that fresh sources touched. The rest of what was recalled stays as it is."""
    rows = bindings.group(alignment)
    touched = sorted(bindings.touched_clusters(items, alignment.cluster, recalled.fresh))
    members = {cluster: [items[row] for row in rows[cluster]] for cluster in touched}
    held = {(i.event_id, c) for c in touched for i in members[c] if i.event_id and recalled.holds(i)}
    holding = {cluster for _, cluster in held}
    excuses = {cluster: bindings.why_no_event(members[cluster]) for cluster in touched if cluster not in holding}
    events = {cluster: members[cluster] for cluster in touched if not excuses.get(cluster)}
    sampled = {pair: recalled.sizes[pair[0]] for pair in held if pair[0] in recalled.sizes}
    ids, successors = bindings.name_events(events, sampled, partial(writing.existing_events, connection))

    untouched = {c: event_id for c in rows.keys() - members.keys() if (event_id := items[rows[c][0]].event_id)}
    summaries = _summaries(events, rows, alignment, untouched | ids)
    decided = _decide(items, alignment, excuses, summaries, untouched | ids)
    changed = _write_bindings(
        connection, [(items[row], binding) for row, binding in decided], recalled, successors, when
    )

    former = {item.event_id for cluster in touched for item in members[cluster] if item.event_id}
    gone = sorted(former - set(ids.values()) - (recalled.sizes.keys() - successors.keys()))
    writing.retire_events(connection, {event_id: successors.get(event_id) for event_id in gone}, f"merged {when}"[:255])
    # These events have sources that were not recalled, even if all of their sample is fresh and none is held.
    large = {successors.get(event_id, event_id) for event_id in former & recalled.sizes.keys()}
    for cluster in events:
        if ids[cluster] in large:
            summaries[cluster] |= writing.recount(connection, ids[cluster])
    changed |= large & set(successors.values())
    execute_in(connection, T_Event.update().values(stale=True), T_Event.c.event_id, large - set(ids.values()))
    cores = [summaries[cluster]["core_id"] for cluster in holding]  # a pinned row was not written
    execute_in(connection, T_Event_Bind.update().values(role="core"), T_Event_Bind.c.source_id, cores)

    written = [cluster for cluster in events if ids[cluster] in changed]
    groups = np.full(len(items), -1)
    for number, cluster in enumerate(written):
        groups[rows[cluster]] = number
    keys = zip((ids[cluster] for cluster in written), writing.telling_words(alignment.description, groups), strict=True)
    writing.write_events(connection, [summaries[cluster] for cluster in written], dict(keys))


def _summaries(
    events: Mapping[int, list[Item]], rows: Mapping[int, list[int]], alignment: Alignment, ids: Mapping[int, str]
) -> dict[int, Values]:
    """Each event's row. Its related events are those that came nearest to merging with it."""
    pairs, scores = alignment.clusters.pairs, alignment.clusters.scores
    near = np.flatnonzero(scores > RELATED)
    near = near[np.argsort(-scores[near], kind="stable")]
    related = defaultdict(list)
    for left, right in zip(pairs.left[near].tolist(), pairs.right[near].tolist(), strict=True):
        related[left].append(right)
        related[right].append(left)
    return {
        cluster: summarise(members, alignment.verdicts.centrality[rows[cluster]].tolist())
        | {"event_id": ids[cluster], "related": [ids[other] for other in related[cluster] if other in ids][:5]}
        for cluster, members in events.items()
    }


def _decide(
    items: Sequence[Item],
    alignment: Alignment,
    excuses: Mapping[int, str | None],
    events: Mapping[int, Values],
    ids: Mapping[int, str],
) -> list[tuple[int, Values]]:
    """The binding of each item in a touched cluster."""
    originals = bindings.originals(alignment.description.profiles, alignment.cluster)
    decided = []
    for row, cluster in enumerate(alignment.cluster.tolist()):
        if event := events.get(cluster):
            binding = bindings.explain(items, alignment, row, ids) | {
                "event_id": event["event_id"],
                "role": bindings.role_of(items[row], event["core_id"]),
                "duplicate_of": items[originals[row]].source_id if row in originals else None,
            }
            decided.append((row, binding))
        elif excuse := excuses.get(cluster):
            decided.append((row, UNBOUND | {"reason": excuse}))
    return decided


def _write_bindings(
    connection: sa.Connection,
    decided: Sequence[tuple[Item, Values]],
    recalled: Recalled,
    successors: Mapping[str, str],
    when: str,
) -> set[str | None]:
    """Write the bindings that are not pinned, and return the events that changed."""
    rows, changes = [], []
    changed: set[str | None] = set()
    for item, binding in decided:
        differs = item.pinned is None or (binding["event_id"], binding["role"]) != (item.event_id, item.role)
        if differs or item.source_id in recalled.fresh:
            changed |= {item.event_id, binding["event_id"]}
        if item.pinned or (recalled.holds(item) and not differs):
            continue
        rows.append(binding | {"source_id": item.source_id, "stamp": item.stamp})
        if differs:
            change = {"from_event": item.event_id, "to_event": binding["event_id"], "role": binding["role"]}
            cause = f"{_cause(item, binding, successors)} {when}"[:255]
            changes.append(change | {"source_id": item.source_id, "cause": cause})
    writing.write_bindings(connection, rows, changes)
    return changed


def _cause(item: Item, binding: Values, successors: Mapping[str, str]) -> str:
    if binding["event_id"] is None:
        return "left unbound"
    if item.event_id is None:
        return binding["reason"].partition(":")[0]
    if binding["event_id"] == item.event_id:
        return "given another role"
    return "merged" if successors.get(item.event_id) == binding["event_id"] else "split off or moved"
