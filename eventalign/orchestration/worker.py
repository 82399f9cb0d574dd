"""A Celery worker, which runs dagster-celery's task: one step at a time, against the shared stores."""

import json
import socket
from typing import Any

import click
import dagster as dg
from celery import Task, states
from celery.exceptions import Ignore
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from eventalign.definitions import reconstructable
from eventalign.orchestration import broker
from eventalign.orchestration.dispatch import run_and_step
from eventalign.orchestration.instance import open_instance
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.sharing import is_in_run
from preprocessing_assets.steps import RETRIES
from resources.configurable import SENT_SETTINGS
from resources.errors import UserError
from resources.home import Home


def work(home: Home, queue: str) -> None:
    """Take steps until Ctrl-C or SIGTERM, which let the present one finish."""
    broker.point_celery_at_broker(home.settings)
    app = make_app({"config_source": broker.CELERY})
    with open_instance(home) as instance:
        create_task(app, base=GuardedStep, home=home, instance=instance)
        click.echo("Waiting for steps. Ctrl-C stops after the present one.")
        # No pool: a step starts processes of its own, and a worker's models are loaded once.
        alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        app.Worker(pool="solo", queues=[queue], loglevel="WARNING", quiet=True, redirect_stdouts=False, **alone).start()


class GuardedStep(Task):
    """Runs a step once, with this worker's own code, and only if its settings would give the same result."""

    home: Home
    instance: dg.DagsterInstance

    def __call__(self, **arguments: Any) -> list[str]:
        task_id = self.request.id
        with self.home.db.lock(task_id, wait=False) as free:
            if not free or self.AsyncResult(task_id).ready():
                raise Ignore  # another copy is in hand, or has been answered
            events = self._run(arguments)
            self.backend.store_result(task_id, events, states.SUCCESS)  # while no other copy can start
            return events

    def _run(self, arguments: dict[str, Any]) -> list[str]:
        run_id, step = run_and_step(arguments)
        if not (run := self.instance.get_run_by_id(run_id)):
            raise UserError(f"The worker on {socket.gethostname()} uses another database, but the same Redis database.")
        if run.status != dg.DagsterRunStatus.STARTED:
            return []  # it was terminated, or its server stopped
        names = [
            name for name, key in sync_partitions(self.instance, self.home.db).items() if is_in_run(run, name, key)
        ]
        if reason := self._reason_to_refuse(step):
            for batch in names:
                batches.end_attempt(self.home.db, batch, "failed", reason)
            raise UserError(reason)
        click.echo(f"{step} of {', '.join(names)}")
        SENT_SETTINGS.update({name: self.request.settings[name] for name in broker.SENT})
        # A message names the code to load and the storage to open. Whoever can write to Redis must not choose those.
        job = reconstructable(run.job_name)
        part = job.get_subset(asset_selection=run.asset_selection, asset_check_selection=run.asset_check_selection)
        own = {"instance_ref": json.loads(dg.serialize_value(self.instance.get_ref()))}
        return self.run(arguments["execute_step_args_packed"] | own, part.to_dict())

    def _reason_to_refuse(self, step: str) -> str | None:
        theirs = self.request.setting_stamps
        if differing := [name for name, own in broker.stamps(self.home.settings).items() if theirs.get(name) != own]:
            return (
                f"The worker on {socket.gethostname()} has another {' and '.join(differing)}, "
                "which would change the results. Make them the same."
            )
        starts = self.backend.client.incr(counter := f"{self.request.id} starts")
        self.backend.client.expire(counter, self.backend.expires)
        if starts > RETRIES + 1:  # or it would go on to kill every worker
            return f"{starts - 1} workers died during {step}, perhaps for want of memory. See their logs."
        return None
