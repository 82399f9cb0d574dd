"""The asset that raises alerts, and the job that sends them. No batch ever waits for that job."""

import dagster as dg
import sqlalchemy as sa

from alignment_assets.assets import stories
from eventalign.orchestration.schedules import is_under_way
from eventalign.watches import notifying
from eventalign.watches.saved import LAST_CHANGE
from preprocessing_assets import batches
from preprocessing_assets.sensor import tick_stores
from preprocessing_assets.steps import PER_BATCH, Metadata, materialise, require
from resources.archive import Archive
from resources.home import Home
from resources.milvus.vectors import Vectors
from resources.mysql.database import Database
from resources.mysql.watch_schema import T_Watch
from resources.settings import Settings

_BEHIND = sa.select(T_Watch.c.watch_id).where(T_Watch.c.checked < LAST_CHANGE.scalar_subquery()).limit(1)


@dg.asset(**PER_BATCH, group_name="watches", kinds={"sql"}, deps=[stories], code_version="1")
def alerts(
    context: dg.AssetExecutionContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> None:
    """One row of T_Alert each time that an event first matches a watch, passes a size, or reaches both languages."""

    def check(batch: str) -> Metadata:
        require("stories", {revision.aligned for revision in batches.revisions(mysql, batch)} == {True})
        return {"alerts": _catch_up(mysql, settings)}

    materialise(context, mysql, check, ingesting=False)


def _catch_up(db: Database, settings: Settings) -> int:
    if not db.all(_BEHIND):
        return 0
    from eventalign.watches.checking import check_watches

    return check_watches(Home(settings, db, Vectors(settings, db), Archive(settings.archive_url)))


@dg.op(description="Sends the alerts that are due to their targets. A failure is shown with the alert, and retried.")
def send_due_alerts(
    context: dg.OpExecutionContext, mysql: dg.ResourceParam[Database], settings: dg.ResourceParam[Settings]
) -> None:
    _catch_up(mysql, settings)  # in case a run was killed after its batches were ingested
    problems = notifying.send_alerts(mysql, settings)
    context.add_output_metadata({"targets": {target: problem or "Sent." for target, problem in problems.items()}})


@dg.job(description="Sends alerts to their targets.", executor_def=dg.in_process_executor)
def send_alerts() -> None:
    send_due_alerts()


@dg.schedule(
    job=send_alerts,
    cron_schedule="* * * * *",
    execution_timezone="UTC",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
def alert_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Starts a run when an alert waits to be sent, or a watch has missed a batch."""
    with tick_stores() as (db, _):
        if not notifying.is_due(db) and (not db.all(_BEHIND) or batches.ready(db)):
            return dg.SkipReason("No alert waits to be sent.")
        if is_under_way(context.instance, db, send_alerts.name, notifying.LOCK):
            return dg.SkipReason("The last run has not finished.")
    return dg.RunRequest()
