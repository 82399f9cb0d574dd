"""Sending steps to workers. dagster-celery does that, and these hooks of Celery keep the order and lose no step."""

import logging
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import dagster as dg
import sqlalchemy as sa
from celery import signals, states
from celery.backends.redis import RedisBackend
from celery.exceptions import TaskRevokedError
from dagster_celery import celery_executor
from redis import RedisError

from eventalign.orchestration import broker
from preprocessing_assets.run_order import earlier_runs, is_reading
from preprocessing_assets.sensor import JOB, UNFINISHED
from resources.home import open_database
from resources.mysql.database import Database
from resources.mysql.schema import T_Batch, T_Delivery, T_Revision, T_Source
from resources.settings import Settings, load_settings

POLL_SECONDS = 0.2
RESEND_SECONDS = 15
# The steps whose order shows in the result. Each waits until earlier runs have materialised these assets.
IN_ORDER = {
    "raw_backup": {"raw_backup"},
    "t_source": {"t_source"},  # or have begun to: they read side by side, and store in turn
    "big_wash_json": {"big_wash_json"},
    "events_and_bindings": {"events", "stories"},
}
STEP_OF_ASSET = {"events": "events_and_bindings"}  # any other step is named after its asset
# Later steps go first, so that the single writer works while other batches are still read. In Redis, 0 is the highest.
PRIORITIES = {"t_source": 9, "t_derived": 6, "topic_representations": 3}
STARTED = [dg.DagsterRunStatus.STARTED]
log = logging.getLogger(__name__)


@dataclass
class Sent:
    task: str
    arguments: dict[str, Any]
    queue: str
    due: float  # when to send it again


_sent: dict[str, Sent] = {}  # by Celery's task id


def workers_executor(settings: Settings) -> dg.ExecutorDefinition:
    broker.point_celery_at_broker(settings)
    warnings.filterwarnings("ignore", "Task name 'execute_plan'")  # dagster-celery defines its task again for each step
    return celery_executor.configured({"config_source": broker.CELERY}, name="workers")


def run_and_step(arguments: dict[str, Any]) -> tuple[str, str]:
    """From the arguments of dagster-celery's task."""
    packed = arguments["execute_step_args_packed"]
    return packed["pipeline_run_id"], packed["step_keys_to_execute"][0]


@cache
def _home_side() -> tuple[Settings, Database, dg.DagsterInstance]:
    settings, instance = load_settings(), dg.DagsterInstance.get()
    instance.optimize_for_webserver(statement_timeout=0, pool_recycle=60, max_overflow=0)  # keeps its connections open
    return settings, open_database(settings), instance


def _before_sending(
    sender: str, body: list[Any], headers: dict[str, Any], properties: dict[str, Any], declare: list[Any], **_: Any
) -> None:
    settings, db, instance = _home_side()
    run_id, step = run_and_step(body[1])
    if assets := _fingerprinting_waits_for(db, settings) if step == "t_derived" else IN_ORDER.get(step):
        _wait_for_earlier_runs(instance, db, run_id, assets)
    properties["priority"] = PRIORITIES.get(step, 0)
    headers["settings"] = settings.model_dump(mode="json", include=broker.SENT)
    headers["setting_stamps"] = broker.stamps(settings)
    _sent[headers["id"]] = Sent(sender, body[1], declare[0].name, time.monotonic() + RESEND_SECONDS)


signals.before_task_publish.connect(_before_sending)


def _fingerprinting_waits_for(db: Database, settings: Settings) -> set[str]:
    """What earlier runs must materialise first. Mostly that is nothing, and batches are fingerprinted side by side."""
    sound = sa.select(T_Batch.c.batch).where(T_Batch.c.state != "failed")  # a failed one stays unaligned
    unaligned = sa.select(T_Revision.c.revision).where(~T_Revision.c.aligned, T_Revision.c.batch.in_(sound))
    source_id = T_Delivery.c.source_id
    under_way = sa.select(source_id).where(T_Delivery.c.revision.in_(unaligned)).limit(1)
    if db.all(under_way.group_by(source_id).having(sa.func.count() > 1)):
        return {"events"}  # two runs have the same source, and each would overwrite the other's fingerprint and vector
    wiki_pages = under_way.join(T_Source, T_Source.c.source_id == source_id).where(T_Source.c.source_type == "wiki")
    # Wikidata and wiki pages teach aliases, which change the fingerprints of later batches.
    return {"t_derived"} if settings.wikidata_contact or db.all(wiki_pages) else set()


def _wait_for_earlier_runs(instance: dg.DagsterInstance, db: Database, run_id: str, assets: set[str]) -> None:
    """Wait until the earlier runs have materialised these assets or ended."""
    run = instance.get_run_by_id(run_id)
    for earlier in earlier_runs(instance, run) if run else []:
        whole_job = assets if earlier.job_name == JOB else set()
        selected = {key.to_user_string() for key in earlier.asset_selection or ()} or whole_job
        steps = {STEP_OF_ASSET.get(asset, asset) for asset in assets & selected}
        while _has_steps_left(instance, earlier.run_id, steps) and _has_status(instance, run_id, STARTED):
            if steps == {"t_source"} and is_reading(db, earlier):
                break
            time.sleep(POLL_SECONDS)


def _has_steps_left(instance: dg.DagsterInstance, run_id: str, steps: set[str]) -> bool:
    finished = {entry.step_key for entry in instance.all_logs(run_id, dg.DagsterEventType.STEP_SUCCESS)}
    return bool(steps - finished and _has_status(instance, run_id, UNFINISHED.statuses))


def _has_status(instance: dg.DagsterInstance, run_id: str, statuses: Sequence[dg.DagsterRunStatus]) -> bool:
    return bool(instance.get_runs_count(dg.RunsFilter(run_ids=[run_id], statuses=statuses)))


class ResendingBackend(RedisBackend):
    """Sends a step again for as long as no worker holds its lock. Workers drop the copies that are not needed.

    That one rule covers a killed worker, a message that died with it, and a broker that lost its memory. Celery alone
    would wait an hour for the first, and for ever for the last.
    """

    def on_task_call(self, *_: Any) -> None:
        """dagster-celery polls for results, so there is no need to subscribe to them."""

    def get_task_meta(self, task_id: str, cache: bool = True) -> dict[str, Any]:
        try:
            meta = super().get_task_meta(task_id, cache)
        except RedisError:
            meta = {"status": states.PENDING, "result": None}
        sent = _sent.get(task_id)
        if meta["status"] in states.READY_STATES or not sent or time.monotonic() < sent.due:
            return meta
        _, db, instance = _home_side()
        with db.lock(task_id, wait=False) as free:
            sent.due = time.monotonic() + RESEND_SECONDS
        run_id, step = run_and_step(sent.arguments)
        if free and (run := instance.get_run_by_id(run_id)):
            if run.status != dg.DagsterRunStatus.STARTED:
                return {"status": states.REVOKED, "result": TaskRevokedError()}
            log.warning("%s waits for the broker, or for a free `eventalign worker`.", step)
            self.app.send_task(sent.task, kwargs=sent.arguments, task_id=task_id, queue=sent.queue)
        return meta
