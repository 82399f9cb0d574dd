"""Where an event happened, from the places that its sources name."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from alignment_assets.fingerprint.entities.gazetteer import Entry, entry_of
from alignment_assets.fingerprint.entities.toponyms import CLEAR, MAX_NAMES, Source, Toponym, toponyms
from alignment_assets.fingerprint.model import Kind

MIN_SOURCES = 0.1  # the share of an event's sources that must name a place, or one inside it
MIN_SALIENCE = 0.15  # the share of its region's or country's salience from which a place is chosen in their stead


class Place(NamedTuple):
    key: str
    name_en: str
    name_zh: str | None
    kind: Kind
    qid: str | None
    latitude: float | None  # None for a village that is known only by its name and region
    longitude: float | None
    region: str | None  # the keys of those that it lies in
    country: str | None
    source_id: str  # the source that says so most plainly

    @property
    def keys(self) -> tuple[str, ...]:
        """Its own key and those of its region and country: a filter on any of them finds it."""
        return tuple(key for key in (self.key, self.region, self.country) if key)


def place_of(sources: Sequence[Source]) -> Place | None:
    """The place that the sources dwell on: its country is chosen first, then its region, then its town.

    So a passing mention loses to the scene, and an earthquake that only one source gives a town stays in its region.
    """
    salience: dict[str, float] = defaultdict(float)
    witnesses: dict[str, dict[str, float]] = defaultdict(dict)
    inside: dict[str, dict[str, Entry]] = defaultdict(dict)
    names = toponyms(sources)[:MAX_NAMES]
    for toponym in names:
        if path := _path(toponym):
            for outer, entry in zip(["", *(entry.key for entry in path)], path, strict=False):
                inside[outer][entry.key] = entry
                salience[entry.key] += toponym.salience
                witnesses[entry.key] = toponym.sources | witnesses[entry.key]
    chosen, key = None, ""
    while inside[key] and key not in inside[key]:  # a city that is also a region lies in itself
        best = max(inside[key].values(), key=lambda entry: salience[entry.key])
        if salience[best.key] < MIN_SALIENCE * salience[key] or len(witnesses[best.key]) < MIN_SOURCES * len(sources):
            break
        chosen, key = best, best.key
    if not chosen:
        return None
    return _place(chosen, max(witnesses[key], key=witnesses[key].__getitem__))


def _path(toponym: Toponym) -> list[Entry]:
    """From the country down to the place, as far as it is clear which the name means."""
    readings = toponym.readings()
    best = max(readings, key=readings.__getitem__)
    if readings[best] < CLEAR:
        return []
    return [*filter(None, map(entry_of, reversed(best.containers))), best]


def _place(entry: Entry, source_id: str) -> Place:
    *regions, country = entry.containers or (None,)
    latitude, longitude = entry.point or (None, None)
    region = regions[0] if regions else None
    name_zh = entry.name_zh or None
    return Place(entry.key, entry.name, name_zh, entry.kind, entry.qid, latitude, longitude, region, country, source_id)
