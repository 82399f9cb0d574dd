"""Generate the outlines that the explorer's maps are drawn from, out of Natural Earth's countries at 1:50 million.

pip install pyshp shapely
python scripts/build_outlines.py ne_50m_admin_0_countries_lakes.shp
"""

import argparse
import json
from collections.abc import Iterator
from compression import zstd
from pathlib import Path

import shapefile
import shapely

from eventalign.web.maps import OUTLINES, TOLERANCES, UNITS_PER_DEGREE


def rings(countries: list[shapely.Geometry], tolerance: float) -> Iterator[list[list[int]]]:
    """Simplified together, so that neighbours keep one border. Islands too small to see are left out."""
    for polygon in shapely.get_parts(shapely.coverage_simplify(countries, tolerance)):
        for ring in shapely.get_rings(polygon):
            if shapely.Polygon(ring).area > tolerance**2 / 2:
                yield (shapely.get_coordinates(ring) * UNITS_PER_DEGREE).round().astype(int).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapefile", type=Path, help="Natural Earth's ne_50m_admin_0_countries_lakes.shp")
    with parser.parse_args().shapefile.open("rb") as file:
        countries = [shapely.geometry.shape(shape) for shape in shapefile.Reader(shp=file).shapes()]
    levels = {level: list(rings(countries, tolerance)) for level, tolerance in TOLERANCES.items()}
    OUTLINES.write_bytes(zstd.compress(json.dumps(levels, separators=(",", ":")).encode(), 19))


if __name__ == "__main__":
    main()
