"""A home's Dagster instance. With MySQL, its storage is there too."""

import logging
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

import dagster as dg
import sqlalchemy as sa
import yaml

from resources.errors import UserError
from resources.files import write_atomically
from resources.home import Home
from resources.mysql.database import MYSQL_NO_TIMEOUTS
from resources.stamps import stamp

MYSQL_URL = "DAGSTER_MYSQL_URL"
EVENT_INDEX, RUNS, SCHEDULES = "history/runs/index.db", "history/runs.db", "schedules/schedules.db"  # without MySQL
# They are named, because the database may hold a user's own tables too.
DAGSTER_TABLES = (
    *("asset_check_executions", "asset_daemon_asset_evaluations", "asset_event_tags", "asset_keys", "backfill_tags"),
    *("bulk_actions", "concurrency_limits", "concurrency_slots", "daemon_heartbeats", "dynamic_partitions"),
    *("event_logs", "instance_info", "instigators", "job_ticks", "jobs", "kvs", "pending_steps", "run_tags", "runs"),
    *("secondary_indexes", "snapshots"),
)


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    """Open the instance, and point this process's environment at it so that child processes find it."""
    folder = home.settings.home / "dagster"
    config = yaml.safe_load(Path(__file__).with_name("dagster.yaml").read_bytes())
    if home.settings.broker_url:
        from eventalign.orchestration.broker import require_shared_stores

        require_shared_stores(home)
        config["concurrency"]["runs"]["max_concurrent_runs"] += home.settings.parallel_batches - 1
        config["concurrency"]["pools"]["default_limit"] = home.settings.parallel_batches  # dispatch.py keeps the order
    if home.db.kind == "mysql":  # a variable can fill in this file's values, but cannot choose the kind of storage
        if not find_spec("dagster_mysql"):
            raise UserError(
                "Dagster's storage on MySQL needs one more package. Install it with: "
                "pip install --ignore-requires-python dagster-mysql==0.29.27"
            )
        url = home.db.url.update_query_dict({"init_command": MYSQL_NO_TIMEOUTS})
        os.environ[MYSQL_URL] = url.render_as_string(hide_password=False)
        config["storage"] = {"mysql": {"mysql_url": {"env": MYSQL_URL}}}
        logging.root.addFilter(_not_a_retry)
    os.environ.update(DAGSTER_HOME=str(folder), EVENTALIGN_HOME=str(home.settings.home))
    write_atomically(folder / "dagster.yaml", [b"# Written by eventalign at each start.\n", yaml.dump(config).encode()])
    # Capturing the output of steps would take a command's terminal away from it.
    no_capture = {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}
    home.db.engine.connect().close()
    with home.db.lock("schema"), _created_whole(home, folder):
        instance = dg.DagsterInstance.local_temp(str(folder), overrides={"compute_logs": no_capture})
    with instance, ExitStack() as stack:
        if home.db.kind == "mysql":  # Dagster would connect anew for each operation
            instance.optimize_for_webserver(statement_timeout=0, pool_recycle=60, max_overflow=20)
        else:
            for file in (EVENT_INDEX, RUNS, SCHEDULES):
                stack.enter_context(_kept_open(folder / file))
        yield instance


@contextmanager
def new_run_id(home: Home, instance: dg.DagsterInstance) -> Iterator[str]:
    """The id for a run in this process. Without MySQL each run has a file for its events, which is kept open."""
    run_id = str(uuid4())
    with ExitStack() as stack:
        if home.db.kind != "mysql":
            instance.all_logs(run_id)  # which creates the file
            stack.enter_context(_kept_open((home.settings.home / "dagster" / EVENT_INDEX).with_stem(run_id)))
        yield run_id


@contextmanager
def _kept_open(database: Path) -> Iterator[None]:
    """Dagster connects anew for each operation, and SQLite syncs and deletes its log whenever its last user leaves."""
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA schema_version")
        yield


def _not_a_retry(record: logging.LogRecord) -> bool:
    """With the server away, Dagster says this dozens of times before we can say what happened."""
    return record.msg != "Retrying failed database connection"


@contextmanager
def _created_whole(home: Home, folder: Path) -> Iterator[None]:
    """Dagster makes its tables one by one, and would take the first for all. So a creation cut short is undone."""
    on_mysql = home.db.kind == "mysql"
    unfinished = folder / f".creating-{stamp(str(home.db.url)) if on_mysql else 'files'}"
    if unfinished.exists() and on_mysql:
        tables = sa.MetaData()
        tables.reflect(home.db.engine, only=lambda name, _: name in DAGSTER_TABLES)
        tables.drop_all(home.db.engine)
    elif unfinished.exists():
        for part in filter(Path.exists, (folder / "history", folder / "schedules")):
            shutil.rmtree(part)
    elif not (sa.inspect(home.db.engine).has_table("runs") if on_mysql else (folder / "history").exists()):
        unfinished.touch()
    yield
    unfinished.unlink(missing_ok=True)
