"""From clusters to bindings: which clusters are events, under which ids, and each source's role and reason."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alignment_assets.events.records import Binding
from alignment_assets.matching.aligner import Alignment
from alignment_assets.matching.items import Item
from alignment_assets.matching.profiles import MEASURES, strongest
from resources.source_types import SOCIAL
from resources.stamps import stamp

MIN_DISCUSSION = 5  # a thread of this many posts is an event, even if it starts with a mere remark
COPY_COSINE = 0.9  # a text whose words are more alike than this is a copy


def why_no_event(members: Sequence[Item]) -> str | None:
    """Why these sources stay unbound, or None if they form an event."""
    ids = {item.source_id for item in members}
    starters = [item for item in members if item.parent_source_id not in ids] or members
    if all(item.voice == "chatter" for item in starters):
        return "chatter: it tells of no event"
    lone_remark = len(starters) == 1 and starters[0].voice != "report" and starters[0].source_type in SOCIAL
    if lone_remark and len(members) < MIN_DISCUSSION:
        return "it only comments, and on no known event"
    return None


def core_of(members: Sequence[Item], centrality: Sequence[float]) -> Item:
    """The core source is the most central report. An article is preferred to a post."""

    def rank(index: int) -> tuple[bool, bool, bool, float]:
        item = members[index]
        return item.voice == "report", not item.relation, item.source_type not in SOCIAL, centrality[index]

    return members[max(range(len(members)), key=rank)]


def touched_clusters(items: Sequence[Item], cluster: np.ndarray, fresh: set[str]) -> list[int]:
    """The clusters that hold a fresh source, or share a former event with one that does, however indirectly."""
    count = int(cluster.max()) + 1
    former: dict[str, int] = {}  # a graph of clusters and former events, in which each item links its two
    ends = np.array(
        [
            count + former.setdefault(i.event_id, len(former)) if i.event_id else c
            for i, c in zip(items, cluster.tolist(), strict=True)
        ]
    )
    size = count + len(former)
    _, component = connected_components(sparse.coo_array((np.ones(len(items)), (cluster, ends)), (size, size)), False)
    reached = component[cluster[[item.source_id in fresh for item in items]]]
    return np.unique(cluster[np.isin(component[cluster], reached)]).tolist()


def assign_ids(
    events: Mapping[int, Sequence[Item]], sizes: Mapping[str, int], ids_for: Callable[[list[str]], list[str]]
) -> tuple[dict[int, str], dict[str, str]]:
    """Each cluster's event id, and the successors of the events that were merged away.

    An event's id goes to the cluster that got most of its sources. `sizes` has the true sizes of events that were only
    sampled. `ids_for` makes the ids of new events from those of their first sources.
    """
    overlap = Counter(
        (item.event_id, cluster) for cluster, members in events.items() for item in members if item.event_id
    )
    pinned = {(item.event_id, cluster) for cluster, members in events.items() for item in members if item.pinned}
    seen = Counter(item.event_id for members in events.values() for item in members)
    shares = {pair: count * sizes.get(pair[0], seen[pair[0]]) / seen[pair[0]] for pair, count in overlap.items()}
    ranked = sorted(overlap, key=lambda pair: (pair not in pinned, -shares[pair], pair))
    ids: dict[int, str] = {}
    main_cluster: dict[str, int] = {}
    for event_id, cluster in ranked:
        if main_cluster.setdefault(event_id, cluster) == cluster:
            ids.setdefault(cluster, event_id)
    founders = {cluster: members[0].source_id for cluster, members in events.items() if cluster not in ids}
    ids |= dict(zip(founders, ids_for(list(founders.values())), strict=True))
    return ids, {event_id: ids[cluster] for event_id, cluster in main_cluster.items() if ids[cluster] != event_id}


def new_ids(prefix: str, founders: Sequence[str], taken: Callable[[list[str]], set[str]]) -> list[str]:
    """Unused ids, made from the id of each first member so that runs repeat."""
    ids = [prefix + founder[:15] for founder in founders]
    while clashes := taken(ids):
        ids = [prefix + stamp(one)[:15] if one in clashes else one for one in ids]
    return ids


def find_originals(alignment: Alignment) -> dict[int, int]:
    """For each item that is a copy of an earlier one in its cluster, the first item with that text."""
    sources, cluster = alignment.description.profiles, alignment.cluster
    words = MEASURES.index("words")
    # Copies share their strongest words. Compare only consecutive items with such a word, to avoid all pairs.
    keys = strongest(sources.terms, sources.measures[:, words], 3).tocoo()
    order = np.lexsort((keys.row, keys.col, cluster[keys.row]))
    rows, columns = keys.row[order].astype(np.int64), keys.col[order]
    adjacent = (columns[1:] == columns[:-1]) & (cluster[rows[1:]] == cluster[rows[:-1]])
    later, earlier = np.divmod(np.unique(rows[1:][adjacent] * len(sources) + rows[:-1][adjacent]), len(sources))
    alike = sources.compare(later, earlier)[:, words] > COPY_COSINE
    found: dict[int, int] = {}
    for copy, original in zip(later[alike].tolist(), earlier[alike].tolist(), strict=True):
        found.setdefault(copy, found.get(original, original))
    return found


def bind(alignment: Alignment, index: int, core: Item, ids: Mapping[int, str], original: int | None) -> Binding:
    """The binding of an item to its cluster's event. `ids` has each cluster's event id."""
    items, validation = alignment.items, alignment.validation
    item = items[index]
    cluster, own, parent = alignment.cluster.item(index), validation.own.item(index), alignment.follows.item(index)
    if parent >= 0:
        by_thread = items[parent].source_id == item.parent_source_id
        reason = "inherited: " + (
            f"it is a {item.relation or 'reply'} within the event" if by_thread else "same picture"
        )
    elif math.isnan(own):
        reason = "founded: no other source tells of this"
    elif alignment.moved[index]:
        reason = "moved: it fits here better than with its parent or first event"
    else:
        reason = "matched: it is like the event's other sources"
    next_best = validation.runner_up.item(index)
    runner_up = ids.get(next_best) if next_best != cluster else None
    return Binding(
        item.source_id,
        item.stamp,
        reason,
        ids[cluster],
        role="core" if item.voice == "report" or item is core else "association",
        score=1.0 if math.isnan(own) else round(own, 3),
        runner_up=runner_up,
        runner_up_score=round(validation.runner_up_score.item(index), 3) if runner_up else None,
        duplicate_of=None if original is None else items[original].source_id,
    )
