"""A paper's submissions, from every time that a venue's list named it."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import PurePosixPath
from typing import TypedDict

from preprocessing_assets.sources.platforms.paper import key_of
from resources.mysql.database import Row

OUTCOMES = ("accepted", "rejected", "withdrawn", "unknown", "conflict")
# The first pattern that matches decides, so "not accepted" is a rejection.
_WORDING = {
    "unknown": r"pending|under review|undecided|not yet|revis(?:e|ion)|\?|待定|未定|审稿中|審稿中",
    "withdrawn": r"withdr[ae]w|撤[稿回]",
    "rejected": r"reject|declin|denied|\b(?:not|non|un)[ _-]?accept|拒|退稿|[不未][予被]?(?:录|錄|接)",
    "accepted": r"accept|\boral|poster|spotlight|notable|highlight|(?<!un)(?<!not )published"
    r"|[录錄][用取]|接[收受]|口[头頭]|海[报報]",
}
_OUTCOME = {outcome: re.compile(wording, re.I) for outcome, wording in _WORDING.items()}

type Listings = list[Row]  # of one submission, oldest first


class Listing(TypedDict):
    """One time that a list named a submission. T_Submission's history is a list of these."""

    track: str | None
    decision: str | None
    batch: str
    revision: int
    file: str
    line: int
    outcome: str


class SubmissionRow(TypedDict):
    paper_id: str
    number: int
    venue: str
    year: int | None
    track: str | None
    venue_key: str
    track_key: str
    outcome: str
    history: list[Listing]


def outcome_of(decision: str | None) -> str:
    return next((outcome for outcome, wording in _OUTCOME.items() if wording.search(decision or "")), "unknown")


def overall(decisions: Iterable[str | None]) -> str:
    """The outcome of a submission. Decisions that disagree are a conflict, since we cannot tell which is true."""
    outcomes = set(map(outcome_of, decisions)) - {"unknown"}
    return "conflict" if len(outcomes) > 1 else min(outcomes, default="unknown")


def submissions_of(paper_id: str, listings: Sequence[Row]) -> list[SubmissionRow]:
    """Rows of T_Submission, from one paper's records that name a venue, each joined with a delivery of it."""
    ordered = sorted(listings, key=lambda row: (row.year or 0, key_of(row.venue), row.revision, row.file, row.position))
    once = {(row.record, row.revision, row.file): row for row in ordered}  # drop the repeats within a list
    editions = groupby(once.values(), lambda row: (row.year, key_of(row.venue)))
    found = [submission for _, rows in editions for submission in _group_by_track(list(rows))]
    return [_summary(paper_id, number, submission) for number, submission in enumerate(found, 1)]


def _group_by_track(listings: Listings) -> list[Listings]:
    """Group one venue and year's listings. A paper may be in two tracks, such as the main one and a workshop."""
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
    """Compare ids only within one file: different lists number the same submission differently."""
    beside = {old.submission for old in submission if (old.revision, old.file) == (row.revision, row.file)} - {None}
    return not (row.submission and beside) or row.submission in beside


def _latest(submission: Listings, field: str) -> str | None:
    return next((value for row in reversed(submission) if (value := getattr(row, field))), None)


def _summary(paper_id: str, number: int, submission: Listings) -> SubmissionRow:
    last, track = submission[-1], _latest(submission, "track")
    return SubmissionRow(
        paper_id=paper_id,
        number=number,
        venue=last.venue,
        year=last.year,
        track=track,
        venue_key=name_key(last.venue),
        track_key=name_key(track),
        outcome=overall(row.decision for row in submission),
        history=list(map(_listing, submission)),
    )


def _listing(row: Row) -> Listing:
    return Listing(
        track=row.track,
        decision=row.decision,
        batch=row.batch,
        revision=row.revision,
        file=row.file,
        line=row.line,
        outcome=outcome_of(row.decision),
    )


def name_key(name: str | None) -> str:
    """How a venue or track is compared in SQL."""
    return key_of(name)[:255]
