"""Laying out a map of places, as the numbers of an SVG. The outlines are Natural Earth's, in the public domain."""

import math
from collections.abc import Callable, Iterator, Sequence
from compression import zstd
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from eventalign.web.queries.overviews import Scene

OUTLINES = Path(__file__).with_name("outlines.json.zst")
TOLERANCES = {"coarse": 0.45, "fine": 0.04}  # how far each level of outlines is simplified, in degrees
UNITS_PER_DEGREE = 100
FINE_FROM = 9  # pixels per degree
LEAST_DEGREES = 12  # from south to north, so that one town is seen within its country
SOUTH, NORTH = -58, 82  # the world's map leaves out the poles
MAX_LABELS = 30  # only so many of the largest places may get one
LABEL_PIXELS = 13  # the height of a label, and the width of a Chinese character in it


class Marker(NamedTuple):
    scene: Scene
    name: str
    x: int
    y: int
    radius: int
    labelled: bool


class Map(NamedTuple):
    width: int
    height: int
    land: str  # an SVG path
    markers: list[Marker]  # largest first, so that the small ones are drawn on top


@dataclass(frozen=True)
class _View:
    """An equirectangular projection that is true to scale at its centre."""

    latitude: float
    longitude: float
    scale: float  # pixels per degree of latitude
    width: int
    height: int

    def pixels(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of rows of longitude and latitude."""
        scales = self.scale * np.array([_narrowing(self.latitude), -1])
        return (points - (self.longitude, self.latitude)) * scales + (self.width / 2, self.height / 2)


def lay_out(scenes: Sequence[Scene], width: int, height: int, name_of: Callable[[Scene], str]) -> Map:
    """A map that is just large enough for the scenes, of which there is at least one."""
    view = _view_of(scenes, width, height)
    most = max(scene.events for scene in scenes)
    markers: list[Marker] = []
    for scene in sorted(scenes, key=lambda scene: -scene.events):
        nearest = view.longitude + (scene.longitude - view.longitude + 180) % 360 - 180
        x, y = view.pixels(np.array([nearest, scene.latitude])).round().astype(int).tolist()
        radius = round(4 + 10 * math.sqrt((scene.events - 1) / max(most, 10)))
        marker = Marker(scene, name_of(scene), x, y, radius, labelled=True)
        markers.append(marker._replace(labelled=len(markers) < MAX_LABELS and _has_room(marker, markers, width)))
    return Map(width, height, _land(view), markers)


def _narrowing(latitude: float) -> float:
    """How long a degree of longitude is there, as a share of one of latitude."""
    return max(math.cos(math.radians(latitude)), 0.3)


def _view_of(scenes: Sequence[Scene], width: int, height: int) -> _View:
    longitudes, latitudes = sorted(scene.longitude for scene in scenes), [scene.latitude for scene in scenes]
    # The map's edge goes in the widest gap, so Fiji and Samoa are neighbours.
    east, west = max(pairwise([*longitudes, longitudes[0] + 360]), key=lambda gap: gap[1] - gap[0])
    across, high = 360 - (west - east), max(latitudes) - min(latitudes)
    latitude = min(latitudes) + high / 2
    scale = min(height / max(1.3 * high, LEAST_DEGREES), width / max(1.3 * across * _narrowing(latitude), 1))
    if width / scale / _narrowing(latitude) < 260:
        return _View(latitude, (west + across / 2 + 180) % 360 - 180, scale, width, height)
    south, north = min(SOUTH, *latitudes), max(NORTH, *latitudes)
    latitude = (south + north) / 2
    return _View(latitude, 0, min(width / 360 / _narrowing(latitude), height / (north - south)), width, height)


def _has_room(marker: Marker, earlier: Sequence[Marker], width: int) -> bool:
    """Whether a label above the marker would be whole, and clear of those of larger places."""
    half = _half_width(marker)
    return half < marker.x < width - half and not any(
        abs(other.x - marker.x) < half + _half_width(other) and abs(other.y - marker.y) < 3 * LABEL_PIXELS
        for other in earlier
        if other.labelled
    )


def _half_width(marker: Marker) -> float:
    return LABEL_PIXELS * sum(0.6 if letter.isascii() else 1 for letter in marker.name) / 2 + 4


@lru_cache(maxsize=64)
def _land(view: _View) -> str:
    return "".join(_ring_paths(view))


def _ring_paths(view: _View) -> Iterator[str]:
    rings, bounds = _outlines("fine" if view.scale >= FINE_FROM else "coarse")
    size = np.array([view.width, view.height])
    for turn in ((-360, 0), (0, 0), (360, 0)):
        corners = view.pixels(bounds + turn)
        for index in np.flatnonzero(((corners.max(axis=1) > 0) & (corners.min(axis=1) < size)).all(axis=1)):
            points = view.pixels(rings[index] + turn).round().astype(int)
            # Of a stretch that stays beyond one side of the map, only the ends are kept.
            outside = (points > size + 1).astype(int) - (points < -1)
            side_changes = (outside[1:] != outside[:-1]).any(axis=1)
            points = points[~outside.any(axis=1) | np.r_[True, side_changes] | np.r_[side_changes, True]]
            steps = np.diff(points, axis=0)
            if len(steps := steps[steps.any(axis=1)]) > 2:
                yield f"M{points[0, 0]} {points[0, 1]}l{' '.join(map(str, steps.ravel())).replace(' -', '-')}z"


@cache
def _outlines(level: str) -> tuple[list[NDArray[np.float64]], NDArray[np.float64]]:
    """The rings of coasts and borders, and two opposite corners of each."""
    rings = [np.array(ring) / UNITS_PER_DEGREE for ring in orjson.loads(zstd.decompress(OUTLINES.read_bytes()))[level]]
    return rings, np.array([(ring.min(axis=0), ring.max(axis=0)) for ring in rings])
