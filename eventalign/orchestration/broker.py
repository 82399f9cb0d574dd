"""What the home's side and the workers agree on: the broker, the message for a step, and how a step is run."""

import socket
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import dagster as dg
from dagster._core.definitions.job_base import IJob
from dagster._core.events import EngineEventData
from dagster._core.execution.api import create_execution_plan, execute_plan_iterator
from dagster._core.execution.plan.state import KnownExecutionState
from dagster._core.execution.retries import RetryMode
from pydantic import BaseModel

from alignment_assets.matching.scorer import SHIPPED
from eventalign.orchestration.runs import QUIET
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.settings import Settings
from resources.stamps import stamp

try:
    import redis
    from dagster_celery.core_execution_loop import DELEGATE_MARKER
    from dagster_celery.executor import CeleryExecutor
except ModuleNotFoundError:
    raise UserError("EVENTALIGN_BROKER_URL needs the package's celery extra.") from None

TASK = "eventalign.step"
CELERY = {
    "accept_content": ["json"],
    "task_ignore_result": True,  # a worker stores its answer itself, while it still holds the step's lock
    "task_acks_late": True,  # so that a busy worker reserves no second step
    "worker_enable_remote_control": False,
    "broker_connection_max_retries": None,
}
# These are plain data, and a worker takes them from the message.
SENT = {"timezone", "timezones", "fields", "parse_seconds"}
# These name what a worker loads or calls, which no message may choose. They must be equal already.
COMPARED = (
    "text_model",
    "image_model",
    "image_query_model",
    "caption_url",
    "caption_model",
    "wikidata_contact",
    "wikidata_url",
)


class Order(BaseModel):
    """One try of one step. It has no path, address or password: a worker finds the run in its own MySQL."""

    key: str  # of the lock that its worker holds in MySQL, and of its answer in Redis
    run_id: str
    step: str
    known_state: str
    settings: dict[str, Any]
    stamps: dict[str, str]


def require_shared_stores(home: Home) -> None:
    settings = home.settings
    shared = {
        "EVENTALIGN_BROKER_URL to Redis": broker_url(settings).startswith(("redis://", "rediss://")),
        "EVENTALIGN_DATABASE_URL to MySQL": home.db.kind == "mysql",
        "EVENTALIGN_MILVUS_URI to a Milvus server": "://" in (settings.milvus_uri or ""),
        "EVENTALIGN_ARCHIVE_URL to an S3 bucket": not home.archive.local,
    }
    if lacking := [advice for advice, holds in shared.items() if not holds]:
        raise UserError(f"Workers share no folder, so to use them set {' and '.join(lacking)}.")
    try:
        with open_redis(settings) as client:
            client.ping()
    except ValueError:  # its message may quote the password
        raise UserError("A broker's URL looks like redis://:password@host:6379/0.") from None
    except redis.RedisError as error:
        raise UnavailableError(f"The broker failed: {error}") from None


def broker_url(settings: Settings) -> str:
    return settings.broker_url.get_secret_value() if settings.broker_url else ""


def open_redis(settings: Settings) -> redis.Redis:
    return redis.Redis.from_url(broker_url(settings), socket_timeout=10, socket_connect_timeout=10)


def celery_arguments(settings: Settings) -> dict[str, Any]:
    executor = CeleryExecutor(RetryMode.ENABLED, broker_url(settings), "disabled", config_source=CELERY)
    return executor.app_args() | {"set_as_current": False}


def stamps(settings: Settings) -> dict[str, str]:
    """Digests of what changes results, and cannot be sent."""
    values = {name: getattr(settings, name) for name in COMPARED}
    values |= {"scorer": (settings.scorer or SHIPPED).read_bytes().hex(), "version": version("eventalign")}
    values["PDF parser"] = bool(find_spec("mineru"))
    return {name: stamp(value) for name, value in values.items()}


def execute_step(
    job: IJob, run: dg.DagsterRun, instance: dg.DagsterInstance, step: str, known: KnownExecutionState, where: str
) -> Iterator[dg.DagsterEvent]:
    """Run a step in this process. A retry that it asks for is left to the executor."""
    config = {**run.run_config, **QUIET}
    plan = create_execution_plan(job, config, step_keys_to_execute=[step], known_state=known)
    place = EngineEventData(marker_end=DELEGATE_MARKER)
    yield instance.report_engine_event(f"Running in {where} on {socket.gethostname()}.", run, place, step_key=step)
    yield from execute_plan_iterator(plan, job, run, instance, RetryMode.DEFERRED, config)
