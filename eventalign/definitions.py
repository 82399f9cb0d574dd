"""The Dagster definitions: one factory for production and tests alike."""

import dagster as dg

from alignment_assets.assets import events_and_bindings, t_derived, topic_representations
from eventalign.maintenance import jobs as maintenance
from eventalign.papers.assets import arxiv_collect, arxiv_daily, arxiv_search, catalogue
from eventalign.search.assets import passages
from preprocessing_assets.assets import big_wash_json, raw_backup, t_source
from preprocessing_assets.sensor import JOB, batch_sensor
from resources.configurable import build_resources
from resources.process import collect_garbage_rarely

INGEST = [raw_backup, t_source, catalogue, big_wash_json, t_derived, topic_representations, events_and_bindings]


def build_definitions() -> dg.Definitions:
    return dg.Definitions(
        assets=[*INGEST, passages],
        jobs=[
            dg.define_asset_job(JOB, INGEST, description="Takes batches from their folders to their bindings."),
            *maintenance.JOBS,
            arxiv_search,
            arxiv_collect,
        ],
        schedules=[*maintenance.SCHEDULES, arxiv_daily],
        sensors=[batch_sensor],
        resources=build_resources(),
        executor=dg.in_process_executor,  # a process for each step would cost seconds each
    )


@dg.definitions
def definitions() -> dg.Definitions:
    collect_garbage_rarely()
    return build_definitions()
