"""Learning from people's corrections. Tens of them can settle one number: how readily the scorer joins.

People correct only mistakes, so a shift that repairs some may make many more where nobody has looked. Corrections of
the opposite kind stand for those: if the scorer already joins too much at times, joining more will do so more often.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import compress
from math import ceil
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from alignment_assets.events.corrections import IN_FORCE
from alignment_assets.events.recall import recall
from alignment_assets.matching.aligner import align
from alignment_assets.matching.items import Item
from alignment_assets.matching.scorer import Scorer
from alignment_assets.training.labelled import b_cubed, labels_and_events
from resources.models.text import TextModel, word_model
from resources.mysql.database import Database, rows_in
from resources.mysql.schema import T_Correction, T_Event_Bind
from resources.settings import Settings

SHIFTS = (0, -0.5, 0.5, -1, 1, -1.5, 1.5)  # of the log odds. Of equally good ones, the first is taken
FOLDS = 4
MIN_CERTAINTY = 2.5  # standard errors by which the gain on held-back corrections must exceed zero
MIN_CORRECTIONS = 7  # fewer cannot reach that certainty, even if all are repaired
MAX_CORRECTIONS = 100  # the latest
MAX_SOURCES = 20_000  # of more, an even sample is aligned, so that large events keep their weight

type Events = Mapping[Hashable, Hashable]  # by source id. An unbound source has an event to itself


class Judgement(NamedTuple):
    """A person's word that two sets of sources are one event, or are not."""

    sources: list[str]
    others: list[str]
    same: bool


type Correction = list[Judgement]


class ChosenShift(NamedTuple):
    shift: float  # 0 if the scorer should stay as it is
    verdict: str  # what was found, for the user


def learn_from_corrections(db: Database, settings: Settings, scorer: Scorer) -> ChosenShift:
    # Earlier corrections are another scorer's mistakes. Counted again, they would push each new scorer further.
    since = datetime.fromtimestamp(settings.scorer.stat().st_mtime, UTC) if settings.scorer else None
    with db.read() as connection:
        corrections, corrected = read_corrections(connection, since)
        if len(corrections) < MIN_CORRECTIONS:
            which = f" since {settings.scorer} was written" if since else ""
            return ChosenShift(
                0,
                f"Corrections that join or part sources{which}: {len(corrections)}. That is too few to learn from, "
                f"as it takes at least {MIN_CORRECTIONS}, so the scorer is unchanged.",
            )
        items = recall(connection, None, TextModel(settings.text_model), _sources(corrections)).items
    return choose_shift(corrections, corrected, align_with_shifts(items, scorer, settings))


def read_corrections(connection: sa.Connection, since: datetime | None) -> tuple[list[Correction], Events]:
    """The latest corrections in force, and the present event of each of their sources."""
    query = IN_FORCE.where(T_Correction.c.at > since) if since else IN_FORCE
    earlier = [
        {binding["source_id"]: binding["event_id"] or binding["source_id"] for binding in row.before}
        for row in connection.execute(query.limit(MAX_CORRECTIONS))
    ]
    bindings = sa.select(*T_Event_Bind.c["source_id", "event_id"])
    rows = rows_in(connection, bindings, T_Event_Bind.c.source_id, set().union(*earlier))
    present = {source_id: event_id or source_id for source_id, event_id in rows}
    corrections, after = [], dict(present)
    share = MAX_SOURCES / max(len(present), MAX_SOURCES)
    # Go back in time. Pins keep sources in place, so a correction left them as the next one found them.
    for recorded in earlier:
        before = {source_id: event for source_id, event in recorded.items() if source_id in present}
        if correction := list(judgements(before, after, share)):
            corrections.append(correction)
        after |= before
    return corrections, present


def judgements(before: Mapping[str, Hashable], after: Mapping[str, Hashable], share: float = 1) -> Iterator[Judgement]:
    """What a person joined and parted, given the events of the sources involved. This share of each set is kept."""
    parts = defaultdict(list)
    for source_id in sorted(before):  # ids are hashes, so the lowest are a fair sample
        parts[before[source_id], after[source_id]].append(source_id)
    largest_from: dict[Hashable, list[str]] = {}
    largest_into: dict[Hashable, list[str]] = {}
    for (old, new), sources in sorted(parts.items(), key=lambda part: -len(part[1])):
        sample = sources[: ceil(len(sources) * share)]
        if largest_from.setdefault(old, sample) is not sample:
            yield Judgement(sample, largest_from[old], same=False)
        if largest_into.setdefault(new, sample) is not sample:
            yield Judgement(sample, largest_into[new], same=True)


def shifted(scorer: Scorer, shift: float) -> Scorer:
    *hidden, (weights, biases) = scorer.layers
    return replace(scorer, layers=[*hidden, (weights, biases + shift)])


def align_with_shifts(items: Sequence[Item], scorer: Scorer, settings: Settings) -> dict[float, Events]:
    """The events that each shift finds, as if nobody had corrected any."""
    free = [replace(item, event_id=None, role=None, pinned=None, label=item.source_id) for item in items]
    found: dict[float, Events] = {}
    description = None
    for shift in SHIFTS:
        alignment = align(free, word_model(settings.text_model), shifted(scorer, shift), description=description)
        found[shift], description = dict(labels_and_events(alignment)), alignment.description
    return found


def choose_shift(corrections: Sequence[Correction], corrected: Events, found: Mapping[float, Events]) -> ChosenShift:
    """The best shift, if shifts chosen without a correction do clearly better on it. Each is held back once."""
    right = {shift: np.array([_share_right(one, found[shift]) for one in corrections]) for shift in SHIFTS}
    repairs = {shift: right[shift] - right[0] for shift in SHIFTS}
    # A correction speaks against a shift that breaks it, and also if any shift the other way repairs it.
    gains = {
        shift: repairs[shift] - np.max([repairs[other] for other in SHIFTS if other * shift < 0 or not other], axis=0)
        for shift in SHIFTS
    }

    def best(rows: np.ndarray) -> float:
        # A count of repairs hides their sizes: many small ones are not worth confusing two large events.
        sources = _sources(list(compress(corrections, rows)))
        f1 = {shift: b_cubed([(corrected[id_], found[shift][id_]) for id_ in sources]).f1 for shift in SHIFTS}
        return max((shift for shift in SHIFTS if f1[shift] >= f1[0]), key=lambda shift: gains[shift][rows].sum())

    folds = np.arange(len(corrections)) % FOLDS
    held_back = np.concatenate([gains[best(folds != fold)][folds == fold] for fold in range(FOLDS)])
    tally = (
        f"Of {len(corrections)} corrections, each held back in turn, {(held_back > 0).sum()} speak for the shift "
        f"that the others chose, and {(held_back < 0).sum()} against."
    )
    if held_back.sum() > MIN_CERTAINTY * np.linalg.norm(held_back) and (shift := best(folds >= 0)):
        way = "more" if shift > 0 else "less"
        return ChosenShift(shift, f"{tally} The new scorer joins {way} readily, by {abs(shift)} in log odds.")
    return ChosenShift(0, f"{tally} That is not clearly better, so the scorer is unchanged.")


def _sources(corrections: Sequence[Correction]) -> list[str]:
    return sorted({id_ for correction in corrections for one in correction for id_ in one.sources + one.others})


def _share_right(correction: Correction, found: Events) -> float:
    def main_event(sources: list[str]) -> Hashable:
        return Counter(found[source_id] for source_id in sources).most_common(1)[0][0]

    return sum((main_event(one.sources) == main_event(one.others)) == one.same for one in correction) / len(correction)
