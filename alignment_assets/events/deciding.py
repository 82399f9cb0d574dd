"""What an alignment means for events and bindings. Nothing here knows of storage."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from alignment_assets.events import bindings
from alignment_assets.events.records import Binding
from alignment_assets.matching.aligner import Alignment
from alignment_assets.matching.items import Item
from resources.threads import in_thread


@dataclass(frozen=True)
class Decision:
    """It covers the clusters that fresh sources touched."""

    members: dict[int, list[Item]]  # by cluster
    event_ids: dict[int, str]  # of the clusters that are events
    cores: dict[int, Item]  # likewise
    bindings: list[tuple[Item, Binding]]  # those of unbound sources too
    successors: dict[str, str]  # of the events that were merged away


def decide(
    alignment: Alignment, fresh: set[str], sampled: Mapping[str, int], taken: Callable[[list[str]], set[str]]
) -> Decision:
    """`sampled` has the true sizes of the events that only a sample represents. `taken` tells which ids are in use."""
    finding_copies = in_thread(bindings.find_originals, alignment)
    items, rows = alignment.items, alignment.rows_by_cluster()
    members = {c: [items[row] for row in rows[c]] for c in bindings.touched_clusters(items, alignment.cluster, fresh)}
    # What a person corrected stays an event, whatever its voice.
    anchored = {c for c in members if any(item.pinned for item in members[c])}
    unbound = {c: why for c in members if c not in anchored and (why := bindings.why_no_event(members[c]))}
    bound = {cluster: members[cluster] for cluster in members if cluster not in unbound}
    ids, successors = bindings.assign_ids(bound, sampled, partial(bindings.new_ids, "e", taken=taken))

    all_ids = {c: event_id for c in rows.keys() - members.keys() if (event_id := items[rows[c][0]].event_id)} | ids
    centrality = alignment.validation.centrality.tolist()
    cores = {c: bindings.core_of(bound[c], [centrality[row] for row in rows[c]]) for c in bound}
    decided, originals = [], finding_copies.result()
    for row, (item, cluster) in enumerate(zip(items, alignment.cluster.tolist(), strict=True)):
        if cluster in bound:
            decided.append((item, bindings.bind(alignment, row, cores[cluster], all_ids, originals.get(row))))
        elif cluster in unbound:
            decided.append((item, Binding(item.source_id, item.stamp, unbound[cluster])))
    return Decision(members, ids, cores, decided, successors)
