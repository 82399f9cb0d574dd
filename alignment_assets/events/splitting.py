"""Splitting a large event. Only a sample of it is aligned, so when that comes apart, the rest must be aligned too."""

from collections import Counter, defaultdict

import sqlalchemy as sa

from alignment_assets.events.bindings import touched_clusters
from alignment_assets.events.recall import Recalled, descendants
from alignment_assets.matching.aligner import Alignment
from resources.mysql.schema import T_Event_Bind

MIN_SPLIT_SHARE = 0.15  # of a sample must leave. Fewer are strays, which say little of the event's other sources
Bind = T_Event_Bind.c


def unsettled_members(connection: sa.Connection, alignment: Alignment, recalled: Recalled) -> list[str]:
    """The sources that must be aligned after this: all of an event that came apart, and the replies to strays."""
    if not recalled.sampled:
        return []
    touched = set(touched_clusters(alignment.items, alignment.cluster, recalled.fresh))
    samples: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for item, cluster in zip(alignment.items, alignment.cluster.tolist(), strict=True):
        if item.event_id in recalled.sampled and cluster in touched:
            samples[item.event_id][item.source_id] = cluster
    pinned = {item.source_id for item in alignment.items if item.pinned}
    unsettled: set[str] = set()
    for event_id, sample in samples.items():
        ((largest, _),) = Counter(sample.values()).most_common(1)
        # The rest of the event stays with its id, which goes with any pinned sources.
        main = next((cluster for source_id, cluster in sample.items() if source_id in pinned), largest)
        leaving = [source_id for source_id, cluster in sample.items() if cluster != main]
        if len(sample) == recalled.sampled[event_id]:
            continue
        if len(leaving) >= MIN_SPLIT_SHARE * len(sample):
            unsettled.update(connection.scalars(sa.select(Bind.source_id).where(Bind.event_id == event_id)))
        else:
            unsettled |= descendants(connection, leaving, Bind.event_id == event_id).keys() - sample.keys()
    return sorted(unsettled)
