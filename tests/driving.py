"""Writing batches, and driving the product as its users do."""

import atexit
import json
import subprocess
import sys
from functools import cache
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import dagster as dg

import eventalign
from eventalign.definitions import build_definitions, job_named
from eventalign.exports import TABLES
from eventalign.orchestration.launching import QUIET, open_resources
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.sensor import JOB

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


@cache
def ingest_job():
    """Its executor plays no part in `execute_in_process`."""
    return job_named(JOB)


@cache
def _instance():
    """One for all runs, since making it takes a quarter as long as a small run."""
    instance = dg.DagsterInstance.ephemeral()
    atexit.register(instance.dispose)
    return instance


def take_in(home, folder):
    """Run the real assets, with no history kept in Dagster, which is quicker. A step's own error is raised."""
    batch = batches.accept(home.db, folder, scan(folder).signature, uuid4().hex)
    materialise(home, batch)
    return batch


def materialise(home, batch, *assets):
    """Run these assets, or else the ingest job's, on a batch."""
    resources = open_resources(home)
    instance = _instance()
    for run_id in instance.get_run_ids():  # the job's snapshot stays, since storing it again is slow
        instance.run_storage.delete_run(run_id)
    instance.event_log_storage.wipe()
    options = {"run_config": QUIET, "instance": instance, "partition_key": sync_partitions(instance, home.db)[batch]}
    # Dagster looks the partition up some eighty times in a run.
    with patch.object(instance, "has_dynamic_partition", cache(instance.has_dynamic_partition)):
        try:
            if assets:
                return dg.materialize(build_definitions().assets, selection=assets, resources=resources, **options)
            return ingest_job().execute_in_process(resources=resources, **options)
        except dg.Failure as failure:
            raise failure.__cause__ or failure from None


def retry_at_once(set_attribute=setattr):
    set_attribute(dg.RetryPolicy, "calculate_delay", lambda *_: 0)


def export(home, table):
    return list(TABLES[table][0](home.db))


def events_by_id(home):
    """Each source's event, by its original id."""
    return {row["original_id"]: row["event_id"] for row in export(home, "bindings")}


def command(*args, expect=0):
    """Run the real command in EVENTALIGN_HOME."""
    done = subprocess.run([COMMAND, *map(str, args)], capture_output=True, encoding="utf-8")
    assert done.returncode == expect, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def only(outcomes):
    (outcome,) = outcomes
    return outcome
