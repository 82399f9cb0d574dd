"""Training the scorer: align labelled data, collect the scored pairs, fit, and repeat with the fitted scorer."""

from collections.abc import Iterable, Sequence

import numpy as np
from tqdm import tqdm

from alignment_assets.matching.clustering import merge_rounds
from alignment_assets.matching.features import Pairs, features_of, may_be_strangers
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import Scorer
from alignment_assets.matching.terms import Description, describe
from alignment_assets.matching.validation import validate
from alignment_assets.training.fitting import Examples, fit
from alignment_assets.training.labelled import Labelled
from alignment_assets.training.training_sets import TrainingSet, training_sets
from resources.errors import UserError
from resources.models.text import WordModel, word_model
from resources.settings import Settings

# One for each pass. Raised odds make a pass merge too much, which yields examples of large sets that must stay apart.
ODDS_FACTORS = (1.0, 4.5, 0.5, 1.0)
ACROSS_GENRES_WEIGHT = 20
STRANGERS_WEIGHT = 10
PAIRS_PER_SET = 2500  # in each pass, times the set's weight
# A cautious rule that produces the first pairs to learn from.
BASELINE = Scorer(
    ["mean words", "mean dense", "days between"], [(np.array([[[14.0], [4.0], [-1.0]]]), np.array([[[-8.0]]]))]
)


def fit_scorer(batches: Sequence[Labelled], settings: Settings, start: Scorer | None = None) -> Scorer:
    """A scorer that follows these labels, however few. `refitting` decides how far to trust it."""
    return fit(gather_examples(batches, settings, start), start, final=True)


def gather_examples(batches: Sequence[Labelled], settings: Settings, start: Scorer | None = None) -> Examples:
    names = [batch.name for batch in batches]
    return examples_from(training_sets(batches, settings), names, word_model(settings.text_model), start)


def examples_from(
    item_sets: Iterable[TrainingSet], names: list[str], model: WordModel, start: Scorer | None = None
) -> Examples:
    """The pairs that clustering these sets meets. `names` are those of the batches that their labels come from."""
    sets = [
        (weight, describe(items, model), _origins(items, names))
        for weight, items in item_sets
        if weight and len(items) > 1
    ]
    examples: list[Examples] = []
    for odds_factor in tqdm(ODDS_FACTORS, "Training", leave=False, disable=None):
        scorer = fit(Examples.joined(examples), start, final=False) if examples else start or BASELINE
        for weight, description, origins in sets:
            examples += _sample_pairs(description, origins, scorer, odds_factor, round(weight * PAIRS_PER_SET))
        if not any(part.targets.any() for part in examples):
            raise UserError("No two sources with the same label are alike, so there is nothing to learn from.")
    return Examples.joined(examples)


def _origins(items: Sequence[Item], names: list[str]) -> np.ndarray:
    """The number of the batch that each label comes from, in the order of the profiles' labels."""
    labels = dict.fromkeys(item.label for item in items if item.label is not None)
    return np.array([names.index(label.partition("\0")[0]) for label in labels], int)


def _sample_pairs(
    description: Description, origins: np.ndarray, scorer: Scorer, odds_factor: float, count: int
) -> list[Examples]:
    """A sample of the pairs that aligning these sources meets, if any of them is labelled."""
    rounds: list[Examples] = []
    guesses: list[np.ndarray] = []

    def score(pairs: Pairs) -> np.ndarray:
        guess = scorer.predict(features_of(pairs))
        return odds_factor * guess / (odds_factor * guess + 1 - guess)

    def collect(pairs: Pairs) -> np.ndarray:
        rounds.append(_examples(pairs, origins))
        guesses.append(guess := scorer.predict(dict(zip(rounds[-1].features, rounds[-1].values.T, strict=True))))
        return odds_factor * guess / (odds_factor * guess + 1 - guess)

    sources, graph = description.profiles, description.graph
    for clusters in merge_rounds(sources, graph, np.arange(len(sources)), np.zeros(len(sources), bool), score):
        collect(Pairs.of(clusters.profiles, clusters.graph, *clusters.ends))
    rounds[-1].weights[:] *= 3  # weigh the last round more: a pair missed there stays apart
    validate(sources, graph, clusters, clusters.of_source, collect)
    met = Examples.joined(rounds)
    # Most pairs are easy negatives. Sample few of those, and weigh them up to match.
    rates = np.where(met.targets > 0, 1, 0.1 + 3 * np.concatenate(guesses).clip(max=0.3))
    if not (odds := met.weights * rates).any():
        return []
    rows = np.random.default_rng(0).choice(len(odds), count, p=odds / odds.sum())
    weights = 1 / rates[rows]
    return [Examples(met.features, met.values[rows], met.targets[rows], weights / weights.mean(), met.origins[rows])]


def _examples(pairs: Pairs, origins: np.ndarray) -> Examples:
    labels = pairs.profiles.labels
    same = labels[pairs.left].multiply(labels[pairs.right]).sum(axis=1)
    lengths = np.multiply(*pairs.both(np.sqrt(labels.power(2).sum(axis=1))))
    # Weigh a pair by the sources that a wrong decision harms: about those of its smaller side. Each round's weights
    # sum to 1, though early rounds have more pairs, since a pair that is missed early is scored again.
    left, right = pairs.both(labels.sum(axis=1).astype(np.float64))
    harm = left * right / np.maximum(left + right, 1)
    # Few labelled collections hold both articles and posts, but users' batches do, so such pairs count for more.
    harm *= 1 + ACROSS_GENRES_WEIGHT * np.abs(np.subtract(*pairs.both(pairs.profiles.share("social"))))
    features = features_of(pairs)
    values = np.array(list(features.values()), np.float32).T
    targets = np.minimum(same / np.maximum(lengths, 1), 1)
    # Training sets hold few old, undated texts on the topics of new events, but a home gathers ever more of them.
    harm *= 1 + STRANGERS_WEIGHT * may_be_strangers(features) * (1 - targets)
    origin = np.append(origins[labels.indices], -1)[labels.indptr[:-1]]  # of each profile's first label
    return Examples(list(features), values, targets, harm / max(harm.sum(), 1), np.column_stack(pairs.both(origin)))
