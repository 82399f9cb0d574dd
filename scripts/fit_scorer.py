"""Fit the shipped scorer on labelled batches and the demo's sample, and keep some of its pairs for refits to replay."""

import argparse
from pathlib import Path

import numpy as np

from alignment_assets.matching.scorer import SHIPPED
from alignment_assets.training.fitting import REPLAY, Examples, fit
from alignment_assets.training.labelled import read_labelled
from alignment_assets.training.train import gather_examples
from resources.process import collect_garbage_rarely
from resources.settings import load_settings

ROOT = Path(__file__).parent.parent
REPLAYED_PAIRS = 6000


def ship(examples: Examples) -> None:
    scorer = fit(examples, None, final=True)
    scorer.save(SHIPPED)
    features = dict(zip(examples.features, examples.values.T, strict=True))
    scores = scorer.predict(features).astype(np.float64)
    odds = 0.03 + 4 * scores * (1 - scores)  # mostly close calls: only there does a small change alter an event
    rows = np.random.default_rng(0).choice(len(odds), REPLAYED_PAIRS, p=odds / odds.sum())
    np.savez_compressed(REPLAY, **{name: values[rows].astype(np.float16) for name, values in features.items()})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, nargs="+", help="each batch's NAME.labels.tsv, which lies beside it")
    tables = parser.parse_args().labels
    folders = [table.with_name(table.name.removesuffix(".labels.tsv")) for table in tables]
    collect_garbage_rarely()
    settings = load_settings()
    batches = read_labelled(
        [*folders, ROOT / "eventalign/sample"], [*tables, ROOT / "tests/sample.labels.tsv"], settings
    )
    ship(gather_examples(batches, settings))
