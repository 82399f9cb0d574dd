"""What the assets share in Dagster: one step works through the run's batches, and each batch fails on its own."""

import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from typing import Any, TypedDict

import dagster as dg

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import StillChangingError
from preprocessing_assets.batches.partitions import BATCHES, batch_name
from resources.errors import describe
from resources.mysql.database import Database

type Metadata = dict[str, Any]

RETRIES = 3
TERMINATED = "Its run was terminated. `eventalign retry` takes it again."
ROUND_TAG = "eventalign/round"  # on the runs of a command


class AssetOptions(TypedDict):
    partitions_def: dg.PartitionsDefinition
    retry_policy: dg.RetryPolicy
    pool: str


# dagster.yaml lets one run at a time into the pool, whether the sensor, a backfill or the lineage page started it.
PER_BATCH = AssetOptions(
    partitions_def=BATCHES,
    retry_policy=dg.RetryPolicy(RETRIES, delay=1, backoff=dg.Backoff.EXPONENTIAL),
    pool="ingest",
)


# With workers, the steps that read or write the home's own folders go to a worker on this machine.
HOME_QUEUE = f"home@{socket.gethostname()}"
AT_HOME = {"dagster-celery/queue": HOME_QUEUE}


class MissingParentError(Exception):
    """An asset was asked for before the one that it reads. That fails the run, and is no fault of the batch."""


class _InterruptedError(dg.DagsterError, dg.DagsterExecutionInterruptedError):
    """A retry policy would start an interrupted step again, but it lets Dagster's own errors through."""


def require(parent: str, materialised: bool) -> None:
    if not materialised:
        raise MissingParentError(f"Its {parent} is missing or out of date. Materialise {parent} first.")


def batches_of(context: dg.AssetExecutionContext, db: Database) -> list[str]:
    return [batch_name(db, key) for key in context.partition_keys]


def for_each_batch(
    context: dg.AssetExecutionContext, db: Database, work: Callable[[str], Metadata], *, ingesting: bool = True
) -> dict[str, Metadata]:
    """Do the step's work on each batch in turn, and return each partition's metadata.

    Dagster materialises all of a step's partitions or none. So if a batch fails, the step fails once it has seen the
    others, and whoever started the run starts those again. Unless `ingesting`, no batch is locked or marked as failed.
    """
    names = {key: batch_name(db, key) for key in context.partition_keys}  # once, since Dagster queries for them
    _stop_if_told_to(context, db, names.values() if ingesting else [])
    metadata: dict[str, Metadata] = {}
    errors: dict[str, Exception] = {}
    for key, batch in names.items():
        try:
            # Commands and removals go by no pool, so a batch needs a lock as well.
            with db.lock(f"batch {batch}") if ingesting else nullcontext():
                metadata[key] = work(batch)
        except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError) as interrupt:
            raise _InterruptedError("The run was interrupted.") from interrupt
        except Exception as error:
            if _is_transient(error) and context.retry_number < RETRIES:
                raise
            errors[batch] = error
    if errors:
        if ingesting:
            _record(context, db, errors)
        reasons = "\n".join(f"{batch}: {_reason(error)}" for batch, error in errors.items())
        raise dg.Failure(reasons, allow_retries=False) from next(iter(errors.values()))
    return metadata


def materialise(
    context: dg.AssetExecutionContext, db: Database, work: Callable[[str], Metadata], *, ingesting: bool = True
) -> None:
    """`for_each_batch`, for a step with one asset."""
    add_metadata(context, for_each_batch(context, db, work, ingesting=ingesting))


def add_metadata(context: dg.AssetExecutionContext, of_keys: Mapping[str, Metadata], asset: str | None = None) -> None:
    """A lone partition is not named, since Dagster would check its key with two queries."""
    for key, metadata in of_keys.items():
        context.add_asset_metadata(metadata, asset, key if len(of_keys) > 1 else None)


def fail_batches(context: dg.AssetExecutionContext, db: Database, reasons: Mapping[str, str]) -> None:
    """Fail some of the run's batches. The run ends with them, which is not held against the others."""
    for batch, reason in reasons.items():
        batches.end_attempt(db, batch, "failed", reason)
    batches.start_afresh(db, batches_of(context, db))


def finish_batches(context: dg.AssetExecutionContext, db: Database, names: Iterable[str]) -> None:
    """Mark as ingested those that lack nothing. If a step of the run has failed, they wait for their next run."""
    if not context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_FAILURE):
        for batch in names:
            batches.finish_if_whole(db, batch)


def _record(context: dg.AssetExecutionContext, db: Database, errors: Mapping[str, Exception]) -> None:
    own = {batch: error for batch, error in errors.items() if not isinstance(error, MissingParentError)}
    changing = {batch for batch, error in own.items() if isinstance(error, StillChangingError)}
    for batch in changing:
        batches.end_attempt(db, batch, "watching", "it changed while it was being copied")
    if own or any(batches.find(db, batch).state == "removed" for batch in errors):
        fail_batches(context, db, {batch: _reason(own[batch]) for batch in own.keys() - changing})


def _stop_if_told_to(context: dg.AssetExecutionContext, db: Database, ingesting: Iterable[str]) -> None:
    """Terminate cannot signal a command's process. And an interrupt between two batches starts a retry."""
    run = context.instance.get_run_by_id(context.run.run_id)
    if run and run.status == dg.DagsterRunStatus.CANCELING:
        for batch in ingesting:
            if batches.find(db, batch).state in batches.READY:
                batches.end_attempt(db, batch, "failed", TERMINATED)
        raise _InterruptedError("The run was terminated.")
    if context.retry_number:
        *_, retry = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_UP_FOR_RETRY)
        request = retry.get_dagster_event().step_retry_data.error
        if request and request.cause and "Interrupt" in str(request.cause.cls_name):
            raise _InterruptedError("The run was interrupted.")


def _is_transient(error: Exception) -> bool:
    return bool((known := describe(error)) and known[1])


def _reason(error: Exception) -> str:
    match error:
        case StillChangingError():
            return "It changed while it was being copied, and is watched again."
        case MissingParentError():
            return str(error)
    return (describe(error) or (repr(error),))[0]


def preview(rows: Iterable[dict[str, Any]], batch: str = "") -> dg.TableMetadataValue:
    """Rows as a table. It outlasts a purge, so give it no text of a source. An upload's would hold its file's name."""
    rows = () if batch.startswith(batches.UPLOAD) else rows
    cells = [{name: value if value is None else str(value)[:160] for name, value in row.items()} for row in rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in (cells[0] if cells else ())])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in cells], schema)
