"""Recognising the same photo in different sources."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alignment_assets.matching.items import Item

SAME_PHOTO_BITS = 6  # of a perceptual hash's 64
LINKS_PER_PHOTO = 5
MAX_DELAY = timedelta(days=7)  # a photo that comes again after longer has been reused
MIN_AGREEMENT = 0.8  # of a photo's reports must be of one event. Otherwise it is a logo or a stock photo


def rows_by_photo(items: Sequence[Item]) -> list[list[int]]:
    """For each photo, the items that show it or a copy of it.

    CLIP's vectors are not used: they put unrelated charts, or screenshots of Chinese, closer than a photo and its crop.
    """
    rows = [row for row, item in enumerate(items) for _ in item.pictures]
    if not rows:
        return []
    hashes = np.array([int(phash, 16) for item in items for phash in item.pictures], np.uint64)
    same = [
        sparse.csr_array(np.bitwise_count(hashes[start : start + 1000, None] ^ hashes) <= SAME_PHOTO_BITS)
        for start in range(0, len(hashes), 1000)
    ]
    showing = defaultdict(set)
    for row, photo in zip(rows, connected_components(sparse.vstack(same), directed=False)[1].tolist(), strict=True):
        showing[photo].add(row)
    return [sorted(rows) for rows in showing.values()]


def photo_pairs(items: Sequence[Item]) -> np.ndarray:
    """Each item paired with a few others that show its photo, as two rows.

    They are neighbours by id, which is as good as random, so a logo's pairs scatter over all the events that bear it.
    """
    pairs = []
    for rows in rows_by_photo(items):
        rows.sort(key=lambda row: items[row].source_id)
        pairs += [(row, other) for at, row in enumerate(rows, 1) for other in rows[at : at + LINKS_PER_PHOTO]]
    return np.array(pairs, np.int64).reshape(-1, 2).T


def reports_of_photos(items: Sequence[Item], cluster: np.ndarray) -> dict[int, int]:
    """For each item that is no report but shows the photo of one event's reports, the first of those reports."""
    found: dict[int, int] = {}
    for rows in rows_by_photo(items):
        reports = [row for row in rows if items[row].voice == "report"]
        for event, count in Counter(cluster[reports].tolist()).most_common(1):
            if count >= MIN_AGREEMENT * len(reports):
                first = next(row for row in reports if cluster[row] == event)
                remarks = (row for row in rows if items[row].voice != "report" and row not in found)
                found |= {row: first for row in remarks if _are_near_in_time(items[row], items[first])}
    return found


def _are_near_in_time(one: Item, other: Item) -> bool:
    return not (one.published_at and other.published_at) or abs(one.published_at - other.published_at) < MAX_DELAY
