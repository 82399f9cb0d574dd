"""The Dagster executor that hands steps to Celery workers, and sends a step again when its worker dies.

The loop is dagster-celery's. Its own task would tell workers this machine's paths, and wait for ever on a dead one.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import dagster as dg
import orjson
from celery import Celery
from celery.exceptions import OperationalError, TaskRevokedError
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode
from dagster_celery import core_execution_loop
from redis import Redis, RedisError

from eventalign.orchestration import broker
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import batch_name
from resources.errors import UserError
from resources.home import Home, open_home

# Any other step reads or writes the home's folders, and runs on the home's side.
ON_WORKERS = {"t_source", "t_derived", "topic_representations", "events_and_bindings", "passages"}
RESEND_SECONDS = 15
vars(core_execution_loop)["TICK_SECONDS"] = 0.1  # its whole second would be added to every step
log = logging.getLogger(__name__)


def workers_executor(home: Home | None) -> dg.ExecutorDefinition:
    return dg.ExecutorDefinition("workers", executor_creation_fn=lambda _: Workers(home))


class Workers(dg.Executor):
    def __init__(self, home: Home | None) -> None:
        self.home = home

    @property
    def retries(self) -> RetryMode:
        return RetryMode.ENABLED

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        run = plan_context.dagster_run
        with nullcontext(self.home) if self.home else open_home() as home, broker.open_redis(home.settings) as redis:
            self.home = home
            shared = {
                "settings": home.settings.model_dump(mode="json", include=broker.SENT),
                "stamps": broker.stamps(home.settings),
            }

            def submit(app: Celery, _: object, step: Any, queue: str, priority: int, known: Any) -> Done | Sent:
                if step.key not in ON_WORKERS:
                    here = plan_context.job, run, plan_context.instance, step.key, known, "the run's own process"
                    return Done([dg.serialize_value(event) for event in broker.execute_step(*here)])
                place = {"key": f"eventalign step {uuid4().hex}", "run_id": run.run_id, "step": step.key}
                order = broker.Order.model_validate(place | shared | {"known_state": dg.serialize_value(known)})
                return Sent(home, app, redis, order, batch_name(home.db, run.tags["dagster/partition"]))

            try:
                yield from core_execution_loop.core_celery_execution_loop(plan_context, execution_plan, submit)
            finally:
                batches.write_status(home.db, home.settings)  # the workers changed SQL, but cannot reach this file

    def app_args(self) -> dict[str, Any]:
        assert self.home
        return broker.celery_arguments(self.home.settings)


@dataclass
class Done:
    """A step that ran here, in the shape of a Celery result."""

    events: list[str]

    def ready(self) -> bool:
        return True

    def get(self) -> list[str]:
        return self.events

    def revoke(self) -> None:
        """It is too late."""


@dataclass
class Sent:
    """A step for the workers, in the shape of a Celery result.

    It is sent again and again while no worker holds its lock, and workers drop the copies that are not needed.
    That one rule covers a killed worker, a message that died with it, and a broker that lost its memory.
    """

    home: Home
    app: Celery
    redis: Redis
    order: broker.Order
    batch: str
    answer: Any = None  # JSON: the step's events, or a worker's reason to refuse it
    revoked: bool = False
    due: float = 0
    copies: int = 0

    def ready(self) -> bool:
        due = time.monotonic() >= self.due
        if due:
            self.due = time.monotonic() + RESEND_SECONDS
        try:
            self.answer = self.redis.get(self.order.key)
            if due and not self.answer:
                self._send_unless_taken()
        except (RedisError, OperationalError) as error:
            if due:
                log.warning("%s: %s waits for the broker. %s", self.batch, self.order.step, error)
        return self.revoked or bool(self.answer)

    def get(self) -> list[str]:
        if not self.answer:
            raise TaskRevokedError
        if isinstance(answer := orjson.loads(self.answer), str):
            batches.end_attempt(self.home.db, self.batch, "failed", answer)
            raise UserError(answer)
        return answer

    def revoke(self) -> None:
        """No worker starts a step of a run that is being cancelled."""
        self.revoked = True

    def _send_unless_taken(self) -> None:
        with self.home.db.lock(self.order.key, wait=False) as free:
            pass
        if free:
            self.app.send_task(broker.TASK, [self.order.model_dump()], ignore_result=True)
            self.copies += 1
            if self.copies == 2:
                log.warning("%s: %s waits for a free `eventalign worker`.", self.batch, self.order.step)
