"""The order of the runs that workers have under way at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from preprocessing_assets.batches.partitions import possible_keys
from preprocessing_assets.batches.sharing import is_in_run
from preprocessing_assets.sensor import UNFINISHED
from preprocessing_assets.steps import ROUND_TAG
from resources.mysql.database import Database


def earlier_runs(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[dg.DagsterRun]:
    """The unfinished runs that the same command, or the daemon, started before this one."""
    before = instance.get_runs(UNFINISHED, cursor=run.run_id)
    return [earlier for earlier in before if earlier.tags.get(ROUND_TAG) == run.tags.get(ROUND_TAG)]


def is_reading(db: Database, run: dg.DagsterRun) -> bool:
    with db.lock(_reading_lock(run), wait=False) as free:
        return not free


@contextmanager
def reading_side_by_side(
    instance: dg.DagsterInstance, db: Database, run: dg.DagsterRun
) -> Iterator[Callable[[str], None]]:
    """Yields the function to call before storing a batch, which waits until earlier runs have stored what they read.

    The order of storing numbers the sources, and decides which record keeps an id that several have.
    Only runs that are on a worker now are waited for: any other might need this run's worker.
    """

    def is_wanted_elsewhere(batch: str) -> bool:
        others = (other for other in instance.get_runs(UNFINISHED) if other.run_id != run.run_id)
        keys = possible_keys(batch)
        return any(any(is_in_run(other, batch, key) for key in keys) and is_reading(db, other) for other in others)

    def wait_for_turn(batch: str) -> None:
        for earlier in earlier_runs(instance, run):
            # We hold the batch's lock. If another run needs it, as one of a second command may, waiting could deadlock.
            # Runs start and end while we wait, so this is asked anew before each wait.
            if is_reading(db, earlier) and not is_wanted_elsewhere(batch):
                with db.lock(_reading_lock(earlier)):
                    pass

    with db.lock(_reading_lock(run)):
        yield wait_for_turn


def _reading_lock(run: dg.DagsterRun) -> str:
    return f"reading {run.run_id}"
