"""What `train --corrections` gains, when a simulated person corrects each batch's events toward its labels.

Usage: python benchmarks/corrections.py BATCH...
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Hashable
from pathlib import Path
from random import Random
from statistics import mean

from alignment_assets.matching.scorer import load_scorer
from alignment_assets.training.corrections import (
    MIN_CORRECTIONS,
    Correction,
    Events,
    align_with_shifts,
    choose_shift,
    judgements,
)
from alignment_assets.training.labelled import b_cubed, items_of, read_labelled
from resources.settings import Settings

COUNTS = (10, 30, 100)
PEOPLE = 10  # half come upon an event by its size, and half upon any event alike


def correct(labels: dict[str, str], found: Events, count: int, person: int) -> tuple[list[Correction], Events]:
    """Look at random sources. Split off one that is a stray, or else merge in the largest other piece of its event."""
    chance, events, corrections = Random(f"{count} {person}"), {id_: found[id_] for id_ in labels}, []
    members: defaultdict[Hashable, list[str]] = defaultdict(list)
    of_label = defaultdict(list)
    for id_, label in labels.items():
        members[events[id_]].append(id_)
        of_label[label].append(id_)

    def subject(event: Hashable) -> str:
        return Counter(labels[id_] for id_ in members[event]).most_common(1)[0][0]

    for seen in chance.sample(sorted(labels), len(labels)):
        event, label = events[seen], labels[seen]
        if len(corrections) == count:
            break
        if person % 2 and chance.random() * len(members[event]) > 1:
            continue
        if label != subject(event):
            origin, target = event, ("split", len(corrections))
            moving = [id_ for id_ in members[event] if labels[id_] == label]
        else:
            pieces = Counter(events[id_] for id_ in of_label[label] if events[id_] != event).most_common(3)
            origin, target = next((piece for piece, _ in pieces if subject(piece) == label), None), event
            if origin is None:
                continue
            moving = members[origin]
        before = {id_: events[id_] for id_ in members[origin] + members[target]}
        events |= dict.fromkeys(moving, target)
        members[target] += moving
        members[origin] = [id_ for id_ in members[origin] if events[id_] == origin]
        corrections.append(list(judgements(before, events)))
    return corrections, events


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="+", type=Path)
    settings, scorer = Settings(home=Path.cwd(), timezone="UTC"), load_scorer()
    gains: dict[int, list[float]] = {count: [] for count in COUNTS}
    print(f"{'batch':16}{'F1':>6}{'best':>7}", *(f"{count:>5} corrections" for count in COUNTS))
    for batch in read_labelled(parser.parse_args().batches, [], settings):
        found = align_with_shifts(items_of(batch, settings), scorer, settings)
        f1 = {s: b_cubed([(label, found[s][id_]) for id_, label in batch.labels.items()]).f1 for s in found}
        for count in COUNTS:
            for person in range(PEOPLE):
                corrections, corrected = correct(batch.labels, found[0], count, person)
                shift = choose_shift(corrections, corrected, found).shift if len(corrections) >= MIN_CORRECTIONS else 0
                gains[count].append(f1[shift] - f1[0])
        means = (f"{mean(gains[count][-PEOPLE:]):+17.3f}" for count in COUNTS)
        print(f"{batch.name:16}{f1[0]:6.3f}{max(f1.values()):7.3f}", *means, flush=True)
    for count, values in gains.items():
        better, worse = sum(value > 0.01 for value in values), sum(value < -0.01 for value in values)
        print(
            f"{count} corrections: mean {mean(values):+.3f}, worst {min(values):+.3f}; "
            f"of {len(values)} trials, {better} gained and {worse} lost more than 0.01"
        )


if __name__ == "__main__":
    main()
