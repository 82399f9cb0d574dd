"""A Celery worker, which runs one step at a time against the shared stores."""

import os
import socket
from dataclasses import replace
from typing import Any

import click
import dagster as dg
import orjson
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.plan.state import KnownExecutionState
from dagster_celery.make_app import make_app
from redis import Redis

from eventalign.definitions import build_definitions
from eventalign.orchestration import broker
from eventalign.orchestration.instance import open_instance
from preprocessing_assets.steps import RETRIES
from resources.home import Home
from resources.settings import Settings

KEPT_SECONDS = 24 * 3600


def work(home: Home) -> None:
    """Take steps until Ctrl-C or SIGTERM, which let the present one finish."""
    app = make_app(broker.celery_arguments(home.settings))
    with open_instance(home) as instance, broker.open_redis(home.settings) as redis:

        def task(order: dict[str, Any]) -> None:
            take(home, instance, redis, broker.Order.model_validate(order))

        app.task(name=broker.TASK)(task)
        click.echo("Waiting for steps. Ctrl-C stops after the present one.")
        # No pool: a step starts processes of its own, and a worker's models are loaded once.
        alone = {"without_mingle": True, "without_gossip": True, "without_heartbeat": True}
        app.Worker(pool="solo", concurrency=1, loglevel="WARNING", quiet=True, redirect_stdouts=False, **alone).start()


def take(home: Home, instance: dg.DagsterInstance, redis: Redis, order: broker.Order) -> None:
    """Answer an order, unless another copy of it has been answered or is in hand."""
    with home.db.lock(order.key, wait=False) as free:
        if free and not redis.exists(order.key):
            starts = redis.incr(count := f"{order.key} starts")
            redis.expire(count, KEPT_SECONDS)
            redis.set(order.key, orjson.dumps(_answer(home, instance, order, starts)), ex=KEPT_SECONDS)


def _answer(home: Home, instance: dg.DagsterInstance, order: broker.Order, starts: int) -> list[str] | str:
    """The step's events, or why it was refused."""
    worker = f"The worker on {socket.gethostname()}"
    if not (run := instance.get_run_by_id(order.run_id)):
        return f"{worker} uses another database. Give each deployment a Redis database of its own."
    if differing := [name for name, own in broker.stamps(home.settings).items() if order.stamps.get(name) != own]:
        return f"{worker} has another {' and '.join(differing)}, which would change the results. Make them the same."
    if starts > RETRIES + 1:  # or it would go on to kill every worker
        return f"{starts - 1} workers died during {order.step}, perhaps for want of memory. See their logs."
    if run.status != dg.DagsterRunStatus.STARTED:
        return []  # it was cancelled, or its server stopped
    click.echo(f"{order.step} of {run.tags['dagster/partition']}")
    settings = Settings(**dict(home.settings) | {name: order.settings[name] for name in broker.SENT})
    job = InMemoryJob(build_definitions(replace(home, settings=settings)).resolve_job_def(run.job_name))
    part = job.get_subset(
        op_selection=run.resolved_op_selection,
        asset_selection=run.asset_selection,
        asset_check_selection=run.asset_check_selection,
    )
    known = dg.deserialize_value(order.known_state, KnownExecutionState)
    events = broker.execute_step(part, run, instance, order.step, known, f"worker {os.getpid()}")
    return [dg.serialize_value(event) for event in events]
