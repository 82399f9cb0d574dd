"""Fit the scorer of stories, on batches whose labels are stories and batches whose labelled events stand alone."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from statistics import mode

from alignment_assets.events.unstored import find_events
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import Scorer, load_scorer
from alignment_assets.stories.grouping import STORY_SCORER, outline, without_boilerplate
from alignment_assets.training.augmentation import translated, with_lookalikes
from alignment_assets.training.fitting import fit
from alignment_assets.training.labelled import items_of, read_labelled
from alignment_assets.training.train import examples_from
from alignment_assets.training.training_sets import TrainingSet, sample_events
from resources.models.text import WordModel, word_model
from resources.process import collect_garbage_rarely
from resources.settings import load_settings

WRONG_JOIN_COST = 1.8  # against a missed one, since a stranger in a timeline misleads its reader
type Collections = dict[str, list[Item]]


def events_of(items: Sequence[Item], model: WordModel) -> list[tuple[Item, list[Item]]]:
    """The events that aligning finds: each one's outline, with the label of most of its sources, and those sources."""
    decision, events = find_events(items, model, load_scorer()), []
    for cluster, core in decision.cores.items():
        members = decision.members[cluster]
        if label := mode(item.label for item in members):
            events.append((replace(outline(core, decision.event_ids[cluster]), label=label), members))
    return sorted(events, key=lambda event: event[0].order())


def as_follow_ups(items: list[Item], rng: Random) -> list[Item]:
    """Each report as an event of its own, days to months after the incident that it tells of."""
    first = datetime(2020, 1, 1, tzinfo=UTC)
    span = 400 ** rng.random()
    starts = {label: first + timedelta(days=rng.uniform(0, span)) for label in dict.fromkeys(i.label for i in items)}
    # With no names, nobody could tell a late follow-up from another incident.
    delays = ((200 if len(item.entities) > 2 else 3) ** rng.random() - 1 for item in items)
    return [
        replace(outline(item, item.source_id), published_at=starts[item.label] + timedelta(days=delay), dates=[])
        for item, delay in zip(items, delays, strict=True)
    ]


def training_sets(stories: Collections, incidents: Collections, model: WordModel) -> Iterator[TrainingSet]:
    rng, mixed, whole = Random(0), [], []
    for name, items in (stories | incidents).items():
        events = [one for one, _ in events_of(items, model)]
        weight = 3 * min(1, len(events) / 2000) ** (0.2 if name in stories else 0.7)
        yield weight, events
        # A home recalls only a part of its events, and a young one has few.
        for size in (12, 40, 150, 800):
            start = rng.randrange(max(1, len(events) - size))
            yield weight / 12, events[start : start + size]
            yield weight / 12, sample_events(events, size, rng)
        yield weight / 6, with_lookalikes(sample_events(events, 800, rng), rng)
        mixed += sample_events(events, 300, rng)
        whole += events if name in stories else sample_events(events, 500, rng)
    # In a home, long stories lie among much else, where anything of their kind seems close to them.
    yield from [(1.5, mixed), (4, whole)]
    for items in incidents.values():
        reports = [item for item in items if item.label and item.voice == "report"]
        for size in (12, 40, 400):
            follow_ups = as_follow_ups(sample_events(reports, size, rng), rng)
            yield 0.04 + size / 3000, follow_ups
            yield 0.04 + size / 3000, with_lookalikes(follow_ups, rng)
        english = [item for item in follow_ups if item.language == "en"]
        yield 0.1, [translated(item, rng) if rng.random() < 0.4 else item for item in english]


def fit_story_scorer(stories: Collections, incidents: Collections, model: WordModel) -> Scorer:
    sets = ((weight, without_boilerplate(items)) for weight, items in training_sets(stories, incidents, model))
    examples = examples_from(sets, [*stories, *incidents], model)
    weights = examples.weights * (1 + (WRONG_JOIN_COST - 1) * (1 - examples.targets))
    return fit(replace(examples, weights=weights / weights.mean()), None, final=True)


def read_collections(pairs: list[list[Path]]) -> Collections:
    folders, tables = zip(*pairs, strict=True)
    settings = load_settings()
    return {batch.name: items_of(batch, settings) for batch in read_labelled(folders, tables, settings)}


def collections_from_options() -> tuple[Collections, Collections]:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--stories", "--incidents"):
        parser.add_argument(option, type=Path, nargs=2, action="append", required=True, metavar=("BATCH", "LABELS"))
    options = parser.parse_args()
    collect_garbage_rarely()
    return read_collections(options.stories), read_collections(options.incidents)


if __name__ == "__main__":
    fit_story_scorer(*collections_from_options(), word_model(load_settings().text_model)).save(STORY_SCORER)
