"""Keeping the schedules that tick every minute from piling up runs."""

import dagster as dg

from resources.mysql.database import Database

_WAITING = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.STARTING]


def is_under_way(instance: dg.DagsterInstance, db: Database, job: str, lock: str) -> bool:
    """Whether a run waits to start, or holds the job's lock. A killed run stays STARTED, so that tells nothing."""
    with db.lock(lock, wait=False) as free:
        return not free or bool(instance.get_run_ids(dg.RunsFilter(job_name=job, statuses=_WAITING)))
