"""Sending steps to workers. dagster-celery does that, and these hooks of Celery keep the order and lose no step."""

import logging
import time
import warnings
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
from preprocessing_assets.sensor import JOB, UNFINISHED
from preprocessing_assets.steps import ROUND_TAG
from resources.home import open_database
from resources.mysql.database import Database
from resources.mysql.schema import T_Delivery, T_Revision, T_Source
from resources.settings import Settings, load_settings

RESEND_SECONDS = 15
# The steps whose order shows in the result, each with its asset.
IN_ORDER = {
    "raw_backup": "raw_backup",
    "big_wash_json": "big_wash_json",
    "t_derived": "t_derived",
    "events_and_bindings": "events",
}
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
    return (settings := load_settings()), open_database(settings), dg.DagsterInstance.get()


def _before_sending(sender: str, body: list[Any], headers: dict[str, Any], declare: list[Any], **_: Any) -> None:
    settings, db, instance = _home_side()
    run_id, step = run_and_step(body[1])
    # Batches are fingerprinted side by side, unless one of them may teach aliases to those after it.
    if step in IN_ORDER and (step != "t_derived" or settings.wikidata_contact or _wiki_pages_under_way(db)):
        while _is_behind_another(instance, run_id, step):
            time.sleep(0.5)
    headers["settings"] = settings.model_dump(mode="json", include=broker.SENT)
    headers["setting_stamps"] = broker.stamps(settings)
    _sent[headers["id"]] = Sent(sender, body[1], declare[0].name, time.monotonic() + RESEND_SECONDS)


signals.before_task_publish.connect(_before_sending)


def _wiki_pages_under_way(db: Database) -> bool:
    unaligned = sa.select(T_Revision.c.revision).where(~T_Revision.c.aligned)
    pages = sa.select(T_Source.c.number).join(T_Delivery, T_Delivery.c.source_id == T_Source.c.source_id)
    return bool(db.all(pages.where(T_Delivery.c.revision.in_(unaligned), T_Source.c.source_type == "wiki").limit(1)))


def _is_behind_another(instance: dg.DagsterInstance, run_id: str, step: str) -> bool:
    """Whether an earlier run of the same command, or of the daemon, has yet to finish this step."""
    run = instance.get_run_by_id(run_id)
    if not run or run.status != dg.DagsterRunStatus.STARTED:
        return False
    for earlier in instance.get_runs(UNFINISHED, cursor=run_id):
        assets = earlier.asset_selection
        has_step = dg.AssetKey(IN_ORDER[step]) in assets if assets else earlier.job_name == JOB
        if has_step and earlier.tags.get(ROUND_TAG) == run.tags.get(ROUND_TAG):
            finished = instance.all_logs(earlier.run_id, dg.DagsterEventType.STEP_SUCCESS)
            if step not in (entry.step_key for entry in finished):
                return True
    return False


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
