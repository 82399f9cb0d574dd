"""Running the Dagster job from a command, in this process or on workers."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stderr
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TextIO
from uuid import uuid4

import dagster as dg

from alignment_assets.assets import REALIGN_TAG
from eventalign.definitions import build_definitions
from eventalign.orchestration.instance import open_instance
from preprocessing_assets import batches
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import scan, watch
from preprocessing_assets.sensor import COMMAND_TAG, JOB
from preprocessing_assets.steps import ROUND_TAG
from preprocessing_assets.wash.rounds import end_round, resume_round
from resources.errors import UserError, database_failure
from resources.home import Home
from resources.mysql.database import Row
from resources.stamps import stamp

# The run's log is in Dagster's UI. The terminal is for progress and the outcome.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Outcome:
    batch: str
    failure: str | None
    revisions: list[int]  # those that this run added or finished


@dataclass(frozen=True)
class Round:
    """The batches that one command was given."""

    home: Home
    instance: dg.DagsterInstance
    job: dg.JobDefinition
    key: str

    def each[Item](self, action: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
        """Outcomes in the order given. With workers, several batches are under way at once."""
        if not self.home.settings.broker_url:
            return map(action, items)
        from eventalign.orchestration.overlap import overlapped

        return overlapped(action, items, self.home.settings.parallel_batches)

    def ingest(self, folder: Path) -> Outcome:
        """Take a folder as a finished batch."""
        batch = batches.name_of(self.home, folder)
        with self.home.db.lock(f"command {batch}"):
            found = scan(folder)
            if found.unfinished:
                return Outcome(batch, f"{found.waiting_for}, so the batch was not read.", [])
            batches.accept(self.home, folder, found.signature, self.key)
            return self._run(batch)

    def retry(self, batch: str) -> Outcome:
        with self.home.db.lock(f"command {batch}"):
            batches.request_retry(self.home, batch, self.key)
            return self._run(batch)

    def backfill(self, batch: str, *, realign: bool = False) -> Outcome:
        with self.home.db.lock(f"command {batch}"):
            row = batches.find(self.home, batch)
            if row.state == "removed" or not row.accepted:
                raise UserError(f"{batch} cannot be backfilled: it is {row.state}.")
            return self._run(batch, {REALIGN_TAG: "true"} if realign else {})

    def receive(self) -> Iterator[Outcome]:
        """Scan the receive folder until nothing more can settle, and process what is stable."""
        settings = self.home.settings
        for scans_left in range(settings.stable_scans, -1, -1):
            watch(self.home, self.key, everything=True)
            if not scans_left or all(row.reason for row in batches.in_state(self.home, "watching")):
                break
            time.sleep(settings.scan_seconds)
        yield from self.each(self._take, batches.in_state(self.home, "stable", "copied"))

    def _take(self, row: Row) -> Outcome:
        """A batch stays in the round of the scan that found it, which may be that of a command that was killed."""
        return replace(self, key=row.round).backfill(row.batch)

    def _run(self, batch: str, tags: dict[str, str] | None = None) -> Outcome:
        finished = {revision.revision for revision in batches.revisions(self.home, batch) if revision.aligned}
        key = sync_partitions(self.instance, self.home)[batch]
        events = self._execute(key, {ROUND_TAG: self.key, COMMAND_TAG: "true", **(tags or {})})
        row = batches.find(self.home, batch)
        failure = None
        kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION
        checks = (event.asset_check_evaluation_data for event in events if event.event_type == kind)
        if not any(event.is_job_success for event in events):
            failures = (event.event_specific_data for event in events if event.is_step_failure or event.is_run_failure)
            errors = [error for data in failures if (error := getattr(data, "error", None))]
            if any(error.cls_name == dg.DagsterExecutionInterruptedError.__name__ for error in errors):
                raise KeyboardInterrupt  # Dagster takes Ctrl-C for the end of one run, but it means the whole command
            failure = row.reason or (
                _sentence(errors[0].to_string(), errors[0].message) if errors else "It was interrupted."
            )
        elif failed := [check.check_name for check in checks if not check.passed]:
            failure = f"The check {failed[0]} failed. Run `eventalign audit`."
        revisions = [r.revision for r in batches.revisions(self.home, batch) if r.revision not in finished]
        return Outcome(batch, failure, revisions)

    def _execute(self, key: str, tags: dict[str, str]) -> Sequence[dg.DagsterEvent]:
        if not self.home.settings.broker_url:
            with redirect_stderr(_WithoutLogFailures(sys.stderr)):
                return self.job.execute_in_process(
                    QUIET, instance=self.instance, partition_key=key, tags=tags, raise_on_error=False
                ).all_events
        from eventalign.orchestration.overlap import execute

        run = self.instance.create_run_for_job(self.job, run_config=QUIET, tags=tags | {"dagster/partition": key})
        return list(execute(self.home, self.job, run, self.instance))


class _WithoutLogFailures:
    """Dagster prints the database's raw error for each event that it cannot log. The command names the cause once."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return 0 if text.startswith("Exception while writing logger call") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _sentence(traceback: str, message: str) -> str:
    """Why Dagster itself failed. It keeps only the text of an error."""
    if driver := re.search(r"\(\w+(?:\.\w+)*\.(?:Operational|Interface)Error\) (.*)", traceback):
        return database_failure(driver[1])
    return message.strip()


@contextmanager
def open_round(home: Home, *command: object) -> Iterator[Round]:
    """A round, which the same `command` takes up again if this one is killed or fails."""
    key = resume_round(home, stamp(command)[:16]) if command else uuid4().hex
    with open_instance(home) as instance:
        yield Round(home, instance, build_definitions(home).resolve_job_def(JOB), key)
    end_round(home, key)


def open_ingest(home: Home, folders: Sequence[Path]) -> AbstractContextManager[Round]:
    """Once a folder has changed, ingesting it is another command."""
    return open_round(
        home, "ingest", sorted((batches.name_of(home, folder), scan(folder).signature) for folder in folders)
    )


def ingest(home: Home, folders: Sequence[Path]) -> list[Outcome]:
    with open_ingest(home, folders) as this_round:
        return list(this_round.each(this_round.ingest, folders))
