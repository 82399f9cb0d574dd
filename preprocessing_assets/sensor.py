"""The sensor that starts runs for the batches that are complete, and again for any whose run died."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import islice
from uuid import uuid4

import dagster as dg

from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import watch
from preprocessing_assets.batches.sharing import is_in_run, run_tags, share_runs
from preprocessing_assets.steps import RETRIES, ROUND_TAG, TERMINATED
from resources.home import open_database
from resources.mysql.database import Database, Row
from resources.settings import Settings, load_settings

JOB = "ingest_batch"
Status = dg.DagsterRunStatus
UNFINISHED = dg.RunsFilter(
    statuses=[Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]
)
SENSOR_TAG = {"dagster/sensor_name": "batch_sensor"}
RECHECK_SECONDS = 300  # look this often anyway: a command that is killed before its first write leaves a run open


@contextmanager
def tick_stores() -> Iterator[tuple[Database, Settings]]:
    """The database and settings for a tick, which mostly has nothing to do.

    They are not asked for as resources: Dagster would then open its instance, which costs twice as much as the rest.
    """
    settings = load_settings()
    with closing(_database(settings.home, settings.database_url)) as db:
        yield db, settings


@lru_cache(maxsize=1)
def _database(*_location: object) -> Database:
    """Kept between ticks for its compiled statements. Its connections are not, since a restore replaces the file."""
    return open_database(load_settings())


# The daemon looks every 5 s. With an interval of 5, it would skip each look that came a moment early.
@dg.sensor(job_name=JOB, minimum_interval_seconds=4, default_status=dg.DefaultSensorStatus.RUNNING)
def batch_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Watches the receive folder, and ingests each batch once it has stopped changing."""
    with tick_stores() as (db, settings):
        watch(db, settings, uuid4().hex)
        # The cursor keeps the count of writes at the last idle tick. A batch only becomes ready through a write, so
        # until the next one there is nothing to ask Dagster.
        state = f"{db.count_writes()} {int(time.time()) // RECHECK_SECONDS}"
        if context.cursor != state:
            instance = context.instance
            keys = sync_partitions(instance, db)
            running = [run for run in instance.get_runs(UNFINISHED) if not _fail_if_abandoned(instance, db, run)]
            if running or batches.ready(db):
                return _request_runs(instance, db, settings, running, keys)
    context.update_cursor(state)
    return dg.SensorResult(skip_reason="No batch is ready.")


def _request_runs(
    instance: dg.DagsterInstance,
    db: Database,
    settings: Settings,
    running: Sequence[dg.DagsterRun],
    keys: Mapping[str, str],
) -> dg.SensorResult:
    own = [run for run in running if SENSOR_TAG.items() <= run.tags.items()]
    room = (settings.parallel_batches if settings.broker_url else 1) - len(own)
    if room <= 0:
        # Waiting keeps the order if that run fails, and lets all that arrives meanwhile share the next one.
        return dg.SensorResult(skip_reason="The batches that are ready wait for the run before them.")
    ready = [
        row
        for row in batches.ready(db)
        if row.batch in keys
        and not any(is_in_run(run, row.batch, keys[row.batch]) for run in running if run.job_name == JOB)
        and not is_command_alive(db, row.round)
    ]
    given_up = _reasons_to_give_up(instance, ready, keys)
    for batch, reason in given_up.items():
        batches.end_attempt(db, batch, "failed", reason)
    runs = list(islice(share_runs(instance, db, [row for row in ready if row.batch not in given_up], keys), room))
    batches.count_launches(db, [batch for run in runs for batch in run])
    requests = [dg.RunRequest(tags=run_tags(run, keys)) for run in runs]
    return dg.SensorResult(requests, skip_reason=None if requests else "No batch is ready.")


def end_stopped_runs(instance: dg.DagsterInstance, db: Database) -> list[str]:
    """Close the runs whose server has stopped, so that the sensor starts them again. Returns their batches."""
    keys = sync_partitions(instance, db)
    stopped = []
    for run in instance.get_runs(UNFINISHED):
        if run.status == Status.CANCELING:
            instance.report_run_canceled(run)
        elif run.status != Status.QUEUED and not _is_of_command(run):
            instance.report_run_failed(run, "The server stopped during this run.")
            stopped += [batch for batch, key in keys.items() if is_in_run(run, batch, key)]
    return stopped


def command_lock(round_key: str) -> str:
    """The lock that a command holds for as long as it works on its round."""
    return f"command {round_key}"


def _is_of_command(run: dg.DagsterRun) -> bool:
    """A run that is executed again from Dagster's UI has only inherited the tag."""
    return ROUND_TAG in run.tags and not run.parent_run_id


def is_command_alive(db: Database, round_key: str) -> bool:
    with db.lock(command_lock(round_key), wait=False) as free:
        return not free


def _fail_if_abandoned(instance: dg.DagsterInstance, db: Database, run: dg.DagsterRun) -> bool:
    """The run of a command that was killed would keep its place in the pool for ever."""
    if not _is_of_command(run) or is_command_alive(db, run.tags[ROUND_TAG]):
        return False
    if (fresh := instance.get_run_by_id(run.run_id)) and not fresh.is_finished:
        instance.report_run_failed(fresh, "The command that started this run is gone.")
    return True


def _reasons_to_give_up(instance: dg.DagsterInstance, ready: Sequence[Row], keys: Mapping[str, str]) -> dict[str, str]:
    """For the batches that had a run before: it was terminated, or too many have died."""
    launched = [row for row in ready if row.launches]
    newest_first = instance.get_runs(dg.RunsFilter(tags=SENSOR_TAG), limit=len(launched) + 100) if launched else []
    reasons = {}
    for row in launched:
        last = next((run for run in newest_first if is_in_run(run, row.batch, keys[row.batch])), None)
        if last and last.status == Status.CANCELED:
            reasons[row.batch] = TERMINATED
        elif row.launches > RETRIES:
            reasons[row.batch] = f"Its run died {row.launches} times."
    return reasons
