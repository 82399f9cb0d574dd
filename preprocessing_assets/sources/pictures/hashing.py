"""A perceptual hash, which changes little when a photo is rescaled or recompressed."""

from hashlib import blake2b

import numpy as np
from PIL import Image

_SIDE = 32
_WAVES = np.cos(np.outer(np.arange(1, 9), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)


def perceptual_hash(image: Image.Image) -> str | None:
    """In hex, which of the picture's 64 coarsest patterns are stronger than their median. None if it is blank."""
    small = np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS), float)
    if np.ptp(small, axis=(0, 1)).max() < 8:
        return None
    patterns = _WAVES @ (small @ (0.3, 0.59, 0.11)) @ _WAVES.T
    # Hash a flag or a gradient by its bytes: it has so few patterns that unrelated ones would share their bits.
    if np.median(abs(patterns)) < 10:
        return blake2b(image.tobytes(), digest_size=8).hexdigest()
    return np.packbits(patterns > np.median(patterns)).tobytes().hex()
