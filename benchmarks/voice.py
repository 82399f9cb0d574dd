"""How often the voice is right, on model-labelled records that the classifier was not fitted on.

Usage: python benchmarks/voice.py BATCH...
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.voice import VOICES
from alignment_assets.fingerprint.words import HAN
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.settings import Settings
from resources.source_types import SOCIAL

LABELS = Path(__file__).with_name("voice.labels.tsv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="+", type=Path)
    settings = Settings(home=Path.cwd(), timezone="UTC")
    labels = dict(line.split("\t") for line in LABELS.read_text("utf-8").splitlines()[1:])
    sources = [
        source
        for batch in parser.parse_args().batches
        for source in read_batch(batch, settings)
        if isinstance(source, Source) and source.original_id in labels
    ]
    print(f"{len(sources)} of {len(labels)} labelled records found")
    groups: defaultdict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    for source, found in zip(sources, analyse([Text.of(source, settings) for source in sources]), strict=True):
        script = "Chinese" if HAN.search(source.tweet_topic) else "other"
        for group in ("all", "posts" if source.source_type in SOCIAL else f"pages, {script}"):
            groups[group][labels[source.original_id], found.voice] += 1
    for group, pairs in sorted(groups.items()):
        voices = sum(count for (label, voice), count in pairs.items() if label == voice)
        roles = sum(count for (label, voice), count in pairs.items() if (label == "report") == (voice == "report"))
        total = pairs.total()
        print(f"\n{group}: {total} records, role right {roles / total:.1%}, voice right {voices / total:.1%}")
        for label in VOICES:
            print(f"  labelled {label:10}  found", *(f"{voice} {pairs[label, voice]:<4}" for voice in VOICES))


if __name__ == "__main__":
    main()
