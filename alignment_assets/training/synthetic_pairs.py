"""Random pairs of every kind. A refit must keep the old scores on them, which protects data unlike the labels."""

import numpy as np
from scipy import sparse

from alignment_assets.matching.features import Pairs, features_of
from alignment_assets.matching.profiles import SIMILARITIES, TALLIES, Profiles
from alignment_assets.matching.scorer import Scorer

PAIRS_DRAWN = 100_000


def synthetic_pairs(scorer: Scorer) -> np.ndarray:
    """The feature values of random pairs, mostly of close calls: only there does a small change alter an event."""
    rng = np.random.default_rng(0)
    cosines = rng.random((PAIRS_DRAWN, 1)) ** 2 * rng.lognormal(0, 0.6, (PAIRS_DRAWN, len(SIMILARITIES)))
    cosines *= rng.random(cosines.shape) < 0.85
    left = np.arange(PAIRS_DRAWN)
    features = features_of(Pairs(_random_profiles(rng), left, PAIRS_DRAWN + left, cosines.clip(max=1)))
    scores = scorer.predict(features)
    kept = rng.random(PAIRS_DRAWN) < 0.03 + 4 * scores * (1 - scores)
    return np.array([features[name][kept] for name in scorer.features], np.float32).T


def _random_profiles(rng: np.random.Generator) -> Profiles:
    """The left sides of all pairs, then the right sides. They have no terms, as their cosines are drawn directly."""
    count = 2 * PAIRS_DRAWN

    def mostly_shared() -> np.ndarray:
        """From 0 to 1, and for most pairs the same on both sides."""
        return np.where(rng.random(count) < 0.85, np.tile(rng.random(PAIRS_DRAWN), 2), rng.random(count))

    size = np.exp(rng.uniform(-4, 5.5, count).clip(min=0)).round()
    social, dated = mostly_shared() < 0.3, mostly_shared() < 0.7
    day = np.exp(rng.uniform(-6, 5, count))
    spread = (size > 1) * np.exp(rng.uniform(-4, 2, count))
    shares = {
        "size": 1,
        "published": dated,
        "published_day": dated * day,
        "told": dated,
        "told_day": dated * day,
        "told_day_squared": dated * (day**2 + spread**2),
        "length": 1.7 + mostly_shared() * np.where(social, 1.5, 4.5) + rng.normal(0, 0.25, count),
        "social": social,
        "chinese": mostly_shared() < 0.4,
        "background": 0.3 * mostly_shared() ** 2,
    }
    # The less a profile's members have in common, the shorter their sum. Some have no names, places or days at all.
    agreement = rng.random((count, 1)) * rng.uniform(0.3, 1, (count, len(SIMILARITIES)))
    norms = np.sqrt(size[:, None] + (size * (size - 1))[:, None] * agreement)
    optional = np.isin(SIMILARITIES, ["names", "places", "days"])
    norms *= ~optional | (rng.random(norms.shape) < 0.7)
    tallies = np.column_stack([size * shares[name] for name in TALLIES])
    empty = sparse.csr_array((count, 0))
    return Profiles(empty, np.empty((count, 0)), tallies, norms, np.empty(0), empty)
