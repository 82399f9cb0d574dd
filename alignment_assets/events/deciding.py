"""What an alignment means for events and bindings. Nothing here knows of storage."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from alignment_assets.entities.context import each_in_context
from alignment_assets.events import bindings
from alignment_assets.events.records import Binding, Event
from alignment_assets.events.summaries import summarise
from alignment_assets.matching.aligner import Alignment
from alignment_assets.matching.items import Item


@dataclass(frozen=True)
class Decision:
    """It covers the clusters that fresh sources touched."""

    events: dict[int, Event]  # by cluster
    members: dict[int, list[Item]]  # of those events
    bindings: list[tuple[Item, Binding]]  # those of unbound sources too
    successors: dict[str, str]  # of the events that were merged away


def decide(
    alignment: Alignment,
    fresh: set[str],
    sampled: Mapping[str, int],
    taken: Callable[[list[str]], set[str]],
    resolve: Callable[[dict[int, list[Item]]], dict[int, list[Item]]] = each_in_context,
) -> Decision:
    """`sampled` has the true sizes of the events that only a sample represents. `taken` tells which ids are in use.

    `resolve` gives each cluster's sources with the final keys of their entities.
    """
    items, rows = alignment.items, alignment.rows_by_cluster()
    members = {c: [items[row] for row in rows[c]] for c in bindings.touched_clusters(items, alignment.cluster, fresh)}
    members = resolve(members)
    # What a person corrected stays an event, whatever its voice.
    anchored = {c for c in members if any(item.pinned for item in members[c])}
    unbound = {c: why for c in members if c not in anchored and (why := bindings.why_no_event(members[c]))}
    bound = {cluster: members[cluster] for cluster in members if cluster not in unbound}
    ids, successors = bindings.assign_ids(bound, sampled, partial(bindings.new_ids, "e", taken=taken))

    all_ids = {c: event_id for c in rows.keys() - members.keys() if (event_id := items[rows[c][0]].event_id)} | ids
    centrality = alignment.validation.centrality
    events = {c: summarise(ids[c], bound[c], centrality[rows[c]].tolist()) for c in bound}
    return Decision(events, bound, list(_bindings(alignment, events, unbound, all_ids)), successors)


def _bindings(
    alignment: Alignment, events: Mapping[int, Event], unbound: Mapping[int, str], ids: Mapping[int, str]
) -> Iterator[tuple[Item, Binding]]:
    """Each item of a touched cluster, with its new binding."""
    originals = bindings.find_originals(alignment)
    for row, (item, cluster) in enumerate(zip(alignment.items, alignment.cluster.tolist(), strict=True)):
        if cluster in events:
            yield item, bindings.bind(alignment, row, events[cluster], ids, originals.get(row))
        elif cluster in unbound:
            yield item, Binding(item.source_id, item.stamp, unbound[cluster])
