"""What the scorer knows about a pair of profiles. Each function gives a few named features."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from alignment_assets.matching.candidates import MEASURE_WEIGHTS
from alignment_assets.matching.graph import LINK_KINDS, Graph, Links
from alignment_assets.matching.profiles import CONTRASTED, GUESSES, SIMILARITIES, Profiles

type Features = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pairs:
    profiles: Profiles
    left: np.ndarray
    right: np.ndarray
    cosines: np.ndarray  # by SIMILARITIES
    links: Links

    @classmethod
    def of(cls, profiles: Profiles, graph: Graph, left: np.ndarray, right: np.ndarray) -> Pairs:
        return cls(profiles, left, right, profiles.compare(left, right), graph.links(left, right))

    def cosine(self, name: str) -> np.ndarray:
        return self.cosines[:, SIMILARITIES.index(name)]

    def both(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[self.left], values[self.right]

    def mean(self, name: str) -> np.ndarray:
        """The mean cosine between a member of one side and a member of the other."""
        return self.cosine(name) * np.multiply(*self.both(self.profiles.norm(name) / self.profiles.tally("size")))


def similarity(pairs: Pairs) -> Features:
    """Mean cosines over all pairs of members. Unlike the cosine of two centroids, these do not grow with size."""
    return {f"mean {name}": _sqrt(pairs.mean(name)) for name in ("words", "topic", "lead", "names", "actors", "dense")}


def prominence(pairs: Pairs) -> Features:
    """Similarity relative to the background, so that a match needs more where all texts sound alike."""
    likeness = sum(weight**2 * pairs.mean(name) for name, weight in MEASURE_WEIGHTS.items())
    total = sum(weight**2 for weight in MEASURE_WEIGHTS.values())
    background = np.maximum(*pairs.both(pairs.profiles.share("background")))
    return {"over background": np.log((likeness / total + 0.02) / (background + 0.02)).clip(-2.5, 2.5)}


def centroids(pairs: Pairs) -> Features:
    """Cosines of the two sums, in which the members' chance words cancel out."""
    return {
        f"centroid {name}": _sqrt(pairs.cosine(name))
        for name in ("words", "topic", "lead", "names", "actors", "places", "dense")
    }


def breadth(pairs: Pairs) -> Features:
    """What is left of their likeness without the strongest shared word. One word or place does not make an event."""
    return {
        "mean further words": _sqrt(pairs.mean("words") - pairs.mean("strongest word")),
        "centroid further words": _sqrt(pairs.cosine("words") - pairs.cosine("strongest word")),
    }


def contrast(pairs: Pairs) -> Features:
    """How much more alike they are than either is to all other sources at hand. What all texts share tells little."""
    profiles, features = pairs.profiles, {}
    sizes = np.array(pairs.both(profiles.tally("size")))
    others = profiles.share("sources")[pairs.left] - sizes.sum(axis=0)
    for name in CONTRASTED:
        between, floor = pairs.mean(name), 0.05 if name == "dense" else 0.003
        outside = np.array(pairs.both(profiles.tally(f"{name} with all") - profiles.norm(name) ** 2))
        usual = ((outside - between * sizes.prod(axis=0)) / (sizes * (others + 5))).max(axis=0)
        features[f"contrast of {name}"] = np.log((between.clip(min=0) + floor) / (usual.clip(min=0) + floor)).clip(
            -1, 3
        )
    return features


def cohesion(pairs: Pairs) -> Features:
    """How much each side's own members have in common. A loose heap must not gather ever more."""
    features: Features = {}
    for name in ("lead", "names", "dense"):
        lengths = pairs.profiles.norm(name) / pairs.profiles.tally("size")
        features |= _ordered(f"cohesion of {name}", *pairs.both(_sqrt(lengths) if name == "names" else lengths))
    return features


def neighbourhood(pairs: Pairs) -> Features:
    """The share of each side's links that lead to the other."""
    between, outgoing, total = pairs.links
    features: Features = {}
    for name, all_links in (("outgoing", outgoing), ("all", total)):
        shares = _sqrt(between / (np.maximum(all_links, 0) + 1))
        for kind, left, right in zip(LINK_KINDS, *shares, strict=True):
            features |= _ordered(f"share of {name} links by {kind}", left, right)
    return features


def time(pairs: Pairs) -> Features:
    """Whether they were published at the same times, and the gap between the spans of days that they tell of.

    A side with no time of publication is compared by the nearer guess at it, and the scorer learns what that is worth.
    """
    apart = np.abs(np.subtract(*pairs.both(pairs.profiles.mean("published"))))
    guessed = np.minimum(*(np.abs(np.subtract(*pairs.both(pairs.profiles.share(guess)))) for guess in GUESSES))
    told = pairs.profiles.mean("told")
    spread = np.sqrt(np.maximum(pairs.profiles.mean("told", "day_squared") - told**2, 0))
    return {name: _sqrt(pairs.cosine(name)) for name in ("same days", "same weeks")} | {
        "undated": np.isnan(apart),
        "undated on both sides": np.add(*pairs.both(pairs.profiles.tally("published"))) < 0.5,
        "days apart": _log_days(apart),
        "days between": _log_days(np.abs(np.subtract(*pairs.both(told))) - 2 * np.add(*pairs.both(spread))),
        "days apart by a guess": np.isnan(apart) * _log_days(guessed),
    }


def contradiction(pairs: Pairs) -> Features:
    """High when each side's members agree on their places, days or actors, and the two sides differ."""
    size = pairs.profiles.tally("size")
    agreed = {name: _sqrt(np.minimum(pairs.profiles.norm(name) / size, 1)) for name in ("places", "days", "actors")}
    return {f"other {name}": np.minimum(*pairs.both(agreed[name])) * (1 - pairs.cosine(name)) for name in agreed}


def source_kinds(pairs: Pairs) -> Features:
    profiles = pairs.profiles
    return (
        _ordered("size", *pairs.both(np.log(np.minimum(profiles.tally("size"), 200))))
        | _ordered("length", *pairs.both(profiles.share("length")))
        | _ordered("social", *pairs.both(profiles.share("social")))
        | _ordered("reports", *pairs.both(profiles.share("report")))
        | {"chatter": np.maximum(*pairs.both(profiles.share("chatter")))}
        | {"across scripts": np.abs(np.subtract(*pairs.both(profiles.share("chinese"))))}
    )


FEATURES: list[Callable[[Pairs], Features]] = [
    similarity,
    centroids,
    breadth,
    contrast,
    cohesion,
    neighbourhood,
    prominence,
    time,
    contradiction,
    source_kinds,
]


def features_of(pairs: Pairs) -> Features:
    return {name: values for feature in FEATURES for name, values in feature(pairs).items()}


def may_be_strangers(features: Features) -> np.ndarray:
    """Whether just one side is undated, and is guessed to be from another season than the other."""
    return (features["days apart by a guess"] > np.log(55)) & ~features["undated on both sides"]


def direction(name: str) -> int:
    """1 if a feature may only raise the score, -1 if it may only lower it, and 0 if it may do either."""
    if name.startswith(("size", "length", "social", "across", "undated", "cohesion")):
        return 0
    return -1 if name.startswith(("days", "other", "chatter")) else 1


def _ordered(name: str, a: np.ndarray, b: np.ndarray) -> Features:
    """Sort the two sides' values, so that the score is symmetric."""
    return {f"{name}, lower": np.minimum(a, b), f"{name}, higher": np.maximum(a, b)}


def _sqrt(cosines: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(cosines, 0))


def _log_days(days: np.ndarray) -> np.ndarray:
    return np.log1p(np.fmin(np.fmax(days, 0), 200))
