"""A paper's submissions, from every time that a venue's list named it."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from preprocessing_assets.sources.platforms.paper import key_of
from resources.mysql.database import Row

OUTCOMES = ("accepted", "rejected", "withdrawn", "unknown", "conflict")
# The first that fits counts.
_WORDING = {
    "unknown": r"pending|under review|undecided|not yet|revis(?:e|ion)|\?|待定|未定|审稿中|審稿中",
    "withdrawn": r"withdr[ae]w|撤[稿回]",
    "rejected": r"reject|declin|denied|\b(?:not|non|un)[ _-]?accept|拒|退稿|[不未][予被]?(?:录|錄|接)",
    "accepted": r"accept|\boral|poster|spotlight|notable|highlight|(?<!un)(?<!not )published"
    r"|[录錄][用取]|接[收受]|口[头頭]|海[报報]",
}
_OUTCOME = {outcome: re.compile(wording, re.I) for outcome, wording in _WORDING.items()}

type Listings = list[Row]  # of one submission, oldest first


def outcome_of(decision: str | None) -> str:
    return next((outcome for outcome, wording in _OUTCOME.items() if wording.search(decision or "")), "unknown")


def overall(decisions: Iterable[str | None]) -> str:
    """No decision overrides another. Where they disagree, we cannot tell which is true."""
    outcomes = set(map(outcome_of, decisions)) - {"unknown"}
    return "conflict" if len(outcomes) > 1 else min(outcomes, default="unknown")


def submissions_of(listings: Sequence[Row]) -> list[dict[str, Any]]:
    """Rows of T_Submission, from one paper's records that name a venue, each joined with a delivery of it."""
    ordered = sorted(listings, key=lambda row: (row.year or 0, key_of(row.venue), row.revision, row.file, row.position))
    once = {(row.record, row.revision, row.file): row for row in ordered}  # a row that a list repeats says no more
    meetings = groupby(once.values(), lambda row: (row.year, key_of(row.venue)))
    found = [submission for _, rows in meetings for submission in _tell_apart(list(rows))]
    return [_summary(submission) | {"number": number} for number, submission in enumerate(found, 1)]


def _tell_apart(listings: Listings) -> list[Listings]:
    """One venue and year may have a paper in two tracks, as when a workshop takes what the main track refused."""
    submissions: list[Listings] = []
    for _, delivered in groupby(listings, lambda row: row.revision):
        unplaced = []
        for row in delivered:
            if same := [submission for submission in submissions if _is_same(submission, row)]:
                max(same, key=lambda submission: _latest(submission, "submission") == row.submission).append(row)
            else:
                unplaced.append(row)
        for row in unplaced:
            if found := [s for s in submissions if _is_same(s, row)] or [s for s in submissions if _corrects(s, row)]:
                found[0].append(row)
            else:
                submissions.append([row])
    return submissions


def _is_same(submission: Listings, row: Row) -> bool:
    if not _ids_agree(submission, row):
        return False
    track = _latest(submission, "track")
    return not (track and row.track) or key_of(track) == key_of(row.track)


def _corrects(submission: Listings, row: Row) -> bool:
    """Whether a later list has moved the submission: it no longer stands in its old track, and it is the same one."""
    if submission[-1].revision == row.revision or not _ids_agree(submission, row):
        return False
    same_id = row.submission and row.submission == _latest(submission, "submission")
    same_list = PurePosixPath(row.file).name in {PurePosixPath(old.file).name for old in submission}
    return bool(same_id or same_list or overall(old.decision for old in (*submission, row)) != "conflict")


def _ids_agree(submission: Listings, row: Row) -> bool:
    """Ids tell submissions apart only within one file: lists from two hands number their rows differently."""
    beside = {old.submission for old in submission if (old.revision, old.file) == (row.revision, row.file)} - {None}
    return not (row.submission and beside) or row.submission in beside


def _latest(submission: Listings, field: str) -> Any:
    return next((value for row in reversed(submission) if (value := getattr(row, field))), None)


def _summary(submission: Listings) -> dict[str, Any]:
    last, track = submission[-1], _latest(submission, "track")
    history = [
        {name: getattr(row, name) for name in ("track", "decision", "batch", "revision", "file", "line")}
        | {"outcome": outcome_of(row.decision)}
        for row in submission
    ]
    return {
        "venue": last.venue,
        "year": last.year,
        "track": track,
        "venue_key": name_key(last.venue),
        "track_key": name_key(track),
        "outcome": overall(row.decision for row in submission),
        "history": history,
    }


def name_key(name: str | None) -> str:
    """How a venue or track is compared in SQL."""
    return key_of(name)[:255]
