"""The catalogue asset, and the jobs and schedule that ask arXiv."""

import dagster as dg
import sqlalchemy as sa
from dateutil.relativedelta import relativedelta

from preprocessing_assets.assets import t_source
from preprocessing_assets.sources.mapping import is_mapped
from preprocessing_assets.sources.paper_records import files_of
from preprocessing_assets.steps import AT_HOME, PER_BATCH, Metadata, finish_batches, materialise, preview, require
from resources.mysql.database import Database
from resources.mysql.paper_schema import T_Submission
from resources.settings import Settings


@dg.asset(**PER_BATCH, group_name="papers", kinds={"sql"}, deps=[t_source], code_version="1", op_tags=AT_HOME)
def catalogue(
    context: dg.AssetExecutionContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> None:
    """One row of T_Paper per paper, whichever lists name it, and one of T_Submission per submission to a venue."""
    with_papers = []

    def take_papers(batch: str) -> Metadata:
        require("t_source", is_mapped(mysql, batch))
        if not mysql.all(files_of(batch).limit(1)):
            return {"records": 0}
        from eventalign.papers.catalogue import update_catalogue
        from eventalign.papers.keywords import refresh_index

        records = update_catalogue(mysql)
        refresh_index(mysql, settings)
        with_papers.append(batch)
        conflicts = sa.select(*T_Submission.c["paper_id", "venue", "year"]).where(T_Submission.c.outcome == "conflict")
        found = [row._asdict() for row in mysql.all(conflicts)]
        return {"records": records, "conflicts": len(found), "first_conflicts": preview(found[:10])}

    materialise(context, mysql, take_papers)
    finish_batches(context, mysql, with_papers)


class SearchConfig(dg.Config):
    query: str
    limit: int = 10


class CollectConfig(dg.Config):
    """Months are written YYMM. A query narrows the collection, as in `cat:cs.CL`."""

    first_month: str
    last_month: str
    query: str | None = None
    limit: int | None = None


@dg.op(description="Lists the papers that match a query. Nothing is collected.")
def search_arxiv(
    context: dg.OpExecutionContext,
    config: SearchConfig,
    mysql: dg.ResourceParam[Database],
    settings: dg.ResourceParam[Settings],
) -> None:
    from eventalign.papers.arxiv import open_arxiv

    with open_arxiv(mysql, settings) as arxiv:
        entries = arxiv.search(config.query, config.limit)
    rows = ({"arxiv_id": entry.arxiv_id, "published": entry.published, "title": entry.title} for entry in entries)
    context.add_output_metadata({"found": len(entries), "papers": preview(rows)})


@dg.op(description="Writes batches of papers into the receive folder, for the sensor to find.")
def collect_arxiv(
    context: dg.OpExecutionContext,
    config: CollectConfig,
    mysql: dg.ResourceParam[Database],
    settings: dg.ResourceParam[Settings],
) -> None:
    from eventalign.papers.collection import collect

    papers, failures = 0, []
    for collected in collect(mysql, settings, config.first_month, config.last_month, config.query, config.limit):
        context.log.info(str(collected))
        papers += collected.papers
        failures += collected.failures
    if failures:
        raise dg.Failure(f"{len(failures)} papers could not be fetched, and wait for the next run. {failures[0]}")
    context.add_output_metadata({"papers": papers})


@dg.job(description="Searches arXiv.", executor_def=dg.in_process_executor)
def arxiv_search() -> None:
    search_arxiv()


@dg.job(description="Collects months of papers from arXiv.", executor_def=dg.in_process_executor)
def arxiv_collect() -> None:
    collect_arxiv()


@dg.schedule(job=arxiv_collect, cron_schedule="0 6 * * *", execution_timezone="UTC")
def arxiv_daily(
    context: dg.ScheduleEvaluationContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> dg.RunRequest | dg.SkipReason:
    """Collects what is new for the setting arxiv_query, in this month and the last. It is off until you start it."""
    from eventalign.papers.collection import LOCK

    if not settings.arxiv_query:
        return dg.SkipReason("Set arxiv_query, for example to cat:cs.CL.")
    with mysql.lock(LOCK, wait=False) as free:
        if not free:
            return dg.SkipReason("A collection is still running.")
    today = context.scheduled_execution_time
    config = CollectConfig(
        first_month=f"{today - relativedelta(months=1):%y%m}",
        last_month=f"{today:%y%m}",
        query=settings.arxiv_query,
    )
    return dg.RunRequest(run_config=dg.RunConfig({collect_arxiv.name: config}))
