"""Erasing purged batches from Dagster's history, whose previews and failures name their files."""

import shutil
import time
from collections.abc import Collection, Iterator, Sequence

import dagster as dg
import sqlalchemy as sa

from eventalign.orchestration.instance import EVENT_INDEX, RUNS, open_instance
from preprocessing_assets.batches.partitions import possible_keys, sync_partitions, unless_key_is_refused
from preprocessing_assets.batches.sharing import BATCHES_TAG, PARTITION_TAG, short_name
from resources.home import Home
from resources.mysql.database import execute_in
from resources.mysql.sqlite import erase_deleted_rows

PATIENCE_SECONDS = 30
# Dagster has no call that clears the copies of a deleted run's events, or that deletes an event which had no run.
EVENTS = sa.table("event_logs", *map(sa.column, ("id", "run_id", "partition")))
ASSETS = sa.table("asset_keys", *map(sa.column, ("last_run_id", "last_materialization", "cached_status_data")))
CHECKS = sa.table("asset_check_executions", sa.column("run_id"))


def forget_runs(home: Home, batches: Sequence[str]) -> None:
    """Delete the runs that name the batches. Each run goes last, so that a second try finds what is left of it."""
    folder = home.settings.home / "dagster"
    index = folder / EVENT_INDEX
    on_mysql = home.db.kind == "mysql"
    keys = {key for batch in batches for key in possible_keys(batch)}
    with open_instance(home) as instance:
        live = set(sync_partitions(instance, home.db).values())
        url = home.db.url if on_mysql else sa.URL.create("sqlite", database=str(index))
        engine = sa.create_engine(url, poolclass=sa.NullPool)
        shared = sorted({*_tagged_runs(instance, batches), *_runs_with_events(engine, keys)})
        own = [run_id for key in keys for run_id in _own_runs(instance, key)]
        run_ids = sorted({*own, *shared, *_failed_jobs(instance, batches)})
        _let_end(instance, shared)
        kept = [made for run_id in shared for made in _materialisations(instance, run_id) if made.partition in live]
        with engine.begin() as connection:
            cleared = ASSETS.update().values(dict.fromkeys(ASSETS.c.keys()))
            execute_in(connection, cleared, ASSETS.c.last_run_id, run_ids)
            execute_in(connection, CHECKS.delete(), CHECKS.c.run_id, run_ids)
            runless = connection.execute(sa.select(EVENTS.c.id, EVENTS.c.partition).where(EVENTS.c.run_id == ""))
            execute_in(connection, EVENTS.delete(), EVENTS.c.id, [id_ for id_, key in runless if key in keys])
        for run_id in run_ids:
            if (logs := folder / "storage" / run_id).exists():
                shutil.rmtree(logs)
            instance.event_log_storage.delete_events(run_id)
            if not on_mysql:
                erase_deleted_rows(index.with_stem(run_id))
            instance.delete_run(run_id)
        _restore(instance, kept)
    if not on_mysql:
        for database in (index, folder / RUNS):
            erase_deleted_rows(database)


def _own_runs(instance: dg.DagsterInstance, key: str) -> list[str]:
    runs: Sequence[dg.DagsterRun] = []
    with unless_key_is_refused():
        runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: key}))
    return [run.run_id for run in runs if run.tags[PARTITION_TAG] == key]  # MySQL ignores letter case


def _runs_with_events(engine: sa.Engine, keys: Collection[str]) -> Iterator[str]:
    """A range of partitions that was launched from the UI has no tag for each."""
    for key in keys:
        query = sa.select(EVENTS.c.run_id, EVENTS.c.partition).where(EVENTS.c.partition == key).distinct()
        with unless_key_is_refused(), engine.connect() as connection:
            yield from [run_id for run_id, partition in connection.execute(query) if run_id and partition == key]


def _let_end(instance: dg.DagsterInstance, run_ids: Sequence[str]) -> None:
    """A run whose batch has gone ends at its next step. One that was killed never does, so the wait is limited."""
    if not run_ids:
        return
    started = dg.RunsFilter(run_ids, statuses=[dg.DagsterRunStatus.STARTED])
    deadline = time.monotonic() + PATIENCE_SECONDS
    while instance.get_run_ids(started) and time.monotonic() < deadline:
        time.sleep(0.2)


def _tagged_runs(instance: dg.DagsterInstance, batches: Sequence[str]) -> list[str]:
    names = set(map(short_name, batches))
    lists = [tag for _, tags in instance.get_run_tags([BATCHES_TAG]) for tag in tags if names & set(tag.split())]
    return list(instance.get_run_ids(dg.RunsFilter(tags={BATCHES_TAG: lists}))) if lists else []


def _failed_jobs(instance: dg.DagsterInstance, batches: Sequence[str]) -> Iterator[str]:
    """An audit or a backup that fails names damaged files, each under its batch's folder."""
    for job in ("audit", "backup"):
        for run_id in instance.get_run_ids(dg.RunsFilter(job_name=job, statuses=[dg.DagsterRunStatus.FAILURE])):
            failures = instance.all_logs(run_id, dg.DagsterEventType.STEP_FAILURE)
            said = "".join(str(entry.get_dagster_event().step_failure_data.error) for entry in failures)
            if any(f"{batch}/" in said for batch in batches):
                yield run_id


def _materialisations(instance: dg.DagsterInstance, run_id: str) -> list[dg.AssetMaterialization]:
    entries = instance.all_logs(run_id, dg.DagsterEventType.ASSET_MATERIALIZATION)
    return [entry.asset_materialization for entry in entries if entry.asset_materialization]


def _restore(instance: dg.DagsterInstance, kept: Sequence[dg.AssetMaterialization]) -> None:
    """The batches that shared a deleted run would show as missing. Previews name files, so they are left out."""
    present = {asset: instance.get_materialized_partitions(asset) for asset in {made.asset_key for made in kept}}
    for made in kept:
        if made.partition and made.partition not in present[made.asset_key]:
            instance.report_runless_asset_event(dg.AssetMaterialization(made.asset_key, partition=made.partition))
            present[made.asset_key].add(made.partition)
