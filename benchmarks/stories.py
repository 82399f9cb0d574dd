"""Stories on labels that the scorer was not fitted on. It takes the options of scripts/fit_story_scorer.py.

The labelled stories of every collection are dealt into two halves. One teaches, and the other is grouped and scored.
"""

import sys
import zlib
from pathlib import Path

from alignment_assets.stories.grouping import group
from alignment_assets.training.labelled import b_cubed
from resources.models.text import word_model
from resources.settings import load_settings

sys.path.append(str(Path(__file__).parent.parent / "scripts"))
from fit_story_scorer import Collections, collections_from_options, events_of, fit_story_scorer


def half(collections: Collections, number: int) -> Collections:
    return {
        name: [item for item in items if item.label and zlib.crc32(item.label.encode()) % 2 == number]
        for name, items in collections.items()
    }


if __name__ == "__main__":
    stories, incidents = collections_from_options()
    model = word_model(load_settings().text_model)
    scorer = fit_story_scorer(half(stories, 0), half(incidents, 0), model)
    for name, items in half(stories | incidents, 1).items():
        events = events_of(items, model)
        found = group([outline for outline, _ in events], set(), model, scorer).tolist()
        for level, numbers in (("events", range(len(events))), ("stories", found)):
            pairs = [(item.label, n) for (_, members), n in zip(events, numbers, strict=True) for item in members]
            print(f"{name:14}{level:9}", *(f"{value:.3f}" for value in b_cubed(pairs)), flush=True)
