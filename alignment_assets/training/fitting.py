"""Fitting the scorer's networks to examples. They are monotonic in similarity, which helps them generalise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from alignment_assets.matching.features import direction
from alignment_assets.matching.scorer import Scorer
from alignment_assets.training.synthetic_pairs import synthetic_pairs

NETWORKS = 4  # their mean varies less than any one of them
HIDDEN = (32, 16)
NOISE = 0.07  # keeps a network from leaning on fine detail, which other data will not share
LENGTH_NOISE = 0.25  # more, or a network would recognise each collection by the length of its texts
DECAY = 1e-5
BATCH = 384
REFIT_STEPS, ROUGH_STEPS, FINAL_STEPS = 600, 1200, 12_000


@dataclass(frozen=True)
class Examples:
    features: list[str]
    values: np.ndarray
    targets: np.ndarray  # the cosine of the two sides' labels, which a few strays hardly lower
    weights: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        columns = zip(*((part.values, part.targets, part.weights) for part in parts), strict=True)
        return cls(parts[0].features, *map(np.concatenate, columns))


def fit(examples: Examples, start: Scorer | None, *, final: bool) -> Scorer:
    """Fit from scratch, or from a `start`, whose scores are kept wherever the examples do not contradict them.

    Unless `final`, the fit is quick and rough: it only serves to collect more examples.
    """
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

    torch.manual_seed(0)
    torch.set_num_threads(1)  # the matrices are tiny
    names = start.features if start else examples.features
    values = examples.values[:, [examples.features.index(name) for name in names]]
    # A user's examples may hardly vary in a feature. Scaled by their spread, its weights would swing wildly.
    broad = synthetic_pairs(start) if start else values
    centre, scale = broad.mean(axis=0), np.maximum(broad.std(axis=0), 0.1)[:, None]
    signs = np.array([[direction(name)] for name in names], np.float32)
    if start:
        (weights, biases), *rest = start.layers
        initial = [(weights * scale, biases + (centre @ weights)[:, None]), *rest]
    else:
        initial = _random_layers(signs, NETWORKS if final else 1)
    layers = [[torch.tensor(part, dtype=torch.float32, requires_grad=True) for part in layer] for layer in initial]

    def logits(signal: torch.Tensor) -> torch.Tensor:
        for depth, (matrix, bias) in enumerate(layers):
            signal = (signal.tanh() if depth else signal) @ matrix + bias
        return signal[..., 0]

    columns = (values - centre) / scale.T, examples.targets, examples.weights, signs
    inputs, targets, importance, sign = (torch.tensor(column, dtype=torch.float32) for column in columns)
    if start:
        synthetic = torch.tensor((broad - centre) / scale.T, dtype=torch.float32)
        old_scores = logits(synthetic).detach().sigmoid()
    noise = torch.tensor([LENGTH_NOISE if name.startswith("length") else NOISE for name in names])
    steps, rate = (REFIT_STEPS, 5e-3) if start else (FINAL_STEPS if final else ROUGH_STEPS, 2e-2)
    parameters = [part for layer in layers for part in layer]
    optimiser = torch.optim.Adam(parameters, weight_decay=0 if start else DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (len(layers[0][0]), BATCH))
        noisy = inputs[rows] + noise * torch.randn(BATCH, len(names))
        loss = cross_entropy(logits(noisy), targets[rows], importance[rows])
        if start:
            drawn = torch.randint(len(synthetic), (BATCH,))
            loss = loss + cross_entropy(logits(synthetic[drawn]), old_scores[:, drawn])
        optimiser.zero_grad()
        (loss * len(rows)).backward()
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            for depth, (matrix, _) in enumerate(layers):
                matrix.masked_fill_((matrix if depth else matrix * sign) < 0, 0)

    (weights, biases), *rest = [(matrix.detach().numpy(), bias.detach().numpy()) for matrix, bias in layers]
    return Scorer(names, [(weights / scale, biases - (centre @ (weights / scale))[:, None]), *rest])


def _random_layers(signs: np.ndarray, networks: int) -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    sizes = list(pairwise([len(signs), *HIDDEN, 1]))
    first, *rest = (rng.normal(0, 0.6 / inputs**0.5, (networks, inputs, outputs)) for inputs, outputs in sizes)
    opening = np.where(signs == 0, first, 0.3 * np.abs(first) * signs), rng.normal(0, 0.5, first[:, :1].shape)
    return [opening, *((0.5 * np.abs(weights), np.zeros(weights[:, :1].shape)) for weights in rest)]
