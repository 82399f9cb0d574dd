"""Running the ingest job from a command."""

import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from uuid import uuid4

import dagster as dg

from alignment_assets.assets import REALIGN_TAG
from eventalign.orchestration.instance import open_instance
from eventalign.orchestration.launching import Launch, launcher
from preprocessing_assets import batches
from preprocessing_assets.batches.failures import request_retry, require_retriable
from preprocessing_assets.batches.partitions import sync_partitions
from preprocessing_assets.batches.scanning import scan, watch
from preprocessing_assets.batches.sharing import run_tags, share_runs
from preprocessing_assets.sensor import UNFINISHED, command_lock
from preprocessing_assets.steps import ROUND_TAG
from preprocessing_assets.wash.rounds import end_round, resume_round
from resources.errors import UserError, database_failure
from resources.home import Home
from resources.mysql.database import Database
from resources.stamps import stamp

type Failures = Iterator[tuple[str, str | None]]  # batches, each with why it failed, if it did


@dataclass(frozen=True)
class Outcome:
    batch: str
    failure: str | None
    revisions: list[int]  # those that this command added or finished


@dataclass(frozen=True)
class Round:
    """The batches that one command was given. Each method yields their outcomes, in the order given."""

    home: Home
    instance: dg.DagsterInstance
    launch: Launch
    key: str

    def ingest(self, folders: Sequence[Path]) -> Iterator[Outcome]:
        """Take each folder as a finished batch."""
        accepted: list[str] = []
        for folder in folders:
            batch, found = batches.name_of(self.home.db, folder), scan(folder)
            if found.unfinished or batch in accepted:  # two folders of one name are two revisions
                yield from self._run_all(accepted)
                accepted = []
            if found.unfinished:
                yield Outcome(batch, f"{found.waiting_for}, so the batch was not read.", [])
            else:
                accepted.append(batches.accept(self.home.db, folder, found.signature, self.key))
        yield from self._run_all(accepted)

    def retry(self, names: Sequence[str]) -> Iterator[Outcome]:
        """Take these batches again, or else all that have failed, with those that an interrupted retry left waiting."""
        db, command = self.home.db, self.key.partition(" ")[0]
        rows = [batches.find(db, batch) for batch in dict.fromkeys(names)] or [
            *(row for row in batches.ready(db) if row.round.partition(" ")[0] == command),
            *(row for row in batches.in_state(db, "failed") if not batches.is_dismissed(row)),
        ]
        for row in rows:
            require_retriable(db, row)
        for row in rows:
            request_retry(db, row.batch, self.key)
        return self._run_all([row.batch for row in rows])

    def backfill(self, names: Sequence[str], *, realign: bool = False) -> Iterator[Outcome]:
        for batch in names:
            row = batches.find(self.home.db, batch)
            if row.state == "removed" or not row.accepted:
                raise UserError(f"{batch} cannot be backfilled: it is {row.state}.")
        return self._run_all(names, {REALIGN_TAG: "true"} if realign else {})

    def receive(self) -> Iterator[Outcome]:
        """Scan the receive folder until nothing more can settle, and process what is stable."""
        db, settings = self.home.db, self.home.settings
        for scans_left in range(settings.stable_scans, -1, -1):
            watch(db, settings, self.key, everything=True)
            if not scans_left or all(row.reason for row in batches.in_state(db, "watching")):
                break
            time.sleep(settings.scan_seconds)
        return self._run_all([row.batch for row in batches.ready(db)])

    def _run_all(self, names: Sequence[str], tags: Mapping[str, str] = {}) -> Iterator[Outcome]:
        """With workers, several runs are under way at once."""
        db, settings = self.home.db, self.home.settings
        keys = sync_partitions(self.instance, db)
        rows = [batches.find(db, batch) for batch in dict.fromkeys(names)]
        finished = {old.revision for row in rows for old in batches.revisions(db, row.batch) if old.aligned}
        started = (self._start(shared, keys, tags) for shared in share_runs(self.instance, db, rows, keys))
        under_way = deque(islice(started, settings.parallel_batches if settings.broker_url else 1))
        while under_way:
            for batch, failure in under_way.popleft():
                revisions = [new.revision for new in batches.revisions(db, batch) if new.revision not in finished]
                yield Outcome(batch, failure, revisions)
            under_way.extend(islice(started, 1))

    def _start(self, shared: Sequence[str], keys: Mapping[str, str], tags: Mapping[str, str]) -> Failures:
        """Start one run. A batch that fails ends it, so the others are then run again without that batch."""
        db = self.home.db
        last_attempt = batches.last_attempt(db)
        wait = self.launch(run_tags(shared, keys) | {ROUND_TAG: self.key, **tags})

        def failures() -> Failures:
            failure = _failure(wait())
            batches.write_status(db, self.home.settings)
            reasons = _reasons(db, shared, last_attempt) if failure else {}
            if not failure or len(shared) == 1:
                yield from ((batch, reasons.get(batch, failure)) for batch in shared)
            elif not reasons:  # any of them may be the cause
                for batch in shared:
                    yield from self._start([batch], keys, tags)
            else:
                for failed, group in groupby(shared, reasons.__contains__):
                    part = list(group)
                    yield from ((batch, reasons[batch]) for batch in part) if failed else self._start(part, keys, tags)

        return failures()


