"""Checks that the paper catalogue agrees with what batches delivered."""

import sqlalchemy as sa

from eventalign.maintenance.audit.sql_checks import Problems, unmatched
from eventalign.papers.submissions import overall
from preprocessing_assets.sources.paper_records import STORED
from resources.mysql.database import Query
from resources.mysql.paper_schema import (
    T_Paper,
    T_Paper_Change,
    T_Paper_Delivery,
    T_Paper_File,
    T_Paper_Link,
    T_Paper_Record,
    T_Submission,
)
from resources.mysql.schema import T_Batch, T_File, T_Revision

EXAMPLES = 20
File, Delivery, Record = T_Paper_File.c, T_Paper_Delivery.c, T_Paper_Record.c
Link, Paper, Submission = T_Paper_Link.c, T_Paper.c, T_Submission.c


def problems(connection: sa.Connection) -> Problems:
    """Each check's name, with examples of damage. Conflicting decisions are what the lists said, not damage."""
    for name, queries in _checks().items():
        examples = [
            example.format(value)
            for example, query in queries.items()
            for value in connection.scalars(query.limit(EXAMPLES))
        ]
        yield name, examples[:EXAMPLES]
    submissions = connection.execute(
        sa.select(*Submission["paper_id", "outcome", "history"]).execution_options(yield_per=2000)
    )
    wrong = [
        row.paper_id for row in submissions if row.outcome != overall(listed["decision"] for listed in row.history)
    ]
    yield "outcomes_follow_from_decisions", [f"paper {paper_id}" for paper_id in wrong[:EXAMPLES]]


def _checks() -> dict[str, dict[str, Query]]:
    waiting = Record.record.in_(sa.select(T_Paper_Change.c.record))
    delivered = sa.select(sa.func.count()).where(Delivery.file_id == File.file_id).scalar_subquery()
    unfinished = sa.exists().where(
        File.revision == T_Revision.c.revision, T_Revision.c.batch == T_Batch.c.batch, T_Batch.c.state != "ingested"
    )
    linked = sa.select(Link.paper_id).join(T_Paper_Record, Record.record == Link.record)
    submitted = sa.exists().where(Submission.paper_id == Link.paper_id)
    listed = sa.exists().where(
        Link.paper_id == Submission.paper_id, Record.record == Link.record, Record.venue == Submission.venue
    )
    return {
        "paper_records_accounted_for": {
            "the stored records of file {} differ from its counts": sa.select(File.file_id).where(delivered != STORED),
            "file {} gave paper records, but is in no batch": unmatched(File.file_id, T_File.c.id),
            "records came from file {}, which is unknown": unmatched(Delivery.file_id, File.file_id).distinct(),
            "record {} was delivered, but is gone": unmatched(Delivery.record, Record.record),
            "no batch delivered record {}": unmatched(Record.record, Delivery.record).where(~waiting),
        },
        "every_paper_record_is_catalogued": {
            "record {} belongs to no paper": unmatched(Record.record, Link.record).where(~waiting),
            "record {} still waits; repeat the last ingest or removal": sa.select(T_Paper_Change.c.record).where(
                ~unfinished
            ),
            "record {} belongs to a paper, but is gone": unmatched(Link.record, Record.record),
        },
        "papers_match_their_records": {
            "paper {} has records, but is gone": unmatched(Link.paper_id, Paper.paper_id),
            "paper {} takes its title from no record of its own": sa.select(Paper.paper_id).where(
                ~sa.exists().where(Link.record == Paper.record, Link.paper_id == Paper.paper_id)
            ),
            "paper {} has a record of another arXiv id": linked.where(Record.arxiv_id != Link.paper_id),
        },
        "submissions_match_their_lists": {
            "paper {} was listed by a venue, but has no submission": linked.where(
                Record.venue.is_not(None), ~submitted
            ),
            "paper {} has a submission that no list gave": sa.select(Submission.paper_id).where(~listed),
        },
    }
