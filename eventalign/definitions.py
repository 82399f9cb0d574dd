"""The Dagster definitions: one factory for production and tests alike."""

from typing import Any

import dagster as dg

from alignment_assets.assets import events_and_bindings, stories, t_derived, topic_representations
from eventalign.feeds.jobs import feed_schedule, poll_feeds
from eventalign.maintenance import jobs as maintenance
from eventalign.papers.assets import arxiv_collect, arxiv_daily, arxiv_search, catalogue
from eventalign.search.assets import passages
from eventalign.watches.assets import alert_schedule, alerts, send_alerts
from preprocessing_assets.assets import big_wash_json, raw_backup, t_source
from preprocessing_assets.sensor import JOB, batch_sensor
from resources.configurable import build_resources
from resources.process import collect_garbage_rarely
from resources.settings import load_settings

INGEST = [
    raw_backup,
    t_source,
    catalogue,
    big_wash_json,
    t_derived,
    topic_representations,
    events_and_bindings,
    stories,
    alerts,
]


def build_definitions() -> dg.Definitions:
    executor = dg.in_process_executor  # a process for each step would cost seconds each
    if (settings := load_settings()).broker_url:
        from eventalign.orchestration.dispatch import workers_executor

        executor = workers_executor(settings)
    return dg.Definitions(
        assets=[*INGEST, passages],
        jobs=[
            dg.define_asset_job(JOB, INGEST, description="Takes batches from their folders to their bindings."),
            *maintenance.JOBS,
            arxiv_search,
            arxiv_collect,
            poll_feeds,
            send_alerts,
        ],
        schedules=[*maintenance.SCHEDULES, arxiv_daily, feed_schedule, alert_schedule],
        sensors=[batch_sensor],
        resources=build_resources(),
        executor=executor,
    )


def job_named(name: str) -> dg.JobDefinition:
    return build_definitions().resolve_job_def(name)


def reconstructable(name: str) -> Any:
    """A job in the form from which another process can load it."""
    return dg.build_reconstructable_job(__name__, job_named.__name__, (name,), reconstructor_working_directory="/")


@dg.definitions
def definitions() -> dg.Definitions:
    collect_garbage_rarely()
    return build_definitions()
