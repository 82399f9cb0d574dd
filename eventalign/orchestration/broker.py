"""What the home's side and the workers agree on: the broker, and the settings that change results."""

import os
from importlib.metadata import version
from importlib.util import find_spec

from alignment_assets.matching.scorer import SHIPPED
from resources.errors import UnavailableError, UserError
from resources.home import Home
from resources.settings import Settings
from resources.stamps import stamp

try:
    import redis
except ModuleNotFoundError:
    raise UserError("EVENTALIGN_BROKER_URL needs the package's celery extra.") from None

CELERY = {
    "accept_content": ["json"],  # never a pickle, which could run any code
    "task_acks_late": True,  # so that a busy worker reserves no second step
    "worker_prefetch_multiplier": 1,
    "worker_enable_remote_control": False,
    "broker_connection_max_retries": None,
    "broker_transport_options": {},  # dagster-celery's would give up on a broker that is away
    "task_publish_retry_policy": {"max_retries": None, "interval_max": 2},
}
# These are plain data, and a worker takes them from the message.
SENT = {"timezone", "timezones", "fields", "parse_seconds"}
# These name what a worker loads or calls, which no message may choose. They must be equal already.
COMPARED = (
    *("text_model", "image_model", "image_query_model"),
    *("caption_url", "caption_model", "wikidata_contact", "wikidata_url"),
)


def broker_url(settings: Settings) -> str:
    return settings.broker_url.get_secret_value() if settings.broker_url else ""


def point_celery_at_broker(settings: Settings) -> None:
    """Celery reads these variables. In Dagster's configuration, the password would show in its UI."""
    os.environ["CELERY_BROKER_URL"] = url = broker_url(settings)
    os.environ["CELERY_RESULT_BACKEND"] = f"{__package__}.dispatch:ResendingBackend+{url}"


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
        with redis.Redis.from_url(broker_url(settings), socket_timeout=10, socket_connect_timeout=10) as client:
            client.ping()
    except ValueError:  # its message may quote the password
        raise UserError("A broker's URL looks like redis://:password@host:6379/0.") from None
    except redis.RedisError as error:
        raise UnavailableError(f"The broker failed: {error}") from None


def stamps(settings: Settings) -> dict[str, str]:
    """Digests of what changes results, and cannot be sent."""
    values = {name: getattr(settings, name) for name in COMPARED}
    values |= {"scorer": (settings.scorer or SHIPPED).read_bytes().hex(), "version": version("eventalign")}
    values["PDF parser"] = bool(find_spec("mineru"))
    return {name: stamp(value) for name, value in values.items()}
