"""Labelled data that the shipped scorer was not fitted on."""

import csv
from collections import defaultdict
from pathlib import Path

import pytest

from alignment_assets.training.labelled import read_labelled
from resources.settings import load_settings
from tests.driving import write_batch


@pytest.fixture
def unseen(tmp_path):
    """Invented, model-labelled records, written after the scorer was fitted. Never edit them to change a score."""
    records, labels = defaultdict(list), ["id\tevent"]
    with Path(__file__).with_name("unseen.tsv").open(encoding="utf-8") as file:
        for number, row in enumerate(csv.DictReader(file, delimiter="\t")):
            labels.append(f"r{number}\t{row.pop('event')}")
            records[row.pop("type")].append(row | {"id": f"r{number}"})
    (tmp_path / "unseen.labels.tsv").write_text("\n".join(labels))
    return read_labelled([write_batch(tmp_path / "unseen", **records)], [], load_settings())[0]
