"""Fitting the scorer's networks to examples. They are kept monotonic in similarity, which helps them generalise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from alignment_assets.matching.features import direction
from alignment_assets.matching.scorer import Scorer

# The features of pairs that the shipped scorer met. A refit keeps its scores on them, which spares other kinds of data.
REPLAY = Path(__file__).with_name("replay.npz")
NETWORKS = 4  # their mean varies less than any one of them
HIDDEN = (32, 16)
NOISE = 0.07  # keeps a network from leaning on fine detail, which other data will not share
KIND_NOISE = 0.5  # more, or a network would recognise each collection by its kind of texts
KINDS = ("length", "reports", "cohesion")
DECAY = 1e-5
BATCH = 256
PROBES = 64  # random points in each step, at which a fall in the score with more likeness is penalised
REFIT_STEPS, ROUGH_STEPS, FINAL_STEPS = 600, 1500, 14_000


@dataclass(frozen=True)
class Examples:
    features: list[str]
    values: np.ndarray
    targets: np.ndarray  # the cosine of the two sides' labels, which a few strays hardly lower
    weights: np.ndarray
    origins: np.ndarray  # the numbers of the batches that the two sides come from

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        columns = zip(*((part.values, part.targets, part.weights, part.origins) for part in parts), strict=True)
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
    broad = _replayed(names) if start else values
    centre, scale = broad.mean(axis=0), np.maximum(broad.std(axis=0), 0.1)[:, None]
    signs = np.array([direction(name) for name in names], np.float32)
    if start:
        (weights, biases), *rest = start.layers
        initial = [(weights * scale, biases + (centre @ weights)[:, None]), *rest]
    else:
        initial = _random_layers(len(names), NETWORKS if final else 1)
    layers = [[torch.tensor(part, dtype=torch.float32, requires_grad=True) for part in layer] for layer in initial]

    def logits(signal: torch.Tensor) -> torch.Tensor:
        for depth, (matrix, bias) in enumerate(layers):
            signal = (signal.tanh() if depth else signal) @ matrix + bias
        return signal[..., 0]

    columns = (values - centre) / scale.T, examples.targets, examples.weights, signs
    inputs, targets, importance, sign = (torch.tensor(column, dtype=torch.float32) for column in columns)
    if start:
        replayed = torch.tensor((broad - centre) / scale.T, dtype=torch.float32)
        old_scores = logits(replayed).detach().sigmoid()
    noise = torch.tensor([KIND_NOISE if name.startswith(KINDS) else NOISE for name in names])
    steps, rate = (REFIT_STEPS, 5e-3) if start else (FINAL_STEPS if final else ROUGH_STEPS, 1e-2)
    parameters = [part for layer in layers for part in layer]
    optimiser = torch.optim.Adam(parameters, weight_decay=0 if start else DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (len(layers[0][0]), BATCH))
        noisy = inputs[rows] + noise * torch.randn(BATCH, len(names))
        probes = noisy[:, :PROBES] + 0.5 * torch.randn(PROBES, len(names))
        closer = probes + sign * (torch.rand(PROBES, len(names)) < 0.1)
        found, before, after = logits(torch.cat([noisy, probes, closer], dim=1)).split([BATCH, PROBES, PROBES], dim=1)
        loss = cross_entropy(found, targets[rows], importance[rows]) + (before - after).relu().mean()
        if start:
            drawn = torch.randint(len(replayed), (BATCH,))
            loss = loss + cross_entropy(logits(replayed[drawn]), old_scores[:, drawn])
        optimiser.zero_grad()
        (loss * len(rows)).backward()
        optimiser.step()
        schedule.step()

    (weights, biases), *rest = [(matrix.detach().numpy(), bias.detach().numpy()) for matrix, bias in layers]
    return Scorer(names, [(weights / scale, biases - (centre @ (weights / scale))[:, None]), *rest])


def _replayed(names: Sequence[str]) -> np.ndarray:
    with np.load(REPLAY) as columns:
        return np.array([columns[name] for name in names], np.float32).T


def _random_layers(features: int, networks: int) -> list[tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    return [
        (rng.normal(0, 0.6 / inputs**0.5, (networks, inputs, outputs)), rng.normal(0, 0.3, (networks, 1, outputs)))
        for inputs, outputs in pairwise([features, *HIDDEN, 1])
    ]
