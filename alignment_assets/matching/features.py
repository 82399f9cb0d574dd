"""What the scorer knows about a pair of profiles. Each function gives a few named features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from alignment_assets.matching.candidates import MEASURE_WEIGHTS
from alignment_assets.matching.profiles import SIMILARITIES, Profiles

type Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pairs:
    profiles: Profiles
    left: np.ndarray
    right: np.ndarray
    cosines: np.ndarray  # by SIMILARITIES

    @classmethod
    def of(cls, profiles: Profiles, left: np.ndarray, right: np.ndarray) -> Pairs:
        return cls(profiles, left, right, profiles.compare(left, right))

    def concat(self, other: Pairs) -> Pairs:
        ends = np.concatenate([self.left, other.left]), np.concatenate([self.right, other.right])
        return Pairs(self.profiles, *ends, np.concatenate([self.cosines, other.cosines]))

    def cosine(self, name: str) -> np.ndarray:
        return self.cosines[:, SIMILARITIES.index(name)]

    def mean_cosine(self) -> np.ndarray:
        return self.cosines.mean(axis=1)

    def both(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[self.left], values[self.right]

    def mean(self, name: str) -> np.ndarray:
        """The mean cosine between a member of one side and a member of the other."""
        return self.cosine(name) * np.multiply(*self.both(self.profiles.norm(name) / self.profiles.tally("size")))


def similarity(pairs: Pairs) -> Features:
    """Mean cosines over all pairs of members. Unlike the cosine of two centroids, these do not grow with size."""
    return {f"mean {name}": _sqrt(pairs.mean(name)) for name in ("words", "topic", "lead", "names", "dense")}


def prominence(pairs: Pairs) -> Features:
    """Similarity relative to the background, so that a match needs more where all texts sound alike."""
    likeness = sum(weight**2 * pairs.mean(name) for name, weight in MEASURE_WEIGHTS.items())
    total = sum(weight**2 for weight in MEASURE_WEIGHTS.values())
    background = np.maximum(*pairs.both(pairs.profiles.share("background")))
    return {"over background": np.log((likeness / total + 0.02) / (background + 0.02)).clip(-2.5, 2.5)}


def time(pairs: Pairs) -> Features:
    """How far apart they were published, and the gap between the spans of days that they tell of."""
    apart = np.abs(np.subtract(*pairs.both(pairs.profiles.mean("published"))))
    told = pairs.profiles.mean("told")
    spread = np.sqrt(np.maximum(pairs.profiles.mean("told", "day_squared") - told**2, 0))
    return {
        "undated": np.isnan(apart),
        "undated on both sides": np.add(*pairs.both(pairs.profiles.tally("published"))) < 0.5,
        "days apart": _log_days(apart),
        "days between": _log_days(np.abs(np.subtract(*pairs.both(told))) - 2 * np.add(*pairs.both(spread))),
    }


def contradiction(pairs: Pairs) -> Features:
    """High when each side's members agree on their places or days, and the two sides differ."""
    size = pairs.profiles.tally("size")
    agreed = {name: _sqrt(np.minimum(pairs.profiles.norm(name) / size, 1)) for name in ("places", "days")}
    return {f"other {name}": np.minimum(*pairs.both(agreed[name])) * (1 - pairs.cosine(name)) for name in agreed}


def source_kinds(pairs: Pairs) -> Features:
    profiles = pairs.profiles
    return (
        _ordered("size", *pairs.both(np.log(np.minimum(profiles.tally("size"), 200))))
        | _ordered("length", *pairs.both(profiles.share("length")))
        | _ordered("social", *pairs.both(profiles.share("social")))
        | {"across scripts": np.abs(np.subtract(*pairs.both(profiles.share("chinese"))))}
    )


FEATURES: list[Callable[[Pairs], Features]] = [similarity, prominence, time, contradiction, source_kinds]


def features_of(pairs: Pairs) -> Features:
    return {name: values for feature in FEATURES for name, values in feature(pairs).items()}


def direction(name: str) -> int:
    """1 if a feature may only raise the score, -1 if it may only lower it, and 0 if it may do either."""
    if name.startswith(("size", "length", "social", "across", "undated")):
        return 0
    return -1 if name.startswith(("days", "other")) else 1


def _ordered(name: str, a: np.ndarray, b: np.ndarray) -> Features:
    """Sort the two sides' values, so that the score is symmetric."""
    return {f"{name}, lower": np.minimum(a, b), f"{name}, higher": np.maximum(a, b)}


def _sqrt(cosines: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(cosines, 0))


def _log_days(days: np.ndarray) -> np.ndarray:
    return np.log1p(np.fmin(np.fmax(days, 0), 200))