def _reasons(db: Database, names: Sequence[str], last_attempt: int) -> dict[str, str]:
    """The batches that made a run fail, each with why."""
    removed = (batch for batch in names if batches.find(db, batch).state == "removed")
    return batches.failures_since(db, last_attempt, names) | dict.fromkeys(removed, "It was removed meanwhile.")


def _failure(events: Sequence[dg.DagsterEvent]) -> str | None:
    """Why a run failed, or which of its checks did."""
    if not any(event.is_job_success for event in events):
        failures = (event.event_specific_data for event in events if event.is_step_failure or event.is_run_failure)
        errors = [error for data in failures if (error := getattr(data, "error", None))]
        if any(error.cls_name.endswith("InterruptedError") for error in errors):
            raise KeyboardInterrupt  # Dagster takes Ctrl-C for the end of one run, but it means the whole command
        if not errors:
            return "It was interrupted."
        # Dagster keeps only the text of an error of its own.
        driver = re.search(r"\(\w+(?:\.\w+)*\.(?:Operational|Interface)Error\) (.*)", errors[0].to_string())
        return database_failure(driver[1]) if driver else errors[0].message.strip()
    for event in events:
        is_check = event.event_type == dg.DagsterEventType.ASSET_CHECK_EVALUATION
        if is_check and not (check := event.asset_check_evaluation_data).passed:
            return f"The check {check.check_name} failed. Run `eventalign audit`."
    return None


@contextmanager
def open_round(home: Home, *command: object) -> Iterator[Round]:
    """A round, which the same `command` takes up again if this one is killed or fails."""
    home.vectors.prepare()
    home.text_model.prepare()
    key = resume_round(home.db, stamp(command)[:16]) if command else uuid4().hex
    with open_instance(home) as instance, home.db.lock(command_lock(key)), launcher(home, instance) as launch:
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED.statuses, tags={ROUND_TAG: key})):
            instance.report_run_failed(run, "The command that started this run is gone.")
        yield Round(home, instance, launch, key)
    end_round(home.db, key)


def open_ingest(home: Home, folders: Sequence[Path]) -> AbstractContextManager[Round]:
    """Once a folder has changed, ingesting it is another command."""
    return open_round(
        home, "ingest", sorted((batches.name_of(home.db, folder), scan(folder).signature) for folder in folders)
    )


def ingest(home: Home, folders: Sequence[Path]) -> list[Outcome]:
    with open_ingest(home, folders) as this_round:
        return list(this_round.ingest(folders))


def backfill(home: Home, names: Sequence[str], *, realign: bool = False) -> list[Outcome]:
    with open_round(home) as this_round:
        return list(this_round.backfill(names, realign=realign))
