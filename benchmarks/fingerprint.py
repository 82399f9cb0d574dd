"""The fingerprint's CPU time beside bare word splitting and, given labels, how often it is right.

Usage: python benchmarks/fingerprint.py BATCH... [--labels FILE] [--errors]

A labels file is JSON Lines: {"id": original id, "names": [{"spellings": [...], "qid": ... or null}]}.
"""

import argparse
import gc
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.entities.gazetteer import Names
from alignment_assets.fingerprint.entities.spelling import key_of, spelling
from alignment_assets.fingerprint.model import Entity
from alignment_assets.fingerprint.words import words
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import Settings

EXCERPT = 200  # characters that were labelled, and are measured


def text_of(source: Source, length: int | None = None) -> Text:
    return Text(source.tweet_topic[:length], None, source.published_at, source.source_type, source.relation)


def is_found(label: dict[str, Any], entities: list[Entity], names: Names) -> bool:
    """A country or region needs its QID. Any other name needs a whole spelling, or an entry listed under one."""
    if label["qid"]:
        return any(entity.qid == label["qid"] for entity in entities)
    keys = {key_of(text) for text in label["spellings"]}
    keys |= {entry.key.partition("@")[0] for text in label["spellings"] for entry in names.get(spelling(text))}
    return any(entity.key.partition("@")[0] in keys for entity in entities)


def score(sources: list[Source], labels: dict[str, Any], names: Names, errors: bool) -> None:
    right: Counter[tuple[str, str]] = Counter()
    total: Counter[tuple[str, str]] = Counter()
    for source in sources:
        if label := labels.get(source.original_id):
            (found,) = analyse([text_of(source, EXCERPT)])
            qids = {name["qid"] for name in label["names"]}
            # The labels have QIDs only for countries and major regions, which have them as their keys.
            checks = [
                *(
                    ("QID precision", entity.name, entity.qid in qids)
                    for entity in found.entities
                    if entity.qid == entity.key
                ),
                *(
                    ("name recall", name["spellings"][0], is_found(name, found.entities, names))
                    for name in label["names"]
                ),
                *(
                    ("name precision", entity.name, any(is_found(name, [entity], names) for name in label["names"]))
                    for entity in found.entities
                ),
            ]
            for measure, subject, good in checks:
                for group in ("all", "Chinese" if found.language == "zh" else "other"):
                    right[measure, group] += good
                    total[measure, group] += 1
                if errors and not good:
                    print(f"{source.original_id}: {measure}: {subject}")
    for (measure, group), count in sorted(total.items()):
        print(f"{measure:18} {group:8} {right[measure, group] / count:6.1%}  {right[measure, group]} of {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="+", type=Path)
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--errors", action="store_true", help="list each miss")
    arguments = parser.parse_args()
    settings = Settings(home=Path.cwd(), timezone="UTC")
    sources = [item for batch in arguments.batches for item in read_batch(batch, settings) if isinstance(item, Source)]
    gc.freeze()  # the records in memory are not the fingerprint's to collect
    start = time.process_time()
    names = Names()
    loaded = time.process_time()
    analyse([text_of(source) for source in sources])
    done = time.process_time()
    for source in sources:
        words(source.tweet_topic)
    bare = time.process_time() - done
    print(f"gazetteer loaded in {loaded - start:.2f} s")
    print(
        f"{len(sources):,} sources in {done - loaded:.2f} s of CPU, {(done - loaded) / bare:.1f} times word splitting"
    )
    if arguments.labels:
        labels = map(json.loads, arguments.labels.read_text("utf-8").splitlines())
        score(sources, {label["id"]: label for label in labels}, names, arguments.errors)


if __name__ == "__main__":
    main()
