"""How many of the places and names that events show are right.

Usage: python benchmarks/entities.py BATCH... (--draw COUNT | --labels FILE)

The events are those of BATCH.labels.tsv. --draw prints a random sample of what they show, each with its context.
A labels file has a line for each of those: the batch, the event, the entity's key and "right" or "wrong", with tabs.
"""

import argparse
import random
import zlib
from collections import defaultdict
from pathlib import Path

from alignment_assets.entities.context import in_context
from alignment_assets.entities.shown import shown
from alignment_assets.events.recall import SAMPLE_SIZE
from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.entities.gazetteer import entry_of
from alignment_assets.matching.items import Item
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import Settings


def held_out_events(batch: Path) -> dict[str, list[Item]]:
    """Half of the batch's events, which leaves the others for developing the rules."""
    settings = Settings(home=Path.cwd(), timezone="UTC")
    lines = batch.with_name(f"{batch.name}.labels.tsv").read_text("utf-8").splitlines()
    labels = dict(line.split("\t")[:2] for line in lines)
    events: dict[str, list[Item]] = defaultdict(list)
    for source in read_batch(batch, settings):
        if isinstance(source, Source) and zlib.crc32((event := labels[source.original_id]).encode()) % 2:
            events[event].append(item_of(source, settings))
    return {event: in_context(items[:SAMPLE_SIZE]) for event, items in sorted(events.items())}


def item_of(source: Source, settings: Settings) -> Item:
    (found,) = analyse([Text.of(source, settings)])
    start = source.source_id, source.source_type, None, None, None
    headline = (source.title or source.tweet_topic)[:300]
    return Item(*start, [], headline, found.language, found.voice, [], found.entities, [], found.words)


def context(key: str, items: list[Item]) -> str:
    item, entity = next((item, entity) for item in items for entity in item.entities if entity.key == key)
    chinese = entry.name_zh if (entry := entry_of(key.partition("@")[0])) else ""
    words = (*entity.written[:1], key.partition("@")[0].replace("_", " "), key.rpartition("_")[2], chinese)
    start = next((item.words.find(word) for word in words if word and word in item.words), 0)
    return f"{item.headline[:30]!r} {item.words[max(start - 30, 0) : start + 45]!r}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="+", type=Path)
    parser.add_argument("--draw", type=int, default=0, help="how many to draw from each batch")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--labels", type=Path)
    arguments = parser.parse_args()
    still_shown = set()
    for batch in arguments.batches:
        events = held_out_events(batch)
        found = [(event, entity) for event, items in events.items() for part in shown(items) for entity in part]
        still_shown |= {(batch.name, event, entity["key"]) for event, entity in found}
        for event, entity in random.Random(arguments.seed).sample(found, min(arguments.draw, len(found))):
            print(batch.name, event, entity["key"], entity["name"], context(entity["key"], events[event]), sep="\t")
    if arguments.labels:
        rows = [line.split("\t") for line in arguments.labels.read_text("utf-8").splitlines()]
        verdicts = [verdict == "right" for *shown_as, verdict in rows if tuple(shown_as) in still_shown]
        print(f"{sum(verdicts)} right of the {len(verdicts)} labelled that are shown, of {len(rows)} labelled")


if __name__ == "__main__":
    main()
