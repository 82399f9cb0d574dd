"""The order of the runs that workers have under way at once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import dagster as dg

from preprocessing_assets.sensor import SENSOR_TAG, UNFINISHED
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
) -> Iterator[Callable[[], None]]:
    """Yields the function to call before storing, which waits until the earlier runs have stored what they read.

    The order of storing numbers the sources, and decides which record keeps an id that several have.
    The wait is for a lock, since a run that is not on a worker may need this one's worker.
    """

    def wait_for_turn() -> None:
        # A run that a person launched may have a batch of an earlier run, which would then wait for it in turn.
        if ROUND_TAG in run.tags or SENSOR_TAG.items() <= run.tags.items():
            for earlier in earlier_runs(instance, run):
                with db.lock(_reading_lock(earlier)):
                    pass

    with db.lock(_reading_lock(run)):
        yield wait_for_turn


def _reading_lock(run: dg.DagsterRun) -> str:
    return f"reading {run.run_id}"
