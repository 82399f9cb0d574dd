"""Which batches share a run. A run takes seconds to start, and a small batch a fraction of one to ingest."""

from collections.abc import Iterator, Mapping, Sequence

import dagster as dg

from preprocessing_assets.batches import READY
from preprocessing_assets.batches.archiving import archived_files
from preprocessing_assets.batches.partitions import BATCHES
from preprocessing_assets.batches.scanning import scan
from preprocessing_assets.batches.staging import laid_out
from resources.errors import UserError
from resources.mysql.database import Database, Row
from resources.stamps import stamp

# No batch of a shared run is bound until all of them are read, so a run is kept to a few seconds of reading.
MOST_BATCHES = 100
MOST_BYTES = 4 * 2**20
PARTITION_TAG = "dagster/partition"
BATCHES_TAG = ".eventalign/batches"  # the dot hides it in Dagster's UI


def share_runs(
    instance: dg.DagsterInstance, db: Database, rows: Sequence[Row], keys: Mapping[str, str]
) -> Iterator[list[str]]:
    """Cut rows of T_Batch, in order, into the batches of each run.

    Dagster takes several partitions only as a range, so they must be neighbours. A batch whose run has died goes alone,
    since it may have been the cause.
    """
    place = {key: index for index, key in enumerate(instance.get_dynamic_partitions(str(BATCHES.name)))}
    run: list[str] = []
    room = 0
    for row in rows:
        size = MOST_BYTES + 1 if row.launches and row.state in READY else _size(db, row)
        follows = run and place.get(keys[row.batch]) == place.get(keys[run[-1]], -2) + 1
        if not follows or size > room or len(run) == MOST_BATCHES:
            if run:
                yield run
            run, room = [], MOST_BYTES
        run.append(row.batch)
        room -= size
    if run:
        yield run


def run_tags(batches: Sequence[str], keys: Mapping[str, str]) -> dict[str, str]:
    """The tags that give a run these batches. A range cannot be read once a partition has gone, so they are listed."""
    if len(batches) == 1:
        return {PARTITION_TAG: keys[batches[0]]}
    return {
        "dagster/asset_partition_range_start": keys[batches[0]],
        "dagster/asset_partition_range_end": keys[batches[-1]],
        BATCHES_TAG: " ".join(map(short_name, batches)),
    }


def short_name(batch: str) -> str:
    return stamp(batch)[:12]


def is_in_run(run: dg.DagsterRun, batch: str, key: str) -> bool:
    return run.tags.get(PARTITION_TAG) == key or short_name(batch) in run.tags.get(BATCHES_TAG, "")


def _size(db: Database, row: Row) -> int:
    if row.accepted == row.copied:
        return sum(file.size or 0 for file in archived_files(db, row.batch))
    try:
        with laid_out(row) as folder:
            return scan(folder).size if folder else MOST_BYTES + 1
    except OSError, UserError:  # raw_backup will fail with the cause
        return MOST_BYTES + 1
