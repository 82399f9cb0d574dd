"""Finding papers in the catalogue, and showing one in full."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any

import sqlalchemy as sa

from eventalign.papers.catalogue import DELIVERED, PROVENANCE, best_first, first_year
from eventalign.papers.submissions import Listing, name_key
from preprocessing_assets.sources.cleaning import storable
from preprocessing_assets.sources.platforms.paper import find_arxiv_id, find_doi, venue_and_year
from resources.errors import UserError
from resources.home import Home
from resources.mysql.database import Row, rows_in
from resources.mysql.paper_schema import T_Paper, T_Paper_Delivery, T_Paper_Link, T_Paper_Record, T_Submission
from resources.mysql.schema import T_Source

ANYWHERE = "any"
Record, Link, Submitted = T_Paper_Record.c, T_Paper_Link.c, T_Submission.c


@dataclass(frozen=True)
class PaperQuery:
    text: str = ""
    category: str | None = None
    year: int | None = None  # of the submission if one is asked for, else of any record
    venue: str | None = None
    track: str | None = None
    outcome: str | None = None
    rejected_at: str | None = None
    accepted_at: str | None = None  # in the year of that rejection, or later


@dataclass
class Submission:
    venue: str
    year: int | None
    track: str | None
    outcome: str
    history: list[Listing]


@dataclass
class DeliveredRecord:
    """What one line of a batch said of a paper."""

    batch: str
    revision: int
    file: str
    line: int
    title: str
    authors: list[str]
    categories: list[str]
    doi: str | None
    url: str | None
    venue: str | None
    submission: str | None


@dataclass(kw_only=True)
class Paper:
    paper_id: str | None = None  # None for a full text that no list names
    arxiv_id: str | None
    doi: str | None = None
    title: str
    abstract: str | None
    authors: list[str]
    year: int | None = None
    categories: list[str] = field(default_factory=list)
    source_id: str | None  # of the full text
    submissions: list[Submission] = field(default_factory=list)
    records: list[DeliveredRecord] = field(default_factory=list)


@dataclass(kw_only=True)
class PaperDetail(Paper):
    structure: dict[str, Any] | None  # details.paper of the full text's source


def find_papers(home: Home, wanted: PaperQuery, limit: int) -> list[Paper]:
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


def show_paper(home: Home, name: str) -> PaperDetail:
    """The paper with this id, arXiv id, DOI or full text's source id, with the structure of that text."""
    name = storable(name).strip()
    with home.db.read() as connection:
        papers = _describe(connection, _named(connection, name))
        source_id = papers[0].source_id if papers else name
        source = connection.execute(sa.select(T_Source).where(T_Source.c.source_id == source_id)).first()
    structure = source.details.get("paper") if source else None
    if papers:
        return PaperDetail(**vars(papers[0]), structure=structure)
    if not structure:
        raise UserError(f"The catalogue has no paper {name}.")
    known = {part: structure[part] for part in ("arxiv_id", "title", "authors", "abstract")}
    return PaperDetail(**known, source_id=name, structure=structure)


def _named(connection: sa.Connection, name: str) -> list[str]:
    linked = sa.select(Link.paper_id).join(T_Paper_Record, Record.record == Link.record).order_by(Link.paper_id)
    for column, value in ((Link.paper_id, find_arxiv_id(name) or name), (Record.doi, find_doi(name))):
        if value and (paper_id := connection.scalar(linked.where(column == value).limit(1))):
            return [paper_id]
    return []


def _submitted(wanted: PaperQuery) -> sa.Select[str] | None:
    """The ids of the papers that have such submissions, or None if none was asked for."""
    conditions = []
    if wanted.venue or wanted.track or wanted.outcome:
        conditions += _at(T_Submission, wanted.venue or ANYWHERE)
        asked = {"year": wanted.year, "track_key": wanted.track and name_key(wanted.track), "outcome": wanted.outcome}
        conditions += [Submitted[column] == value for column, value in asked.items() if value is not None]
    rejection, acceptance = T_Submission.alias(), T_Submission.alias()
    decisions = []
    for table, outcome, venue in (
        (rejection, "rejected", wanted.rejected_at),
        (acceptance, "accepted", wanted.accepted_at),
    ):
        if venue:
            decisions += [table.c.paper_id == Submitted.paper_id, table.c.outcome == outcome, *_at(table, venue)]
    if wanted.rejected_at and wanted.accepted_at:
        decisions.append(acceptance.c.year >= rejection.c.year)
    if decisions:
        conditions.append(sa.exists().where(*decisions))
    return sa.select(Submitted.paper_id).where(*conditions) if conditions else None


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


def _describe(connection: sa.Connection, ids: Sequence[str]) -> list[Paper]:
    joined = DELIVERED.join(T_Paper_Link, Link.record == Record.record)
    joined = joined.outerjoin(T_Source, T_Source.c.source_id == Record.source_id)
    query = sa.select(
        Link.paper_id, T_Paper_Record, T_Paper_Delivery.c.file_id, *PROVENANCE, T_Source.c.source_id.label("full_text")
    )
    records, submissions = defaultdict(list), defaultdict(list)
    for row in rows_in(connection, query.select_from(joined).order_by(*PROVENANCE[1:]), Link.paper_id, ids):
        records[row.paper_id].append(row)
    for row in rows_in(connection, sa.select(T_Submission).order_by(Submitted.number), Submitted.paper_id, ids):
        submissions[row.paper_id].append(_from_row(Submission, row))
    return [_paper(records[paper_id], submissions[paper_id]) for paper_id in ids if paper_id in records]


def _paper(records: list[Row], submissions: list[Submission]) -> Paper:
    ranked = best_first(records)

    def best(column: str) -> Any:
        return next((value for record in ranked if (value := getattr(record, column))), None)

    return Paper(
        **{column: best(column) for column in ("paper_id", "arxiv_id", "doi", "title", "abstract")},
        authors=best("authors") or [],
        year=first_year(records),
        categories=list(dict.fromkeys(category for record in ranked for category in record.categories)),
        source_id=best("full_text"),
        submissions=submissions,
        records=[_from_row(DeliveredRecord, record) for record in records],
    )


def _from_row[T: (Submission, DeliveredRecord)](kind: type[T], row: Row) -> T:
    return kind(*(getattr(row, column.name) for column in fields(kind)))
