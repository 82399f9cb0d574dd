"""How well the aligner does on data that it was not fitted on, and what `train` does.

    python benchmarks/alignment.py BATCHES shipped held-out topics few-labels many-labels

BATCHES holds labelled batches, each with a NAME.labels.tsv beside it. Fits from scratch include the demo's sample.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import mean
from unittest.mock import patch

import numpy as np

from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import Scorer, load_scorer
from alignment_assets.matching.terms import topics_of
from alignment_assets.training import fitting
from alignment_assets.training.fitting import Examples, fit
from alignment_assets.training.labelled import Labelled, evaluate_items, items_of, read_labelled
from alignment_assets.training.refitting import refit
from alignment_assets.training.train import gather_examples
from preprocessing_assets.sources.records import Source
from resources.models.text import word_model
from resources.process import collect_garbage_rarely
from resources.settings import load_settings

ROOT = Path(__file__).parent.parent
SETTINGS = load_settings()


def show(label: str, scores: Sequence[float]) -> None:
    print(f"{label:36}{''.join(f'{score:8.3f}' for score in scores)}  mean {mean(scores):.3f}", flush=True)


def scores(
    batches: Sequence[Labelled], scorer: Scorer, change: Callable[[Item], Item] = lambda item: item
) -> list[float]:
    return [evaluate_items(list(map(change, items_of(batch, SETTINGS))), scorer, SETTINGS).f1 for batch in batches]


def held_out(batches: list[Labelled], extra: list[Labelled]) -> None:
    """Each batch is scored by a fit without any pair that has one of its sources."""
    examples = gather_examples([*batches, *extra], SETTINGS)
    show("left out", [left_out(examples, number, batch) for number, batch in enumerate(batches)])


def left_out(examples: Examples, number: int, batch: Labelled) -> float:
    others = replace(examples, weights=examples.weights * (examples.origins != number).all(axis=1))
    with patch.multiple(fitting, NETWORKS=2, FINAL_STEPS=5000):  # a lighter fit than the shipped one
        return scores([batch], fit(others, None, final=True))[0]


def shipped_scorer(batches: list[Labelled], extra: list[Labelled]) -> None:
    shipped = load_scorer()
    show("shipped", scores(batches, shipped))
    show("without inheritance", scores(batches, shipped, lambda item: replace(item, parent_source_id=None)))
    show("without pictures", scores(batches, shipped, lambda item: replace(item, pictures=[])))


def topics(batches: list[Labelled], extra: list[Labelled]) -> None:
    """In batches of both languages: how often the nearest topic vector belongs to a source of the same event."""
    for batch in batches:
        items = items_of(batch, SETTINGS)
        chinese, labels = np.array([item.language == "zh" for item in items]), np.array([i.label for i in items])
        if 0.1 < chinese.mean() < 0.9:
            vectors = topics_of(items, word_model(SETTINGS.text_model))
            for name, among in (("any", ~np.eye(len(items), dtype=bool)), ("the other", chinese[:, None] != chinese)):
                right = (labels[:, None] == labels) & among
                found = right[np.arange(len(items)), np.where(among, vectors @ vectors.T, -np.inf).argmax(axis=1)]
                print(f"{batch.name}, nearest in {name} language: {found[right.any(axis=1)].mean():.3f}")


def few_labels(batches: list[Labelled], extra: list[Labelled]) -> None:
    """Each batch teaches with small and lopsided sets of labels. Shows the change in every batch's F1."""
    shipped = load_scorer()
    before = np.array(scores(batches, shipped))
    tried, changes = 0, []
    for batch in batches:
        events = events_of(batch)
        shapes = {f"up to {most} an event": [s for event in events for s in event[:most]] for most in (1, 3, 30)}
        for shape, sources in (shapes | {"one event": max(events, key=len)}).items():
            for count in sorted({min(count, len(sources)) for count in (5, 30, 100, 300)}):
                tried += 1
                if (scorer := refit([part_of(batch, sources[:count])], SETTINGS, shipped).scorer) is not shipped:
                    changes.append(scores(batches, scorer) - before)
                    show(f"{batch.name[:10]}: {count}, {shape}", changes[-1].tolist())
    print(f"{len(changes)} of {tried} sets changed the scorer. Worst change: {np.min(changes, initial=0):.3f}")


def many_labels(batches: list[Labelled], extra: list[Labelled]) -> None:
    """Half of each batch's events teach. Shows F1 on the other half, and the change in every whole batch's."""
    shipped = load_scorer()
    before = np.array(scores(batches, shipped))
    judged = []
    for batch in batches:
        events = events_of(batch)
        teacher, judge = (part_of(batch, [s for event in events[half::2] for s in event]) for half in (0, 1))
        if (scorer := refit([teacher], SETTINGS, shipped).scorer) is not shipped:
            show(f"{batch.name[:20]}: {len(teacher.labels)} labels", (scores(batches, scorer) - before).tolist())
        judged.append(scores([judge], shipped) + scores([judge], scorer))
    for label, row in zip(("before", "after"), zip(*judged, strict=True), strict=True):
        show(f"other half, {label}", row)


def events_of(batch: Labelled) -> list[list[Source]]:
    """The labelled sources by event, with the events in a random but fixed order."""
    events = defaultdict(list)
    for source in batch.sources:
        if source.source_id in batch.labels:
            events[batch.labels[source.source_id]].append(source)
    return Random(0).sample(list(events.values()), len(events))


def part_of(batch: Labelled, sources: list[Source]) -> Labelled:
    return Labelled(batch.name, sources, {source.source_id: batch.labels[source.source_id] for source in sources})


if __name__ == "__main__":
    measures = {"shipped": shipped_scorer, "held-out": held_out, "topics": topics}
    measures |= {"few-labels": few_labels, "many-labels": many_labels}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", type=Path)
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--also-fit-on", type=Path, nargs="+", default=[], help="more labelled batches, for held-out")
    args = parser.parse_args()
    collect_garbage_rarely()
    folders = [
        path.with_name(path.name.removesuffix(".labels.tsv")) for path in sorted(args.batches.glob("*.labels.tsv"))
    ]
    labelled = read_labelled(folders, [], SETTINGS)
    demo = read_labelled([ROOT / "eventalign/sample"], [ROOT / "tests/sample.labels.tsv"], SETTINGS)
    print(" " * 36 + "".join(f"{batch.name[:7]:>8}" for batch in labelled))
    for name in args.measures:
        measures[name](labelled, read_labelled(args.also_fit_on, [], SETTINGS) + demo)
