"""The one learned scorer: how likely two profiles are the same event. It is a few small networks, kept as JSON."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson

from alignment_assets.matching.features import Features, Pairs, features_of, may_be_strangers
from resources.errors import UserError
from resources.threads import for_each_block

SHIPPED = Path(__file__).with_name("scorer.json")
BLOCK = 1024  # pairs at a time: few enough to stay in the processor's cache


@dataclass(frozen=True)
class Scorer:
    features: list[str]
    layers: list[tuple[np.ndarray, np.ndarray]]  # weights and biases of each network, with tanh between layers
    path: Path | None = None

    def __call__(self, pairs: Pairs) -> np.ndarray:
        scores = self.predict(features := features_of(pairs))
        # Halve these odds: a home gathers more old, undated look-alikes than any training set holds.
        return np.where(may_be_strangers(features), scores / (2 - scores), scores)

    def predict(self, features: Features) -> np.ndarray:
        if unknown := set(self.features) - features.keys():
            raise UserError(
                f"{self.path} needs a feature that this version lacks: {min(unknown)}. "
                "Remove the setting `scorer`, run `eventalign train` again, and then set the new file."
            )
        values = np.array([features[name] for name in self.features], np.float32).T
        logits = np.empty(len(values), np.float32)

        def forward(block: slice) -> None:
            signal = values[block]
            for depth, (weights, biases) in enumerate(self.layers):
                signal = (np.tanh(signal) if depth else signal) @ weights + biases
            logits[block] = signal.mean(axis=0)[:, 0]

        for_each_block(forward, len(values), BLOCK)
        return 0.5 + 0.5 * np.tanh(logits / 2)

    def interpolate(self, other: Scorer, share: float) -> Scorer:
        """Interpolate the weights with those of a scorer that was refitted from this one."""
        layers = [
            (weights + share * (new_weights - weights), biases + share * (new_biases - biases))
            for (weights, biases), (new_weights, new_biases) in zip(self.layers, other.layers, strict=True)
        ]
        return Scorer(self.features, layers)

    def save(self, path: Path) -> None:
        layers = [{"weights": weights.round(5), "biases": biases.round(5)} for weights, biases in self.layers]
        content = {"format": 1, "features": self.features, "layers": layers}
        path.write_bytes(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE))


def load_scorer(path: Path | None = None) -> Scorer:
    try:
        content = orjson.loads((path or SHIPPED).read_bytes())
        layers = [
            (np.array(one["weights"], np.float32), np.array(one["biases"], np.float32)) for one in content["layers"]
        ]
        scorer = Scorer(content["features"], layers, path)
        scorer.predict(dict.fromkeys(scorer.features, np.zeros(1)))
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UserError(f"{path} is not a scorer that `eventalign train` wrote: {error}.") from None
    return scorer
