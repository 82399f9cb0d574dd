"""The sensor that starts a run for each batch that is complete, and again for any whose run died."""

from uuid import uuid4

import dagster as dg

from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import batch_name, sync_partitions
from preprocessing_assets.batches.scanning import watch
from preprocessing_assets.steps import RETRIES, ROUND_TAG
from resources.home import Home
from resources.stamps import stamp

JOB = "ingest_batch"
COMMAND_TAG = "eventalign/command"
S = dg.DagsterRunStatus
UNFINISHED = dg.RunsFilter(statuses=[S.QUEUED, S.NOT_STARTED, S.STARTING, S.STARTED, S.CANCELING])


@dg.sensor(job_name=JOB, minimum_interval_seconds=5, default_status=dg.DefaultSensorStatus.RUNNING)
def batch_sensor(context: dg.SensorEvaluationContext, home: dg.ResourceParam[Home]) -> dg.SensorResult:
    """Watches the receive folder, and ingests each batch once it has stopped changing."""
    watch(home, uuid4().hex)
    busy = _busy_batches(context.instance, home)
    keys = sync_partitions(context.instance, home)
    requests = []
    for batch in [row.batch for row in batches.in_state(home, "stable", "copied") if row.batch not in busy]:
        with home.db.lock(f"command {batch}", wait=False) as free:
            row = batches.find(home, batch)
            if not free or batch not in keys or row.state not in ("stable", "copied"):
                continue
            if row.launches > RETRIES:
                batches.end_attempt(home, batch, "failed", f"Its run died {row.launches} times.")
                continue
            batches.update(home, batch, launches=row.launches + 1)
            run_key = stamp(batch, row.changed_at, row.launches)  # Dagster skips a key that it has seen
            requests.append(dg.RunRequest(run_key, partition_key=keys[batch], tags={ROUND_TAG: row.round}))
    return dg.SensorResult(requests, skip_reason=None if requests else "No batch is ready.")


def _busy_batches(instance: dg.DagsterInstance, home: Home) -> set[str]:
    """The batches that have a run. The run of a command that was killed is failed here, to free its slot."""
    busy = set()
    for run in instance.get_runs(UNFINISHED):
        batch = batch_name(home, run.tags.get("dagster/partition", ""))
        if COMMAND_TAG in run.tags:
            with home.db.lock(f"command {batch}", wait=False) as free:
                if free and (fresh := instance.get_run_by_id(run.run_id)) and not fresh.is_finished:
                    instance.report_run_failed(fresh, "The command that started this run is gone.")
        else:
            busy.add(batch)
    return busy
