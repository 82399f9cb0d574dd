"""Fit the weights of the voice classifier. docs/fingerprint.md has the command and the credit.

A word's weights are a linear function of its multilingual embedding, plus a share of its own. So a few thousand labels
give weights to words and languages that they never show, and the product needs only the resulting table.
"""

import argparse
import csv
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special
from wordfreq import iter_wordlist

from alignment_assets.fingerprint.analysis import Text, analyse
from alignment_assets.fingerprint.model import Voice
from alignment_assets.fingerprint.voice import (
    LEAD_CHARACTERS,
    VOICES,
    WEIGHTS,
    Features,
    features,
    likeliest,
    weights_of,
)
from alignment_assets.fingerprint.words import HAN, simplified, words
from preprocessing_assets.sources.readers import read_batch
from preprocessing_assets.sources.records import Source
from resources.models.text import TextModel
from resources.settings import Settings
from resources.source_types import SourceType

DATA = Path(__file__).with_name("voice")
MODEL = TextModel("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
OTHER_LANGUAGES = ("ar", "de", "es", "fil", "fr", "id", "it", "nl", "pt", "ru")
COMMONEST = {"en": 25_000, "zh": 25_000} | dict.fromkeys(OTHER_LANGUAGES, 2_500)
# How far each kind of weight may stray from zero, as the deviation of its prior. Chosen by cross-validation.
SPREAD_OF_WORD, SPREAD_OF_EMBEDDING, SPREAD_OF_FORM = 1.4, 1.4, 0.6
INVENTED_WEIGHT = 2  # invented texts are few, and stand for all that the corpora lack
MIN_USES = 4  # a rarer feature of form gets no weight
FOLDS = 5


class Example(NamedTuple):
    features: Features
    voice: Voice
    invented: bool


def common_words() -> list[str]:
    found = set()
    for language, count in COMMONEST.items():
        for entry in islice(iter_wordlist(language), count):
            # Whole Chinese words are kept too, since in a sentence they may be cut otherwise than alone.
            found.update(words(entry), [entry, *entry] if HAN.fullmatch(entry) else [])
    return sorted(word for word in found if word.isalpha())


def embeddings(vocabulary: Sequence[str]) -> np.ndarray:
    vectors = MODEL.transformer.encode(vocabulary)
    vectors -= vectors.mean(axis=0)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def read_examples(batches: Sequence[Path], vocabulary: set[str]) -> list[Example]:
    settings = Settings(home=Path.cwd(), timezone="UTC")

    def example(text: str, source_type: SourceType, voice: Voice, *, invented: bool) -> Example:
        named = bool(analyse([Text(text, source_type=source_type)])[0].entities)
        lead = simplified(text[:LEAD_CHARACTERS]).strip()
        return Example(features(lead, words(lead), source_type, named, vocabulary), voice, invented)

    labels = {row["id"]: row["voice"] for row in _rows("labels.tsv")}
    examples = [
        example(source.tweet_topic, source.source_type, labels.pop(source.original_id), invented=False)
        for batch in batches
        for source in read_batch(batch, settings)
        if isinstance(source, Source) and source.original_id in labels
    ]
    if labels:
        raise SystemExit(f"{len(labels):,} labelled records are in none of these batches.")
    return examples + [
        example(row["text"].replace(" ¶ ", "\n"), row["source_type"], row["voice"], invented=True)
        for row in _rows("invented.tsv")
    ]


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((DATA / name).read_text("utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


def fit(examples: Sequence[Example], vocabulary: list[str], vectors: np.ndarray) -> tuple[dict[str, int], np.ndarray]:
    """Logistic regression. The result is the row of each word and feature of form, and the weights."""
    uses = Counter(name for example in examples for name in example.features.form)
    known = set(vocabulary)
    form = sorted(
        name
        for name, count in uses.items()
        if count >= MIN_USES and (not name.startswith("first:") or name.removeprefix("first:") in known)
    )
    rows = {name: row for row, name in enumerate(vocabulary + form)}
    values = _values(examples, rows)
    used = np.unique(values.indices)  # the other rows get no share of their own, so the search can leave them out
    spread = np.where(used < len(vocabulary), SPREAD_OF_WORD, SPREAD_OF_FORM)
    own = values[:, used] * spread
    shared = values[:, : len(vocabulary)] @ vectors * SPREAD_OF_EMBEDDING
    inputs = sparse.hstack([own, sparse.csr_array(shared)], format="csr")
    truth = np.array([[example.voice == voice for voice in VOICES] for example in examples])
    importance = np.array([[INVENTED_WEIGHT if example.invented else 1] for example in examples])

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(inputs @ flat.reshape(-1, len(VOICES)), axis=1)
        gradient = inputs.T @ (importance * (np.exp(logs) - truth))
        return flat @ flat / 2 - (importance * logs * truth).sum(), flat + gradient.ravel()

    start = np.zeros(inputs.shape[1] * len(VOICES))
    fitted = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-7).x.reshape(-1, len(VOICES))
    weights = np.zeros((len(rows), len(VOICES)))
    weights[: len(vocabulary)] = vectors @ fitted[len(used) :] * SPREAD_OF_EMBEDDING
    weights[used] += fitted[: len(used)] * spread[:, None]
    return rows, weights


def _values(examples: Sequence[Example], rows: dict[str, int]) -> sparse.csr_array:
    """Examples by features, counted as `likeliest` counts them."""
    cells = []
    for index, (found, _, _) in enumerate(examples):
        cells += [(len(found.words) ** -0.5, index, rows[word]) for word in found.words]
        cells += [(1, index, rows[name]) for name in found.form if name in rows]
    values, *places = zip(*cells, strict=True)
    return sparse.csr_array((values, places), (len(examples), len(rows)))


def cross_validate(examples: Sequence[Example], vocabulary: list[str], vectors: np.ndarray) -> None:
    right: dict[bool, list[bool]] = {False: [], True: []}
    for fold in range(FOLDS):
        others = [example for i, example in enumerate(examples) if i % FOLDS != fold]
        weights = weights_of(*fit(others, vocabulary, vectors))
        for example in examples[fold::FOLDS]:
            right[example.invented].append(likeliest(example.features, weights) == example.voice)
    print(f"right in cross-validation: {np.mean(right[False]):.1%} of real, {np.mean(right[True]):.1%} of invented")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batches", nargs="+", type=Path, help="the batches that hold the labelled records")
    vocabulary = common_words()
    examples = read_examples(parser.parse_args().batches, set(vocabulary))
    vectors = embeddings(vocabulary)
    cross_validate(examples, vocabulary, vectors)
    rows, weights = fit(examples, vocabulary, vectors)
    # Only differences between voices matter. Zeros and rounding keep the file small.
    rounded = (np.round((weights - weights[:, :1]) * 32) / 32).astype(np.float16, order="F")
    np.savez_compressed(WEIGHTS, names=np.frombuffer("\n".join(rows).encode(), np.uint8), weights=rounded)


if __name__ == "__main__":
    main()
