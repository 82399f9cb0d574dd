"""Recognising the same photo in different sources."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from alignment_assets.matching.items import Item

SAME_PHOTO_BITS = 6  # of a perceptual hash's 64


def photo_groups(items: Sequence[Item]) -> list[list[int]]:
    """For each item, a number for each of its pictures, which is shared by copies of one photo.

    CLIP's vectors are not used: they put unrelated charts, or screenshots of Chinese, closer than a photo and its crop.
    """
    hashes = np.array([int(phash, 16) for item in items for phash in item.pictures], np.uint64)
    if not len(hashes):
        return [[] for _ in items]
    same = [
        sparse.csr_array(np.bitwise_count(hashes[start : start + 1000, None] ^ hashes) <= SAME_PHOTO_BITS)
        for start in range(0, len(hashes), 1000)
    ]
    groups = iter(connected_components(sparse.vstack(same), directed=False)[1].tolist())
    return [[next(groups) for _ in item.pictures] for item in items]
