"""Finding papers in the catalogue, and telling all that is known of one."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import sqlalchemy as sa

from eventalign.papers.catalogue import DELIVERED, PROVENANCE, best_first
from eventalign.papers.submissions import name_key
from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.platforms.paper import find_arxiv_id, find_doi, venue_and_year
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.paper_schema import T_Paper, T_Paper_Delivery, T_Paper_Link, T_Paper_Record, T_Submission
from resources.mysql.schema import T_Source

ANYWHERE = "any"
Record, Link, Submission = T_Paper_Record.c, T_Paper_Link.c, T_Submission.c


@dataclass(frozen=True)
class Wanted:
    text: str = ""
    category: str | None = None
    year: int | None = None  # of the submission if one is asked for, else of any record
    venue: str | None = None
    track: str | None = None
    outcome: str | None = None
    rejected_at: str | None = None
    accepted_at: str | None = None  # in the year of that rejection, or later


def find_papers(home: Home, wanted: Wanted, limit: int) -> list[dict[str, Any]]:
    submitted = _submitted(wanted)
    year = None if wanted.venue or wanted.track or wanted.outcome else wanted.year
    if wanted.text or wanted.category or year:
        from eventalign.papers.keywords import matching_records

        among = None
        if submitted is not None:
            among = [row.record for row in home.db.all(sa.select(Link.record).where(Link.paper_id.in_(submitted)))]
        pages = matching_records(
            home.db, home.settings, storable(wanted.text), wanted.category and storable(wanted.category), year, among
        )
        ids = _first_papers(home, pages, limit)
    else:
        query = sa.select(T_Paper.c.paper_id) if submitted is None else submitted.distinct()
        ids = [row.paper_id for row in home.db.all(query.order_by("paper_id").limit(limit))]
    with home.db.read() as connection:
        return _describe(connection, ids)


def show_paper(home: Home, name: str) -> dict[str, Any]:
    """The paper with this id, arXiv id, DOI or full text's source id, with the structure of that text."""
    name = storable(name).strip()
    with home.db.read() as connection:
        papers = _describe(connection, _named(connection, name))
        source_id = papers[0]["source_id"] if papers else name
        source = connection.execute(sa.select(T_Source).where(T_Source.c.source_id == source_id)).first()
    structure = source.details.get("paper") if source else None
    if papers:
        return papers[0] | {"structure": structure}
    if not structure:
        raise UserError(f"The catalogue has no paper {name}.")
    known = {field: structure[field] for field in ("arxiv_id", "title", "authors", "abstract")}
    unknown: dict[str, Any] = dict.fromkeys(("paper_id", "doi", "year"))
    unknown |= {"categories": [], "submissions": [], "records": []}
    return unknown | known | {"source_id": name, "structure": structure}


def _named(connection: sa.Connection, name: str) -> list[str]:
    linked = sa.select(Link.paper_id).join(T_Paper_Record, Record.record == Link.record).order_by(Link.paper_id)
    for column, value in ((Link.paper_id, find_arxiv_id(name) or name), (Record.doi, find_doi(name))):
        if value and (paper_id := connection.scalar(linked.where(column == value).limit(1))):
            return [paper_id]
    return []


def _submitted(wanted: Wanted) -> sa.Select[str] | None:
    """The ids of the papers that have such submissions, or None if none was asked for."""
    conditions = []
    if wanted.venue or wanted.track or wanted.outcome:
        conditions += _at(T_Submission, wanted.venue or ANYWHERE)
        asked = {"year": wanted.year, "track_key": wanted.track and name_key(wanted.track), "outcome": wanted.outcome}
        conditions += [Submission[column] == value for column, value in asked.items() if value is not None]
    rejection, acceptance = T_Submission.alias(), T_Submission.alias()
    career = []
    for table, outcome, venue in (
        (rejection, "rejected", wanted.rejected_at),
        (acceptance, "accepted", wanted.accepted_at),
    ):
        if venue:
            career += [table.c.paper_id == Submission.paper_id, table.c.outcome == outcome, *_at(table, venue)]
    if wanted.rejected_at and wanted.accepted_at:
        career.append(acceptance.c.year >= rejection.c.year)
    if career:
        conditions.append(sa.exists().where(*career))
    return sa.select(Submission.paper_id).where(*conditions) if conditions else None


def _at(table: sa.FromClause, named: str) -> list[sa.ColumnElement[bool]]:
    venue, year = venue_and_year(named, None)
    conditions = [] if venue == ANYWHERE else [table.c.venue_key == name_key(venue)]
    return [*conditions, table.c.year == year] if year else conditions


def _first_papers(home: Home, pages: Iterable[list[int]], limit: int) -> list[str]:
    ids: dict[str, None] = {}
    for page in pages:
        with home.db.read() as connection:
            paper_of = {
                record: paper for record, paper in rows_in(connection, sa.select(T_Paper_Link), Link.record, page)
            }
        ids.update((paper_of[record], None) for record in page if record in paper_of)
        if len(ids) >= limit:
            break
    return list(islice(ids, limit))


def _describe(connection: sa.Connection, ids: Sequence[str]) -> list[dict[str, Any]]:
    joined = DELIVERED.join(T_Paper_Link, Link.record == Record.record)
    joined = joined.outerjoin(T_Source, T_Source.c.source_id == Record.source_id)
    query = sa.select(
        Link.paper_id, T_Paper_Record, T_Paper_Delivery.c.file_id, *PROVENANCE, T_Source.c.source_id.label("full_text")
    )
    records, submissions = defaultdict(list), defaultdict(list)
    for row in rows_in(connection, query.select_from(joined).order_by(*PROVENANCE[1:]), Link.paper_id, ids):
        records[row.paper_id].append(row)
    for row in rows_in(connection, sa.select(T_Submission).order_by(Submission.number), Submission.paper_id, ids):
        submissions[row.paper_id].append(
            {name: getattr(row, name) for name in ("venue", "year", "track", "outcome", "history")}
        )
    return [_paper(records[paper_id], submissions[paper_id]) for paper_id in ids if paper_id in records]


def _paper(records: list[Row], submissions: list[dict[str, Any]]) -> dict[str, Any]:
    ranked = best_first(records)

    def best(field: str) -> Any:
        return next((value for record in ranked if (value := getattr(record, field))), None)

    shown = ("batch", "revision", "file", "line", "title", "authors", "categories", "doi", "url", "venue", "submission")
    return {field: best(field) for field in ("paper_id", "arxiv_id", "doi", "title", "abstract")} | {
        "authors": best("authors") or [],
        "year": min((record.year for record in records if record.year), default=None),
        "categories": list(dict.fromkeys(category for record in ranked for category in record.categories)),
        "source_id": best("full_text"),
        "submissions": submissions,
        "records": [{field: getattr(record, field) for field in shown} for record in records],
    }
