"""Refitting safely: the scorer moves only as far as the labels justify, and is checked on labels held back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import nan
from random import Random
from typing import NamedTuple

from alignment_assets.matching.scorer import Scorer
from alignment_assets.training.labelled import Labelled, b_cubed, found_events, items_of
from alignment_assets.training.train import fit_scorer
from resources.settings import Settings

HOLD_BACK_EVERY = 4  # events
MATCHES_PER_EVENT = 100  # more than this only repeat what that one event shows
MATCHES_FOR_FULL_STEP = 800
MIN_MATCHES_FROM_SCRATCH = 3000
MIN_GAIN = 0.005  # in F1. Less is not worth the risk to other data


class Check(NamedTuple):
    """B-cubed F1 on the labels held back from one batch."""

    batch: str
    labels: int
    before: float
    after: float


@dataclass(frozen=True)
class Refit:
    scorer: Scorer  # the one to use
    checks: list[Check]
    verdict: str  # what was done and why, for the user


def refit(batches: Sequence[Labelled], settings: Settings, start: Scorer) -> Refit:
    """Move `start` toward the labels. If that does no better on those held back, the result is `start` itself."""
    training, held = hold_back(batches)
    matches = count_matches(training)
    step = step_for(matches)
    trial = start.interpolate(fit_scorer(training, settings, start), step) if step else start
    checks = _checks(batches, held, start, trial, settings)
    basis = f"The labels not held back give {matches:,} matches, and a full step takes {MATCHES_FOR_FULL_STEP}."
    if not step:
        return Refit(start, checks, f"{basis} That is too few to learn from, so the scorer is unchanged.")
    if (gain := _gain(checks)) < MIN_GAIN:
        result = "worse" if gain < 0 else "hardly better" if gain else "no better"
        return Refit(start, checks, f"{basis} A step of {step:.0%} did {result}, so the scorer is unchanged.")
    return Refit(trial, checks, f"{basis} A step of {step:.0%} did better, so it is kept.")


def fit_from_scratch(batches: Sequence[Labelled], settings: Settings, shipped: Scorer) -> Refit:
    """Fit on all labels, after a trial fit without some. With too few labels, refit the shipped scorer instead."""
    if (matches := count_matches(batches)) < MIN_MATCHES_FROM_SCRATCH:
        refitted = refit(batches, settings, shipped)
        needed = f"From scratch takes {MIN_MATCHES_FROM_SCRATCH:,} matches, not {matches:,}"
        return replace(refitted, verdict=f"{needed}, so this began with the shipped scorer.\n{refitted.verdict}")
    training, held = hold_back(batches)
    trial = fit_scorer(training, settings)
    # After a feature is removed, the shipped scorer cannot run until this fit replaces it.
    checks = _checks(batches, held, shipped if set(shipped.features) <= set(trial.features) else None, trial, settings)
    verdict = "The figures are those of a trial fit. The scorer was then fitted on all labels, and knows no other data."
    if _gain(checks) < 0:
        verdict += "\nThe trial did worse than the shipped scorer. Keep that one, or train without --from-scratch."
    return Refit(fit_scorer(batches, settings), checks, verdict)


def hold_back(batches: Sequence[Labelled]) -> tuple[list[Labelled], dict[str, set[str]]]:
    """The batches without the labels of some events, and those events by batch. Their sources stay, as context."""
    events = []
    for batch in batches:
        sizes = Counter(batch.labels.values())
        # In order of size, so that both parts get large and small events.
        by_size = sorted(Random(0).sample(sorted(sizes), len(sizes)), key=sizes.__getitem__)
        events += [(batch.name, event) for event in by_size]
    held: dict[str, set[str]] = {batch.name: set() for batch in batches}
    for name, event in events[::HOLD_BACK_EVERY]:
        held[name].add(event)
    training = [
        replace(batch, labels={id_: event for id_, event in batch.labels.items() if event not in held[batch.name]})
        for batch in batches
    ]
    return training, held


def count_matches(batches: Sequence[Labelled]) -> int:
    """How many labels put a source with an earlier one. Singletons add nothing, and no one event adds much."""
    return sum(
        min(size - 1, MATCHES_PER_EVENT) for batch in batches for size in Counter(batch.labels.values()).values()
    )


def step_for(matches: int) -> float:
    """The share of the way to the fit. It starts slowly, as a fit to a few hundred labels can still be far off."""
    return round(min(matches / MATCHES_FOR_FULL_STEP, 1) ** 3, 2)


def _checks(
    batches: Sequence[Labelled], held: dict[str, set[str]], before: Scorer | None, after: Scorer, settings: Settings
) -> list[Check]:
    checks = []
    for batch in batches:
        if ids := {id_ for id_, event in batch.labels.items() if event in held[batch.name]}:
            items = items_of(batch, settings)
            labels = {item.label for item in items if item.source_id in ids}
            scores = (b_cubed(found_events(items, s, settings), labels).f1 if s else nan for s in (before, after))
            checks.append(Check(batch.name, len(ids), *scores))
    return checks


def _gain(checks: Sequence[Check]) -> float:
    return sum(check.labels * (check.after - check.before) for check in checks) / sum(check.labels for check in checks)
