"""How many submissions the catalogue has of each venue, year and track, and what is not known of them."""

from typing import TypedDict, cast

import sqlalchemy as sa

from eventalign.papers.submissions import OUTCOMES
from resources.mysql.paper_schema import T_Paper_Link, T_Paper_Record, T_Submission


class VenueRow(TypedDict):
    venue: str
    year: int | None
    track: str | None
    submissions: int
    accepted: int
    rejected: int
    withdrawn: int
    unknown: int
    conflict: int
    without_abstract: int


def by_venue(connection: sa.Connection) -> list[VenueRow]:
    """Each submission counts once: under its latest track, and under one of OUTCOMES."""
    submission = T_Submission.c
    has_abstract = sa.exists().where(
        T_Paper_Link.c.paper_id == submission.paper_id,
        T_Paper_Record.c.record == T_Paper_Link.c.record,
        T_Paper_Record.c.abstract.is_not(None),
    )
    tallies = {outcome: submission.outcome == outcome for outcome in OUTCOMES} | {"without_abstract": ~has_abstract}
    group = submission["venue_key", "year", "track_key"]
    query = sa.select(
        sa.func.min(submission.venue).label("venue"),
        submission.year,
        sa.func.min(submission.track).label("track"),
        sa.func.count().label("submissions"),
        *(sa.func.count(sa.case((condition, 1))).label(name) for name, condition in tallies.items()),
    )
    order = submission.venue_key, sa.func.coalesce(submission.year, 0), submission.track_key
    return [cast(VenueRow, row._asdict()) for row in connection.execute(query.group_by(*group).order_by(*order))]
