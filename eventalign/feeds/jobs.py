"""The job that polls feeds, and its schedule."""

import dagster as dg

from eventalign.feeds.listing import LOCK, due_feeds
from eventalign.orchestration.schedules import is_under_way
from preprocessing_assets.sensor import tick_stores
from resources.archive import Archive
from resources.mysql.database import Database
from resources.settings import Settings


@dg.op(description="Archives what is new in the feeds that are due as batches, for the sensor to take.")
def poll_due_feeds(
    context: dg.OpExecutionContext,
    mysql: dg.ResourceParam[Database],
    archive: dg.ResourceParam[Archive],
    settings: dg.ResourceParam[Settings],
) -> None:
    from eventalign.feeds.delivery import poll

    made = poll(mysql, archive, settings, only_due=True)
    context.add_output_metadata({"batches": list(made), "items": sum(made.values())})


@dg.job(description="Polls the feeds that are due.", executor_def=dg.in_process_executor)
def poll_feeds() -> None:
    poll_due_feeds()


@dg.schedule(
    job=poll_feeds, cron_schedule="* * * * *", execution_timezone="UTC", default_status=dg.DefaultScheduleStatus.RUNNING
)
def feed_schedule(context: dg.ScheduleEvaluationContext) -> dg.RunRequest | dg.SkipReason:
    """Starts a run when a feed is due: once it is added, and then every feed_minutes."""
    with tick_stores() as (db, settings):
        if not due_feeds(db, settings):
            return dg.SkipReason("No feed is due.")
        if is_under_way(context.instance, db, poll_feeds.name, LOCK):
            return dg.SkipReason("The last poll has not finished.")
    return dg.RunRequest()
