"""Writing batches, and driving the product as its users do."""

import json
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import eventalign
from alignment_assets.events.revisions import align_batch
from eventalign.exports import TABLES
from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import back_up
from preprocessing_assets.batches.scanning import scan

SAMPLE = Path(eventalign.__file__).with_name("sample")
SAMPLE_LABELS = Path(__file__).with_name("sample.labels.tsv")
COMMAND = str(Path(sys.executable).with_name("eventalign"))


def write_batch(folder, **records):
    """write_batch(path, news=[...], twitter=[...]). A record that is a string is written as it is."""
    for source_type, rows in records.items():
        file = folder / f"{source_type}-a" / "records.bcp"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join((r if isinstance(r, str) else json.dumps(r)) + "\n" for r in rows), encoding="utf-8")
    return folder


def take_in(home, folder):
    """Every stage's logic without Dagster's bookkeeping, which is quicker. `pipeline.ingest` runs the real job."""
    batch = batches.accept(home, folder, scan(folder).signature, uuid4().hex)
    batches.begin_attempt(home, batch)
    back_up(home, batch)
    align_batch(home, batch)
    batches.end_attempt(home, batch, "ingested")
    return batch


def export(home, table):
    return list(TABLES[table][0](home))


def events_by_id(home):
    """Each source's event, by its original id."""
    return {row["original_id"]: row["event_id"] for row in export(home, "bindings")}


def command(*args, expect=0):
    """Run the real command in EVENTALIGN_HOME."""
    done = subprocess.run([COMMAND, *map(str, args)], capture_output=True, encoding="utf-8")
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done
