"""Telling when a batch in the receive folder is complete."""

import os
import time
import zlib
from dataclasses import dataclass
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from preprocessing_assets import batches
from preprocessing_assets.batches.manifest import MANIFEST, read_manifest
from preprocessing_assets.sources.readers.files import batch_files
from resources.errors import UserError
from resources.mysql.columns import now
from resources.mysql.database import Database, Row, rows_in
from resources.mysql.schema import T_Batch
from resources.settings import Settings
from resources.stamps import stamp

RECHECKS = 50  # settled batches looked at in one tick
UNFINISHED = ".part"
_NOT_SCANNED = ("removed", *batches.READY)


@dataclass(frozen=True)
class Scan:
    signature: str
    waiting_for: str | None = None  # a reason not to take it, though it stays unchanged
    short: bool = False  # of what its manifest lists; this is waited for only so long
    unfinished: bool = False  # a file says by its name that it is still being written
    promised: bool = False  # a manifest says that all is there
    unlisted: bool = False  # there are files besides those of the manifest
    empty: bool = False  # but for a manifest
    size: int = 0  # in bytes, if nothing is waited for


def scan(folder: Path) -> Scan:
    """Look at names, sizes and times, but not at content."""
    stats = {file: os.lstat(folder / file) for file in batch_files(folder)}
    signature = stamp([(os.fsencode(file).hex(), stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()])
    if stats.keys() <= {MANIFEST}:
        return Scan(signature, "it has only a manifest" if stats else "it is empty", short=bool(stats), empty=True)
    if unfinished := [file for file in stats if file.lower().endswith(UNFINISHED)]:
        return Scan(signature, f"{batches.printable(unfinished[0])} is unfinished", unfinished=True)
    try:
        manifest = read_manifest(folder)
    except UserError:  # it may be half written; if it stays so, the backup fails with the cause
        manifest = None
    listed = manifest.files if manifest else {}
    for file, declared in listed.items():
        if file not in stats or declared.size not in (None, stats[file].st_size):
            return Scan(signature, f"{file} is not yet as the manifest declares", short=True)
    sized = {declared.size is None for declared in listed.values()} == {False}
    size = sum(stat.st_size for stat in stats.values())
    return Scan(signature, promised=sized, unlisted=bool(stats.keys() - {MANIFEST, *listed}), size=size)


@dataclass(frozen=True)
class _Survey:
    """The batches that there are to scan, by name."""

    folders: dict[str, Path]
    unsettled: list[str]  # new or watched ones, including those whose folder has gone
    settled: list[list[str]]  # ingested or failed ones, in groups that take turns


_surveys: WeakKeyDictionary[Database, tuple[object, _Survey]] = WeakKeyDictionary()  # each with what it was made from


def watch(db: Database, settings: Settings, round_key: str, *, everything: bool = False) -> list[str]:
    """Scan the receive folder once, and return the batches that have just become stable."""
    settings.receive_dir.mkdir(parents=True, exist_ok=True)
    survey = _current_survey(db, settings, writes := db.count_writes())
    settled = chain(*survey.settled) if everything else survey.settled[int(time.time() / 5) % len(survey.settled)]
    names = sorted([*survey.unsettled, *settled])
    with db.read() as connection:
        known = {row.batch: row for row in rows_in(connection, sa.select(T_Batch), T_Batch.c.batch, names)}
    stable = []
    for name in names:
        row, folder = known.get(name), survey.folders.get(name)
        if row and row.state in _NOT_SCANNED:
            continue
        if not folder:
            if row and row.state == "watching" and (row.seen or row.copied):
                batches.stop_watching(db, name)
            continue
        try:
            found = scan(folder)
        except FileNotFoundError:  # a file was renamed during the scan, so wait for the next one
            continue
        except OSError as error:
            found = Scan("", f"{batches.printable(str(error.filename))}: {error.strerror}")
        if found.empty and row and row.copied:  # the collector has tidied up
            if row.state == "watching":
                batches.stop_watching(db, name)
        elif values := _observe(settings, row, found):
            if values["state"] == "stable":
                batches.accept(db, folder, found.signature, round_key, **values)
                stable.append(name)
            else:
                batches.update(db, name, **values)
    if db.count_writes() != writes or not (settings.home / batches.STATUS_FILE).exists():
        batches.write_status(db, settings)
    return stable


def _current_survey(db: Database, settings: Settings, writes: int) -> _Survey:
    """A survey takes longer as batches pile up, so one is made only after a write or a change to the folder."""
    entries = list(os.scandir(settings.receive_dir))  # one listing for both uses, or a change between them is missed
    state = writes, {entry.path: entry.is_dir(follow_symlinks=False) for entry in entries}
    last, survey = _surveys.get(db, (None, None))
    if not survey or last != state:
        survey = _survey(db, [Path(entry) for entry in entries if batches.is_batch(entry)])
        batches.write_status(db, settings)
        _surveys[db] = state, survey
    return survey


def _survey(db: Database, paths: list[Path]) -> _Survey:
    states = {batch: state for batch, state in db.all(sa.select(*T_Batch.c["batch", "state"]))}
    folders = {batches.name_of(db, path): path for path in paths}
    unsettled = [name for name in {*folders, *states} if states.get(name, "watching") == "watching"]
    settled: list[list[str]] = [[] for _ in range(len(folders) // RECHECKS + 1)]
    for name in folders.keys() & states.keys():
        if states[name] not in ("watching", *_NOT_SCANNED):
            settled[zlib.crc32(name.encode()) % len(settled)].append(name)
    return _Survey(folders, unsettled, settled)


def _observe(settings: Settings, row: Row | None, found: Scan) -> dict[str, Any] | None:
    """What a scan changes in a batch's row."""
    changed = row is None or found.signature != row.seen
    if row and row.state != "watching" and (not changed or found.signature == row.accepted):
        return None
    if row is None or changed:
        unchanged_scans = 0
    elif found.short and now() - row.seen_at >= timedelta(minutes=settings.manifest_wait_minutes):
        unchanged_scans = settings.stable_scans
    elif found.waiting_for or now() - row.seen_at < timedelta(seconds=settings.scan_seconds):
        return None
    else:
        unchanged_scans = row.unchanged_scans + 1
    # The manifest of an earlier revision says nothing of a file that is being added.
    promised = found.promised and not (found.unlisted and row and row.copied)
    state = "stable" if promised or unchanged_scans >= settings.stable_scans else "watching"
    seen = {"seen": found.signature, "seen_at": now(), "unchanged_scans": unchanged_scans}
    limit = f"; after {settings.manifest_wait_minutes:g} minutes with no change, it is read as it is"
    return seen | {"state": state, "reason": f"{found.waiting_for}{limit}" if found.short else found.waiting_for}
