"""Erasing purged batches from Dagster's history, whose previews and failures name their files."""

import shutil
from collections.abc import Sequence

import dagster as dg
import sqlalchemy as sa

from eventalign.orchestration.instance import open_instance
from preprocessing_assets.batches.partitions import possible_keys, sync_partitions, unless_key_is_refused
from resources.home import Home
from resources.mysql.database import execute_in
from resources.mysql.sqlite import erase_deleted_rows

PARTITION_TAG = "dagster/partition"
# Deleting a run leaves copies of its events in these two tables, and Dagster has no call that clears them.
ASSETS = sa.table("asset_keys", *map(sa.column, ("last_run_id", "last_materialization", "cached_status_data")))
CHECKS = sa.table("asset_check_executions", sa.column("run_id"))


def forget_runs(home: Home, batches: Sequence[str]) -> None:
    """Delete the batches' runs. Each run goes last, so that a second try still finds what is left of it."""
    folder = home.settings.home / "dagster"
    index = folder / "history/runs/index.db"
    on_mysql = home.db.kind == "mysql"
    with open_instance(home) as instance:
        sync_partitions(instance, home)
        run_ids = [run_id for batch in batches for key in possible_keys(batch) for run_id in _runs(instance, key)]
        url = home.db.url if on_mysql else sa.URL.create("sqlite", database=str(index))
        with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
            cleared = ASSETS.update().values(dict.fromkeys(ASSETS.c.keys()))
            execute_in(connection, cleared, ASSETS.c.last_run_id, run_ids)
            execute_in(connection, CHECKS.delete(), CHECKS.c.run_id, run_ids)
        for run_id in run_ids:
            if (logs := folder / "storage" / run_id).exists():
                shutil.rmtree(logs)
            instance.event_log_storage.delete_events(run_id)
            if not on_mysql:
                erase_deleted_rows(index.with_stem(run_id))
            instance.delete_run(run_id)
    if not on_mysql:
        for database in (index, folder / "history/runs.db"):
            erase_deleted_rows(database)


def _runs(instance: dg.DagsterInstance, key: str) -> list[str]:
    runs: Sequence[dg.DagsterRun] = []
    with unless_key_is_refused():
        runs = instance.get_runs(dg.RunsFilter(tags={PARTITION_TAG: key}))
    return [run.run_id for run in runs if run.tags[PARTITION_TAG] == key]  # MySQL ignores letter case
