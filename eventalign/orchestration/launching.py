"""The two ways in which a command runs the ingest job: in its own process, or on workers."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from functools import partial
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TextIO
from uuid import uuid4

import dagster as dg
import psutil

from eventalign.definitions import job_named, reconstructable
from eventalign.orchestration.instance import new_run_id
from eventalign.orchestration.processes import HOME_WORKER, process_group
from preprocessing_assets.sensor import JOB
from resources.errors import UnavailableError
from resources.home import Home
from resources.process import collect_garbage_rarely

type Tags = dict[str, str]
type Wait = Callable[[], Sequence[dg.DagsterEvent]]  # returns a run's events, once it has ended
type Launch = Callable[[Tags], Wait]

POLL_SECONDS = 0.1
# The run's log is in Dagster's UI. The terminal is for progress and the outcome.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@contextmanager
def launcher(home: Home, instance: dg.DagsterInstance) -> Iterator[Launch]:
    if not home.settings.broker_url:
        job = job_named(JOB)
        yield lambda tags: partial(_run_here, home, instance, job, tags)
        return
    with process_group() as start:
        start(HOME_WORKER, stdout=DEVNULL)
        with start([sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=PIPE, bufsize=0) as forker:
            yield partial(_launch_on_workers, forker, instance)


def open_resources(home: Home) -> dict[str, object]:
    """The resources that a command has open already. Milvus Lite would take seconds to start again for each run."""
    return {
        "settings": home.settings,
        "mysql": home.db,
        "milvus": home.vectors,
        "archive": home.archive,
        "text_model": home.text_model,
        "image_model": home.image_model,
    }


def _run_here(home: Home, instance: dg.DagsterInstance, job: dg.JobDefinition, tags: Tags) -> Sequence[dg.DagsterEvent]:
    with redirect_stderr(_WithoutLogFailures(sys.stderr)), new_run_id(home, instance) as run_id:
        return job.execute_in_process(
            QUIET, instance, raise_on_error=False, run_id=run_id, tags=tags, resources=open_resources(home)
        ).all_events


def _launch_on_workers(forker: Popen[bytes], instance: dg.DagsterInstance, tags: Tags) -> Wait:
    """Returns once the run exists, since runs keep the order in which they were created."""
    assert forker.stdin and forker.stdout
    mark = {".eventalign/launch": uuid4().hex}
    with suppress(BrokenPipeError):
        forker.stdin.write(f"{json.dumps(tags | mark)}\n".encode())
    pid = forker.stdout.readline()
    while pid and _is_alive(int(pid)) and not instance.get_run_ids(dg.RunsFilter(tags=mark)):
        time.sleep(POLL_SECONDS)
    if not (found := instance.get_run_ids(dg.RunsFilter(tags=mark))):
        raise UnavailableError("Dagster could not start a run.")

    def wait() -> Sequence[dg.DagsterEvent]:
        while _is_alive(int(pid)):
            time.sleep(POLL_SECONDS)
        if (run := instance.get_run_by_id(found[0])) and not run.is_finished:  # later runs would wait for it
            instance.report_run_failed(run, "Its process was killed.")
        return [entry.dagster_event for entry in instance.all_logs(found[0]) if entry.dagster_event]

    return wait


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _fork_runs() -> None:
    """Start a process for each line of tags on stdin, and answer with its id. Forks share the seconds of imports."""
    job_named(JOB)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the system then reaps them
    for line in sys.stdin:
        if not (pid := os.fork()):
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
            with dg.DagsterInstance.get() as instance:
                dg.execute_job(reconstructable(JOB), instance, run_config=QUIET, tags=json.loads(line))
            return
        print(pid, flush=True)


class _WithoutLogFailures:
    """Dagster prints the database's raw error for each event that it cannot log. The command names the cause once."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return 0 if text.startswith("Exception while writing logger call") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


if __name__ == "__main__":
    collect_garbage_rarely()
    _fork_runs()
