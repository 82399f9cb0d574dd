"""Where an event happened, from the places that its sources name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from alignment_assets.fingerprint.entities.gazetteer import Entry, entry_of
from alignment_assets.fingerprint.entities.toponyms import Source, Toponym, are_neighbours, toponyms
from alignment_assets.fingerprint.model import Kind

# A place is chosen in its container's stead if it has these shares of the container's sources and salience.
MIN_SOURCES, MIN_OF_CONTAINER = 0.15, 0.12
# With its containers and neighbours, it needs this salience, which one passing mention lacks, and this share of all.
MIN_SALIENCE, MIN_OF_ALL = 1.2, 0.3

type Named = list[tuple[Entry, Toponym]]


class Place(NamedTuple):
    key: str
    name_en: str
    name_zh: str | None
    kind: Kind
    qid: str | None
    latitude: float | None  # None for a village that the gazetteer cannot locate
    longitude: float | None
    region: str | None  # the keys of those that it lies in
    country: str | None
    source_id: str  # the source that says so most plainly

    @property
    def keys(self) -> tuple[str, ...]:
        """Its own key and those of its region and country: a filter on any of them finds it."""
        return tuple(key for key in (self.key, self.region, self.country) if key)


def place_of(sources: Sequence[Source]) -> Place | None:
    """The place that the sources dwell on, or None if they name none, or several that have nothing in common."""
    names = toponyms(sources)
    named = [(entry, toponym) for toponym in names if (entry := toponym.meaning())]
    if not (found := _narrow_down(named, len(sources))):
        return None
    entry, source_id = found
    agreeing = sum(toponym.salience for other, toponym in named if _agree(entry, other))
    if agreeing < max(MIN_SALIENCE, MIN_OF_ALL * sum(toponym.salience for toponym in names)):
        return None
    if not entry.point:  # a village that the gazetteer lacks, or has only by name, takes a neighbour's
        nearby = (other.point for other, _ in named if other.within == entry.within and other.kind != "region")
        entry = entry._replace(point=next(filter(None, nearby), None))
    return _place(entry, source_id)


def _narrow_down(named: Named, sources: int) -> tuple[Entry, str] | None:
    """The most salient country, then region, then town, with the source that dwells on it most.

    So a passing mention loses to the scene, and an earthquake that only one source gives a town stays in its region.
    """
    salience: dict[str, float] = defaultdict(float)
    witnesses: dict[str, dict[str, float]] = defaultdict(dict)
    inside: dict[str, dict[str, Entry]] = defaultdict(dict)
    for entry, toponym in named:
        outer = ""
        for step in (*filter(None, map(entry_of, reversed(entry.containers))), entry):
            salience[step.key] += toponym.salience
            witnesses[step.key] = toponym.sources | witnesses[step.key]
            if toponym.is_stressed or sources < 3:
                inside[outer][step.key] = step
            outer = step.key
    chosen, key = None, ""
    while inside[key]:
        best = max(inside[key].values(), key=lambda entry: salience[entry.key])
        if salience[best.key] < MIN_OF_CONTAINER * salience[key] or len(witnesses[best.key]) < MIN_SOURCES * sources:
            break
        chosen, key, sources = best, best.key, len(witnesses[best.key])
    return (chosen, max(witnesses[key], key=witnesses[key].__getitem__)) if chosen else None


def _agree(one: Entry, other: Entry) -> bool:
    """Whether naming the other is a way of saying where the one is."""
    nested = one.key == other.key or one.key in other.containers or other.key in one.containers
    return nested or are_neighbours(one, other)


def _place(entry: Entry, source_id: str) -> Place:
    *regions, country = entry.containers or (None,)
    latitude, longitude = entry.point or (None, None)
    region = regions[0] if regions else None
    name_zh = entry.name_zh or None
    return Place(entry.key, entry.name, name_zh, entry.kind, entry.qid, latitude, longitude, region, country, source_id)
