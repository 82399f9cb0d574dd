"""What every batch asset shares in Dagster: the batch's lock, retries, and previews."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import dagster as dg

from preprocessing_assets import batches
from preprocessing_assets.batches.archiving import StillChangingError
from preprocessing_assets.batches.partitions import batch_name
from resources.errors import describe
from resources.home import Home

ROUND_TAG = "eventalign/round"
RETRIES = 3
FIRST_WAIT = 1  # seconds; it doubles


def round_key(context: dg.AssetExecutionContext) -> str:
    tags = context.run.tags
    return tags.get(ROUND_TAG) or tags.get("dagster/backfill") or context.run.run_id


def _fail_batch(home: Home, batch: str, reason: str) -> None:
    batches.end_attempt(home, batch, "failed", reason)


@contextmanager
def stage(
    context: dg.AssetExecutionContext,
    home: Home,
    *,
    lock: bool = True,
    on_failure: Callable[[Home, str, str], None] = _fail_batch,
) -> Iterator[str]:
    """Yield the step's batch, locked. A transient failure is retried; any other fails the batch with its reason."""
    batch = batch_name(home, context.partition_key)
    try:
        with home.db.lock(f"batch {batch}") if lock else nullcontext():
            yield batch
    except StillChangingError:
        reason = "it changed while it was being copied"
        batches.end_attempt(home, batch, "watching", reason)
        raise dg.Failure(f"The batch is watched again: {reason}.", allow_retries=False) from None
    except Exception as error:
        reason, transient = describe(error) or (repr(error), False)
        if transient and context.retry_number < RETRIES:
            raise dg.RetryRequested(RETRIES, seconds_to_wait=FIRST_WAIT * 2**context.retry_number) from error
        on_failure(home, batch, reason)
        raise dg.Failure(reason, allow_retries=False) from error


def preview(rows: Iterable[dict[str, Any]], batch: str = "") -> dg.TableMetadataValue:
    """Rows as a table. It outlasts a purge, so give it no text of a source. An upload's would hold its file's name."""
    rows = () if batch.startswith(batches.UPLOAD) else rows
    cells = [{name: value if value is None else str(value)[:160] for name, value in row.items()} for row in rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in (cells[0] if cells else ())])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in cells], schema)
